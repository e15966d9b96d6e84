package doctor_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var second = kube.Ref{Namespace: "hypershift", Name: "second"}

// secondNightly gives the second stream an Accepted nightly of the first commit of a repository of its own.
func secondNightly(branch string, commits ...sandbox.Commit) change {
	return all(secondStream, func(f *fixture) {
		start := commit(90*day, "go.mod")
		repository := tasktest.Must(sandbox.NewRepository(f.t.TempDir(), append([]sandbox.Commit{start}, commits...)...))
		tasktest.Must(repository.Git("branch", "-M", branch))
		f.addSecondTag(f.Git.Serve("second", repository.Dir, sandbox.GitOptions{}), repository.Commits[0])
	})
}

func (f *fixture) addSecondTag(repository, revision string) {
	const tag = "2.0.0-1-g0123456789.nightly-2026-10-02-174001"
	origin := nightly.Origin{Component: "second", Repository: repository, Revision: revision}
	is := f.Streams.Get(second)
	is.Spec.Tags = []imagev1.TagReference{{Name: tag, Annotations: origin.Annotations()}}
	arrival := imagev1.TagEvent{Created: metav1.NewTime(sandbox.SampleNow)}
	is.Status.Tags = []imagev1.NamedTagEventList{{Tag: tag, Items: []imagev1.TagEvent{arrival}}}
	f.Streams.Put(is)
	f.doctor.StaleAfter = 0
}

// oneRepository has both components' nightlies at the first commit, and the second component in a directory.
func oneRepository(dir string, commits ...sandbox.Commit) change {
	return all(secondStream, merged(commits...), func(f *fixture) {
		origin := nightly.OriginOf(f.Streams.Get(sandbox.SampleStream).Spec.Tags[0].Annotations)
		f.addSecondTag(origin.Repository, origin.Revision)
		patch("Snapshot", fmt.Sprintf(`spec: {components: [{name: hypershift-operator-main},
		  {name: second, source: {git: {context: %q}}}]}`, dir))(f)
	})
}

// trouble lists the links that are broken, or unknown although they should not be.
func trouble(report doctor.Report) (labels []string) {
	for _, link := range report.Links {
		if link.State == doctor.Broken || (link.State == doctor.Unknown && !link.Expected && !link.Consequence) {
			labels = append(labels, strings.NewReplacer(ourStream, "first", second.String(), "second").Replace(link.Label()))
		}
	}
	return labels
}

func TestEveryDestinationIsExamined(t *testing.T) {
	t.Parallel()
	fiveDays := commit(5*day, "cli/main.go")
	snapshotOf := func(name, clock, status string) change {
		return put("Snapshot", "of-"+name, madeAt(clock, `labels: {`+component+name+`}`), conditions(status),
			`spec: {application: hypershift-operator,
			  components: [{name: hypershift-operator-main}, {name: second, containerImage: b}]}`)
	}
	const operator = "hypershift-operator-main"
	for title, changes := range map[string][]change{
		"# both are fresh":              {secondNightly("main")},
		"# with another default branch": {secondNightly("trunk")},
		"# and the first's is named": {
			secondNightly("trunk"), func(f *fixture) { f.doctor.Branch = "main" },
		},
		"freshness of second": {secondNightly("trunk", fiveDays)},
		"freshness of second # the first was named": {
			secondNightly("main", fiveDays), nameStream(ourStream),
		},
		"freshness of first, freshness of second":                    {oneRepository("./", fiveDays)},
		"freshness of first, freshness of second # in its directory": {oneRepository("./cli", fiveDays)},
		"freshness of first # outside the second's directory":        {oneRepository("other", fiveDays)},
		"build of second # though the first was built since": {
			secondNightly("main"), build("failed", "17:00", runFailed, component+"second"),
		},
		"snapshot of second": {
			secondNightly("main"), patch("Snapshot", `metadata: {labels: {`+component+operator+`}}`),
			snapshotOf("second", "17:50", testsFailed),
		},
		"# a later Snapshot holds the same image": {
			secondNightly("main"), snapshotOf("second", "17:50", testsFailed), snapshotOf(operator, "17:55", testsPassed),
		},
		"stream of second # does not exist": {secondComponent("hypershift/second")},
		"kubeconfig, stream of second # cannot be read": {
			secondStream, answer("/imagestreams/second", http.StatusTeapot, ""),
		},
		"room of second": {secondNightly("main"), func(f *fixture) {
			is := f.Streams.Get(second)
			is.Annotations["padding"] = strings.Repeat("x", 1300<<10)
			f.Streams.Put(is)
		}},
		"freshness of second # has never had a nightly": {
			secondStream, remove("Release"), dropTags(4), merged(), staleAfter(time.Minute),
		},
		"# the second is mapped, but not built yet": {
			mapping(operatorEntry, `{name: second, destination-imagestream: hypershift/second}`),
		},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			report := tasktest.Must(newFixture(t, changes...).doctor.Examine(t.Context()))
			want, _, _ := strings.Cut(title, "#")
			if got := strings.Join(trouble(report), ", "); got != strings.TrimSpace(want) {
				t.Errorf("got %q, and first broken is %+v", got, report.First(doctor.Broken))
			}
		})
	}
}

func TestOnlyAReportOfSeveralStreamsNamesThem(t *testing.T) {
	t.Parallel()
	encode := func(changes ...change) string {
		return string(tasktest.Must(json.Marshal(tasktest.Must(newFixture(t, changes...).doctor.Examine(t.Context())))))
	}
	tasktest.Lacks(t, encode(), `"stream":`)
	tasktest.Contains(t, encode(secondStream),
		`{"name":"room","stream":"hypershift/second"`, `{"name":"promotion","state"`)
}

func TestTheBranchIsTheOneThatKonfluxBuilt(t *testing.T) {
	t.Parallel()
	f := newFixture(t, patch("Snapshot", `metadata: {labels: {`+component+`hypershift-operator-main},
	  annotations: {pac.test.appstudio.openshift.io/branch: release-1}}`))
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(), commit(9*day, "a.go")))
	tasktest.Must(repository.Git("branch", "release-1"))
	f.doctor.Repository = f.Git.Serve("other", repository.Dir, sandbox.GitOptions{})
	tasktest.Contains(t, linkOf(tasktest.Must(f.doctor.Examine(t.Context())), "freshness").Message, "of release-1 in")
}

func TestThePageOfAFailedPipelineIsItsRunOrItsRelease(t *testing.T) {
	t.Parallel()
	failed := all(dropTags(1), patch("Release", `status: {managedProcessing: {pipelineRun: managed/run},
	  conditions: [{type: Released, status: "False", reason: Failed}]}`))
	withUI := patch("PipelineRun", `metadata: {annotations: {
	  pipelinesascode.tekton.dev/log-url: "https://ui.example.com/ns/crt-redhat-acm-tenant/pipelinerun/build"}}`)
	for want, change := range map[string]change{
		"https://ui.example.com/ns/managed/pipelinerun/run": withUI, "/releases/nightly-x7k2p": all(),
	} {
		report := tasktest.Must(newFixture(t, failed, change).doctor.Examine(t.Context()))
		tasktest.Contains(t, linkOf(report, "pipeline").URL, want)
	}
}
