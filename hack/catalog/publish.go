package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/task"
)

type destination struct {
	Registry  string   `env:"REGISTRY" help:"The start of each repository's name, such as quay.io/team/nightshift."`
	Platforms []string `env:"PLATFORMS" default:"linux/amd64,linux/arm64"`
}

func (d destination) repository(name string) string {
	return strings.TrimSuffix(d.Registry, "/") + "/" + name
}

func (d destination) target(log io.Writer) (catalog.Target, error) {
	if _, err := registry.ParseReference(d.repository("task:tag")); err != nil {
		return catalog.Target{}, fmt.Errorf("REGISTRY is %q, and must be a registry and a path, "+
			"as in REGISTRY=quay.io/team/nightshift", d.Registry)
	}
	client, err := registry.New(network.Policy{}, task.FindRegistryLogins())
	return catalog.Target{Prefix: d.Registry, Platforms: d.Platforms, Client: client, Log: log}, err
}

type publish struct {
	destination
	Version     string `env:"VERSION" help:"The catalog's version; the lock's if empty."`
	GitURL      string `env:"TASK_GIT_URL" help:"Where Tekton will find this repository; the remote origin if empty."`
	GitRevision string `env:"TASK_GIT_REVISION" help:"The revision that will hold the lock; the current branch if empty."`
	OCIStorage  string `env:"OCI_STORAGE" help:"The repository for trusted artifacts; REGISTRY/trusted-artifacts if empty."`
	Out         string `env:"OUT" help:"Write the files here, and leave the tracked ones alone."`
}

func (p publish) Run(ctx context.Context, c *catalog.Catalog, term console) error {
	target, err := p.target(term.log)
	if err != nil {
		return err
	}
	c.Lock.Version, err = parseVersion(cmp.Or(p.Version, c.Lock.Version))
	if err != nil {
		return err
	}
	home, err := p.home(ctx)
	if err != nil {
		return err
	}
	files, err := c.Publish(ctx, target, home)
	if err != nil {
		return err
	}
	refs, err := c.PipelineRefs(ctx, home)
	if err != nil {
		return err
	}
	term.warn(c.Omissions(ctx)...)
	term.warn(c.Unpinned(ctx)...)
	if home.BundlesOnly {
		term.warn(home.Revision + " is a git tag or a short commit id, and release-service fails every Release whose " +
			"pipelineRef names one: use the bundle, or set TASK_GIT_REVISION to a branch")
	}
	if err := files.Write(ctx, cmp.Or(p.Out, c.Root.Path())); err != nil {
		return err
	}
	return term.print(ctx, refs)
}

func (p publish) home(ctx context.Context) (home catalog.Home, err error) {
	if home.GitURL, err = p.gitURL(ctx); err != nil {
		return home, err
	}
	home.Revision = cmp.Or(p.GitRevision, askGit(ctx, "branch", "--show-current"))
	if home.Revision == "" {
		return home, errors.New("no branch is checked out: set TASK_GIT_REVISION to the branch that will hold the lock")
	}
	home.BundlesOnly = isTagOrShortID(ctx, home.Revision)
	home.Storage = cmp.Or(p.OCIStorage, p.repository("trusted-artifacts"))
	return home, nil
}

var shortCommitID = regexp.MustCompile(`^[0-9a-f]{7,39}$`)

// isTagOrShortID also judges by the name's form, since the tag that will hold the lock does not exist yet.
func isTagOrShortID(ctx context.Context, revision string) bool {
	exists := func(ref string) bool { return askGit(ctx, "show-ref", "--verify", "--hash", ref) != "" }
	if exists("refs/heads/"+revision) || exists("refs/remotes/origin/"+revision) {
		return false
	}
	_, notAVersion := semver.NewVersion(revision)
	looksLikeATag := strings.HasPrefix(revision, "refs/tags/") || (notAVersion == nil && strings.Contains(revision, "."))
	return exists("refs/tags/"+revision) || looksLikeATag || shortCommitID.MatchString(revision)
}

// parseVersion returns the version without a leading v. It goes into the images' tags, which cannot hold a +.
func parseVersion(text string) (string, error) {
	text = strings.TrimPrefix(text, "v")
	version, err := semver.StrictNewVersion(text)
	if err != nil || version.Metadata() != "" {
		return "", fmt.Errorf("VERSION is %q, and must be semver without a +, such as 0.2.0", text)
	}
	return text, nil
}

// gitURL returns where Tekton will find this repository, without any credential that the URL has in it.
func (p publish) gitURL(ctx context.Context) (string, error) {
	address, err := url.Parse(cmp.Or(p.GitURL, askGit(ctx, "remote", "get-url", "origin")))
	if err != nil || (address.Scheme != "https" && address.Scheme != "http") {
		return "", errors.New("Tekton needs an http or https URL for this repository: set TASK_GIT_URL")
	}
	address.User = nil
	return address.String(), nil
}

// askGit returns "" if git has no answer.
func askGit(ctx context.Context, args ...string) string {
	out, _ := exec.CommandContext(ctx, "git", args...).Output()
	return strings.TrimSpace(string(out))
}
