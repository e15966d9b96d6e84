package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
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

func (d destination) target() (catalog.Target, error) {
	if _, err := registry.ParseReference(strings.TrimSuffix(d.Registry, "/") + "/task:tag"); err != nil {
		return catalog.Target{}, fmt.Errorf("REGISTRY is %q, and must be a registry and a path, as in REGISTRY=quay.io/team/nightshift", d.Registry)
	}
	client, err := registry.New(network.Policy{}, task.FindRegistryLogins())
	return catalog.Target{Prefix: d.Registry, Platforms: d.Platforms, Client: client, Log: os.Stderr}, err
}

type publish struct {
	destination
	Version     string `env:"VERSION" help:"The catalog's version; the lock's if empty."`
	GitURL      string `env:"TASK_GIT_URL" help:"Where Tekton will find this repository; the remote origin if empty."`
	GitRevision string `env:"TASK_GIT_REVISION" help:"The revision that will hold the lock; the current branch if empty."`
	OCIStorage  string `env:"OCI_STORAGE" help:"The repository for trusted artifacts; REGISTRY/trusted-artifacts if empty."`
	Out         string `env:"OUT" help:"Write the files here, and leave the tracked ones alone."`
}

func (p publish) Run(ctx context.Context, c *catalog.Catalog) error {
	target, err := p.target()
	if err != nil {
		return err
	}
	c.Lock.Version = strings.TrimPrefix(cmp.Or(p.Version, c.Lock.Version), "v")
	if version, err := semver.StrictNewVersion(c.Lock.Version); err != nil || version.Metadata() != "" {
		return fmt.Errorf("VERSION is %q, and must be semver without a +, such as 0.2.0", c.Lock.Version)
	}
	gitURL := cmp.Or(p.GitURL, askGit(ctx, "remote", "get-url", "origin"))
	address, err := url.Parse(gitURL)
	if err != nil || address.Scheme != "https" && address.Scheme != "http" {
		return errors.New("Tekton needs an http or https URL for this repository: set TASK_GIT_URL")
	}
	address.User = nil
	revision := cmp.Or(p.GitRevision, askGit(ctx, "branch", "--show-current"))
	if revision == "" {
		return errors.New("no branch is checked out: set TASK_GIT_REVISION to the branch or tag that will hold the lock")
	}
	files, err := c.Publish(ctx, target, map[string]string{
		"taskGitUrl": address.String(), "taskGitRevision": revision,
		"ociStorage": cmp.Or(p.OCIStorage, strings.TrimSuffix(p.Registry, "/")+"/trusted-artifacts"),
	})
	if err != nil {
		return err
	}
	if err := files.Write(cmp.Or(p.Out, c.Root.Path())); err != nil {
		return err
	}
	refs, err := c.PipelineRefs(ctx, address.String(), revision)
	fmt.Print(refs)
	return err
}

// askGit returns "" if git has no answer.
func askGit(ctx context.Context, args ...string) string {
	out, _ := exec.CommandContext(ctx, "git", args...).Output()
	return strings.TrimSpace(string(out))
}
