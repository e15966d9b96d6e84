package images

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/Masterminds/semver/v3"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/version"
)

// LockFile is where a working tree keeps its Lock.
const LockFile = "images/lock.yaml"

// Lock records what was last published, and how. Every reference in it is name:tag@digest.
type Lock struct {
	// Version is in the tags and the labels. It is Release, which is the sources' own number, unless another was given.
	Version string `json:"version"`
	Release string `json:"release,omitempty"`
	// Catalog is where this lock was pushed.
	Catalog   string         `json:"catalog,omitempty"`
	Published *Publication   `json:"published,omitempty"`
	Tasks     map[string]Pin `json:"tasks"`
	// Pipelines holds the bundle of each directory of pipelines/, and PipelineSources the hash of the text in it.
	Pipelines       map[string]string `json:"pipelines"`
	PipelineSources map[string]string `json:"pipelineSources,omitempty"`
}

// Publication has the variables of the last make publish, so that the next one does the same.
type Publication struct {
	Registry    string `json:"registry"`
	Platforms   string `json:"platforms"`
	GitURL      string `json:"taskGitUrl"`
	GitRevision string `json:"taskGitRevision"`
	Storage     string `json:"ociStorage"`
	// Key is the file or the URI of the key that signed, and never the key.
	Key string `json:"cosignKey,omitempty"`
	// Defaulted names the variables that nobody gave. Those are worked out again for another registry.
	Defaulted []string `json:"defaulted,omitempty"`
}

// Pin is one published task.
type Pin struct {
	Image  string `json:"image"`
	Bundle string `json:"bundle"`
	// Sources is what the function Sources gave for Image.
	Sources string `json:"sources,omitempty"`
	// Interface is what a lock from before 0.2.0 has in place of Sources.
	Interface string `json:"interface,omitempty"`
}

// ReadLock reads a lock strictly.
func ReadLock(path string) (lock Lock, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return lock, err
	}
	if err := kyaml.UnmarshalStrict(text, &lock); err != nil {
		return lock, fmt.Errorf("reading %s: %w", path, err)
	}
	return lock, nil
}

// Text returns the content of the lock's file.
func (l Lock) Text() ([]byte, error) {
	text, err := kyaml.Marshal(l)
	return append([]byte("# Written by `make publish`.\n"), text...), err
}

// Image returns a task's image. Until it is published, that is under a domain that nobody can claim.
func (l Lock) Image(name string) string {
	return cmp.Or(l.Tasks[name].Image, "example.com/nightshift/"+name+":unpublished")
}

// NextVersion returns the number to build and publish under: the given one, or else the lock's. A lock from an earlier
// release moves up to this one's.
func (l Lock) NextVersion(given string) (string, error) {
	text := strings.TrimPrefix(cmp.Or(given, l.Version), "v")
	chosen, err := semver.StrictNewVersion(text)
	switch {
	case err != nil || chosen.Metadata() != "": // It goes into the tags, which cannot hold a +.
		return "", fmt.Errorf("VERSION is %q, and must be semver without a +, such as 0.2.0", text)
	case given == "" && l.Release != version.Release && chosen.LessThan(semver.MustParse(version.Release)):
		return version.Release, nil
	}
	return text, nil
}
