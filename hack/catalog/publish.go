package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os/exec"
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
	gitURL, err := p.gitURL(ctx)
	if err != nil {
		return err
	}
	revision := cmp.Or(p.GitRevision, askGit(ctx, "branch", "--show-current"))
	if revision == "" {
		return errors.New("no branch is checked out: set TASK_GIT_REVISION to the branch or tag that will hold the lock")
	}

	files, err := c.Publish(ctx, target, map[string]string{
		"taskGitUrl":      gitURL,
		"taskGitRevision": revision,
		"ociStorage":      cmp.Or(p.OCIStorage, p.repository("trusted-artifacts")),
	})
	if err != nil {
		return err
	}
	refs, err := c.PipelineRefs(ctx, gitURL, revision)
	if err != nil {
		return err
	}
	if err := files.Write(ctx, cmp.Or(p.Out, c.Root.Path())); err != nil {
		return err
	}
	return term.print(ctx, refs)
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
