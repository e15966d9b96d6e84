package provenance_test

import (
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/remote"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/provenance"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// A signer attaches signatures and statements to images.
type signer interface {
	PublicKey() string
	Sign(image string)
	Attest(image string, statement []byte)
}

// The commits of the repository, by their place in it.
const (
	start = iota
	merged
	proposed // on a branch that is not allowed
	tagged   // on a branch that is not allowed, with an allowed tag
	tip
)

// repository is served to every test, and none may change it.
var repository *sandbox.Repository

func TestMain(m *testing.M) {
	dir := tasktest.Must(os.MkdirTemp("", "provenance"))
	defer os.RemoveAll(dir)
	repository = tasktest.Must(sandbox.NewRepository(dir,
		sandbox.Commit{Message: "start"}, sandbox.Commit{Message: "merged"},
		sandbox.Commit{Message: "proposed", Parents: []int{merged}, Tags: []string{"v0.2.0"}},
		sandbox.Commit{Message: "tagged", Parents: []int{merged}, Tags: []string{"v0.1.7"}},
		sandbox.Commit{Message: "tip", Parents: []int{merged}}))
	for _, branch := range []string{"topic", "gh-readonly-queue/main/pr-1"} {
		tasktest.Must(repository.Git("branch", branch, repository.Commits[proposed]))
	}
	m.Run()
}

// A fixture is a build of a merged commit, which is neither signed nor attested yet.
type fixture struct {
	*testing.T
	servers *sandbox.Sandbox
	signer
	commits   []string
	run       sandbox.BuildRun
	component snapshot.Component
	gate      provenance.Gate
}

func newFixture(t *testing.T) *fixture {
	s := tasktest.Sandbox(t)
	url := s.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{})

	f := &fixture{T: t, servers: s, commits: repository.Commits}
	f.run = sandbox.BuildRun{Image: s.Registry.Push("tenant/operator", sandbox.Image{}), GitURL: url}
	f.component = snapshot.Component{Name: "operator", ContainerImage: f.run.Image}
	f.component.Source.Git.URL = url
	f.builtFrom(merged)
	f.gate = provenance.Gate{
		Settings: provenance.Settings{Builds: []provenance.Build{{
			Component: "operator", Image: s.Registry.Host + "/tenant/operator",
			Repository: url, Refs: []string{"main", "refs/tags/v0.1.*"},
		}}},
		Konflux:  func() (*kube.Client, error) { return s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), nil },
		Registry: tasktest.Must(registry.New(tasktest.Quick, registry.Options{})),
		Git:      gitsource.Client{Network: tasktest.Quick},
	}
	f.trust(sandbox.NewChains(s.Registry))
	return f
}

func (f *fixture) trust(s signer) {
	f.signer = s
	f.gate.Settings.PublicKeys = []string{s.PublicKey()}
}

func (f *fixture) builtFrom(commit int) {
	f.run.Commit = f.commits[commit]
	f.component.Source.Git.Revision = f.commits[commit]
}

// finish signs the image, and attests the run with each pair of texts replaced in its statement.
func (f *fixture) finish(replacements ...string) {
	f.Sign(f.run.Image)
	f.attest(replacements...)
}

func (f *fixture) attest(replacements ...string) {
	f.Attest(f.run.Image, []byte(strings.NewReplacer(replacements...).Replace(string(f.run.Statement()))))
}

// annotate takes keys and values in turn.
func (f *fixture) annotate(pairs ...string) {
	f.run.Annotations = map[string]string{}
	for pair := range slices.Chunk(pairs, 2) {
		f.run.Annotations[pair[0]] = pair[1]
	}
}

func (f *fixture) verify() (provenance.Report, error) {
	return f.gate.Run(f.Context(), []snapshot.Component{f.component})
}

// want expects a pass if rule is empty, and else a refusal by that rule with every phrase.
func (f *fixture) want(rule string, phrases ...string) {
	f.Helper()
	report, err := f.verify()
	tasktest.Equal(f, report.Pass(), rule == "")
	if rule == "" {
		tasktest.NoError(f, err)
		return
	}
	refusal, _ := errors.AsType[provenance.Refusal](err)
	tasktest.Equal(f, refusal.Rule, rule)
	tasktest.Equal(f, reason.Of(err), reason.Reason{Code: reason.Provenance, Subject: f.component.Name})
	tasktest.ErrorContains(f, err, phrases...)
	tasktest.Equal(f, errors.Is(err, network.ErrUnavailable), false)
}

func tagOf(image, suffix string) name.Tag {
	ref := tasktest.Must(name.NewDigest(image))
	return ref.Tag(strings.Replace(ref.DigestStr(), ":", "-", 1) + suffix)
}

// copyAttached gives the image to what the image from has under a suffix.
func copyAttached(t *testing.T, from, to, suffix string) {
	tasktest.NoError(t, remote.Write(tagOf(to, suffix), tasktest.Must(remote.Image(tagOf(from, suffix)))))
}
