package catalog

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/registry"
)

// NoKey is the value of COSIGN_KEY that ends the signing which a lock remembers.
const NoKey = "none"

// Complete returns given with each empty variable as the lock remembers it, or else with its default. Those of git may
// stay empty: CheckPublication says whether they will do.
func (c *Catalog) Complete(ctx context.Context, given images.Publication) images.Publication {
	last := c.lastPublication(ctx)
	how := images.Publication{
		Registry:  strings.TrimSuffix(cmp.Or(given.Registry, last.Registry), "/"),
		Platforms: cmp.Or(given.Platforms, last.Platforms, "linux/amd64,linux/arm64"),
		Key:       cmp.Or(given.Key, last.Key),
	}
	if how.Key == NoKey {
		how.Key = ""
	}
	choose := func(variable, given, remembered, byDefault string) string {
		wasDefault := remembered == "" || slices.Contains(last.Defaulted, variable)
		if given == "" && wasDefault {
			how.Defaulted = append(how.Defaulted, variable)
		}
		return cmp.Or(given, remembered, byDefault)
	}
	if how.Registry != last.Registry { // So a fork does not take the defaults of the repository that it came from.
		last = withoutDefaults(last)
	}
	origin, branch := c.Root.Git(ctx, "remote", "get-url", "origin"), c.Root.Git(ctx, "branch", "--show-current")
	how.GitURL = withoutLogin(choose(gitURLVariable, given.GitURL, last.GitURL, origin))
	how.GitRevision = choose(revisionVariable, given.GitRevision, last.GitRevision, branch)
	how.Storage = choose(storageVariable, given.Storage, last.Storage, defaultStorage(how.Registry))
	return how
}

const (
	gitURLVariable   = "TASK_GIT_URL"
	revisionVariable = "TASK_GIT_REVISION"
	storageVariable  = "OCI_STORAGE"
)

func defaultStorage(repository string) string { return repository + "/trusted-artifacts" }

func withoutDefaults(p images.Publication) images.Publication {
	values := map[string]*string{gitURLVariable: &p.GitURL, revisionVariable: &p.GitRevision, storageVariable: &p.Storage}
	for variable, value := range values {
		if slices.Contains(p.Defaulted, variable) {
			*value = ""
		}
	}
	return p
}

// lastPublication also reads a lock from before 0.2.0. That has a repository for each task, below the registry, and the
// rest went only into the Pipeline's defaults.
func (c *Catalog) lastPublication(ctx context.Context) (last images.Publication) {
	if c.Lock.Published != nil {
		return *c.Lock.Published
	}
	for _, name := range c.taskNames() {
		if prefix, found := strings.CutSuffix(registry.Split(c.Lock.Tasks[name].Bundle).Repository, "/task-"+name); found {
			last.Registry = prefix
		}
	}
	pipeline, err := tekton.Parse[pipelinev1.Pipeline](ctx, c.Pipelines[Nightly])
	if last.Registry == "" || err != nil { // Generate reports the error.
		return last
	}
	defaults := tekton.Defaults(pipeline.Spec.Params)
	last.GitURL, last.GitRevision = defaults["params.taskGitUrl"], defaults["params.taskGitRevision"]
	if last.Storage = defaults["params.ociStorage"]; last.Storage == defaultStorage(last.Registry) {
		last.Defaulted = []string{storageVariable}
	}
	return last
}

// withoutLogin returns "" for anything but an http or https URL.
func withoutLogin(text string) string {
	if !strings.HasPrefix(text, "https://") && !strings.HasPrefix(text, "http://") {
		return ""
	}
	return gitsource.WithoutLogin(text)
}

// CheckPublication refuses variables with which nothing should be pushed.
func CheckPublication(how images.Publication) error {
	_, badStorage := registry.ParseReference(how.Storage + ":tag")
	switch {
	case how.GitURL == "":
		return errors.New("Tekton needs an http or https URL for this repository: set TASK_GIT_URL")
	case how.GitRevision == "":
		return errors.New("no branch is checked out: set TASK_GIT_REVISION to the branch that will hold the lock")
	case badStorage != nil && how.Storage != "empty":
		return errors.New("OCI_STORAGE must be a registry and a path, as in OCI_STORAGE=quay.io/team/artifacts")
	}
	return checkKey(how.Key)
}

var (
	keyURI       = regexp.MustCompile(`^([a-z0-9]+://|pkcs11:)`)
	secretInAURI = regexp.MustCompile(`pin-value=|://[^/]*@|^https?://.*\?`)
)

// checkKey never repeats what it refuses, since that may be the key itself.
func checkKey(key string) error {
	_, noFile := os.Stat(key)
	switch {
	case secretInAURI.MatchString(key):
		return errors.New("COSIGN_KEY holds a secret, and the lock would record it: give a file, or env://VARIABLE")
	case key != "" && noFile != nil && !keyURI.MatchString(key):
		return errors.New("COSIGN_KEY, or else the lock's cosignKey, names no file: " +
			"give the key's file, a KMS URI, env://VARIABLE or none")
	}
	return nil
}

var shortCommitID = regexp.MustCompile(`^[0-9a-f]{7,39}$`)

// BundlesOnly reports whether the lock's revision is a git tag or a short commit id, which release-service cannot
// resolve. It also judges by the name's form, since the tag that will hold the lock does not exist yet.
func (c *Catalog) BundlesOnly(ctx context.Context) bool {
	revision := c.Lock.Published.GitRevision
	exists := func(ref string) bool { return c.Root.Git(ctx, "show-ref", "--verify", "--hash", ref) != "" }
	if exists("refs/heads/"+revision) || exists("refs/remotes/origin/"+revision) {
		return false
	}
	_, notAVersion := semver.NewVersion(revision)
	looksLikeATag := strings.HasPrefix(revision, "refs/tags/") || (notAVersion == nil && strings.Contains(revision, "."))
	return exists("refs/tags/"+revision) || looksLikeATag || shortCommitID.MatchString(revision)
}
