package doctor_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const day = 24 * time.Hour

func staleAfter(d time.Duration) change { return func(f *fixture) { f.doctor.StaleAfter = d } }

// merged gives the doctor a repository whose first commit every nightly is of. The others follow it on main.
func merged(commits ...sandbox.Commit) change {
	return func(f *fixture) {
		start := sandbox.Commit{Time: sandbox.SampleNow.Add(-90 * day), Files: map[string]string{"go.mod": "module a"}}
		repository := tasktest.Must(sandbox.NewRepository(f.t.TempDir(), append([]sandbox.Commit{start}, commits...)...))
		url := f.Git.Serve("operator", repository.Dir, sandbox.GitOptions{})
		f.doctor.StaleAfter = 0
		editStream(func(is *imagev1.ImageStream) {
			for _, tag := range is.Spec.Tags {
				maps.Copy(tag.Annotations, nightly.Origin{Repository: url, Revision: repository.Commits[0]}.Annotations())
			}
		})(f)
	}
}

func commit(age time.Duration, file string, parents ...int) sandbox.Commit {
	return sandbox.Commit{
		Time: sandbox.SampleNow.Add(-age), Message: "Change " + file, Parents: parents,
		Files: map[string]string{file: age.String()},
	}
}

func TestFreshness(t *testing.T) {
	t.Parallel()
	ignoreDocs := func(f *fixture) { f.doctor.IgnorePaths = []string{"docs/", " *.md", "!pkg/embedded.md"} }
	var manyDocs []sandbox.Commit
	for i := range 45 {
		manyDocs = append(manyDocs, commit(30*day-time.Duration(i)*time.Hour, fmt.Sprintf("docs/%d/index.html", i)))
	}
	cases{
		"ok: holds the tip of main # after a holiday": {merged()},
		"waiting: 1 commit of main":                   {merged(commit(3*day, "main.go"))},
		"broken: merged 3d ago, is in no nightly (2 commits in all): Change a.go": {
			merged(commit(3*day+time.Minute, "a.go"), commit(time.Hour, "b.go")),
		},
		"waiting: merged 60m ago # a branch that was begun long before": {
			merged(commit(20*day, "a.go"), commit(time.Hour, "a.go", 0, 1)),
		},
		"broken: Change docs/a.html # unless it is ignored": {merged(commit(9*day, "docs/a.html"))},
		"ok: only in ignored paths": {
			merged(commit(9*day, "docs/a/b.html"), commit(8*day, "api/README.md")), ignoreDocs,
		},
		"waiting: merged 60m ago # after ignored ones": {
			merged(commit(9*day, "a.md"), commit(time.Hour, "a.go")), ignoreDocs,
		},
		"broken: Change pkg/embedded.md": {merged(append(manyDocs, commit(5*day, "pkg/embedded.md"))...), ignoreDocs},
		"broken: Merge pull request #9371 # only a failed import holds it": {
			staleAfter(0), editStream(func(is *imagev1.ImageStream) {
				is.Status.Tags = slices.DeleteFunc(is.Status.Tags, func(tag imagev1.NamedTagEventList) bool {
					return strings.Contains(tag.Tag, "-148-")
				})
			}),
		},
		"broken: was skipped for the older": {staleAfter(0), editStream(func(is *imagev1.ImageStream) {
			for _, tag := range is.Spec.Tags {
				if strings.Contains(tag.Name, "-148-") {
					tag.Annotations["release.openshift.io/skipped"] = "another"
				}
			}
		})},
		"unknown: no nightly of mistyped": {func(f *fixture) { f.doctor.Source.Component = "mistyped" }},
		"unknown: has no branch trunk":    {func(f *fixture) { f.doctor.Branch = "trunk" }},
		"unknown: listing the branches":   {merged(), answer("/info/refs", http.StatusServiceUnavailable, "")},
		"unknown: no nightly is of a commit of main": {func(f *fixture) {
			other := tasktest.Must(sandbox.NewRepository(f.t.TempDir(), commit(9*day, "a.go")))
			f.doctor.Repository = f.Git.Serve("other", other.Dir, sandbox.GitOptions{})
		}},
	}.checkAlone(t, "freshness")
}

// Every commit of HyperShift's last year gets its nightly within the hour, and its holidays raise no alarm.
func TestNoRealHolidayIsAFault(t *testing.T) {
	t.Parallel()
	repository := tasktest.HyperShiftHistory(t)
	merges := strings.Fields(tasktest.Must(repository.Git("log", "--first-parent", "-2500", "--format=%H %ct", "main")))
	at := func(i int) time.Time { return time.Unix(tasktest.Must(strconv.ParseInt(merges[i+1], 10, 64)), 0) }
	holidays := 0
	for i := 0; at(0).Sub(at(i)) < 365*day; i += 2 {
		if at(i).Sub(at(i+2)) <= 3*day {
			continue
		}
		holidays++
		f := newFixture(t, staleAfter(0), editStream(func(is *imagev1.ImageStream) {
			for _, tag := range is.Spec.Tags {
				maps.Copy(tag.Annotations, nightly.Origin{Revision: merges[i+2]}.Annotations())
			}
		}))
		f.doctor.Repository, f.doctor.Branch = f.Git.Serve("real", repository.Dir, sandbox.GitOptions{}), "then"
		tasktest.Must(repository.Git("branch", "-f", "then", merges[i]))
		for after, want := range map[time.Duration]doctor.State{time.Hour: doctor.Waiting, 73 * time.Hour: doctor.Broken} {
			f.doctor.Now = func() time.Time { return at(i).Add(after) }
			tasktest.Equal(t, linkOf(tasktest.Must(f.doctor.Examine(t.Context())), "freshness").State, want)
		}
	}
	tasktest.Equal(t, holidays, 7)
}

func TestAcceptance(t *testing.T) {
	t.Parallel()
	// The first after the last Accepted one was rejected, and arrived ten hours ago.
	published := func(clock string) change {
		return put("Release", "earlier", madeAt("01:00"), `spec: {releasePlan: hypershift-nightly, snapshot: earlier}`,
			`status: {conditions: [{type: Released, status: "True"}], artifacts: {nightlies: [{imagestream: `+ourStream+
				`, tag: 0.1.86-1-gabcdef0123.nightly-`+clock+`}]}}`)
	}
	cases{
		"ok: the next arrived 10h ago":                     {staleAfter(10 * time.Hour)},
		"ok: none has come since # in a month":             {dropTags(4), staleAfter(0), later(30 * day)},
		"broken: release-5.1-e2e-aks (1 of the last 1)":    {staleAfter(0), later(63 * time.Hour)},
		"broken: arrived 17h ago # and its tag is gone":    {staleAfter(11 * time.Hour), published("2026-10-02-010000")},
		"ok: arrived 10h ago # an older one's tag is gone": {staleAfter(11 * time.Hour), published("2026-10-01-010000")},
		"unknown: without the Releases # which remember the first": {
			staleAfter(11 * time.Hour), published("2026-10-02-010000"), answer("/releases", http.StatusServiceUnavailable, ""),
		},
		"unknown: without the verdicts": {forbid("/releasepayloads")},
		"broken: none has had a verdict since": {staleAfter(time.Hour), editStream(func(is *imagev1.ImageStream) {
			is.Spec.Tags = slices.DeleteFunc(is.Spec.Tags, func(tag imagev1.TagReference) bool {
				return strings.Contains(tag.Name, "-126-")
			})
		})},
	}.checkAlone(t, "acceptance")
}

// If a flake rejects the last commit, no merge may follow to bring the next nightly.
func TestTheRemedyForARejectionOffersTheNewestImageAgain(t *testing.T) {
	t.Parallel()
	f := newFixture(t, dropTags(3), staleAfter(time.Hour))
	remedy := linkOf(tasktest.Must(f.doctor.Examine(t.Context())), "acceptance").Remedy
	tasktest.Contains(t, remedy, "nightshift release crt-redhat-acm-tenant/hypershift-operator-126 --again")
}

func TestRoom(t *testing.T) {
	t.Parallel()
	filled := func(percent int) change {
		return editStream(func(is *imagev1.ImageStream) {
			is.Annotations["padding"] = strings.Repeat("x", 1536<<10*percent/100-is.Size())
		})
	}
	cases{
		"ok: takes 79% of etcd's limit, with 7 tags": {filled(79)},
		"broken: takes 80%":                          {filled(80)},
	}.check(t, "room")
}

func promotionPlan(name string) change {
	return put("ReleasePlan", name, madeAt("00:00", "labels: {"+offLabel+"}"),
		`spec: {application: hypershift-operator, target: managed}`)
}

// marked says on the tags of the commits with these counts that they were promoted.
func marked(counts ...string) change {
	return editStream(func(is *imagev1.ImageStream) {
		for _, tag := range is.Spec.Tags {
			if count := strings.Split(tag.Name, "-")[1]; slices.Contains(counts, count) {
				tag.Annotations["release.openshift.io/konflux-release-key"] = "promotes-" + count
			}
		}
	})
}

func promotion(plan, count, clock, status string) change {
	return put("Release", "promotes-"+count, madeAt(clock),
		`spec: {releasePlan: `+plan+`, snapshot: hypershift-operator-`+count+`}`, status)
}

// acceptedJustNow lets the jobs of the commit with this count pass, five minutes before the doctor looks.
func acceptedJustNow(count string) change {
	return func(f *fixture) {
		for _, tag := range f.Streams.Get(sandbox.SampleStream).Spec.Tags {
			if strings.Split(tag.Name, "-")[1] == count {
				f.Controller.Adopt(tag.Name, sandbox.SampleNow.Add(-5*time.Minute), sandbox.JobsPassed)
			}
		}
	}
}

func TestPromotion(t *testing.T) {
	t.Parallel()
	const plan = "hypershift-accepted"
	setUp, succeeded := promotionPlan(plan), conditions(`{type: Released, status: "True"}`)
	failed := conditions(`{type: Released, status: "False", reason: Failed, message: "task rollout failed: ERROR: why"}`)
	justAccepted := func(f *fixture) {
		f.CI.Patch("ReleasePayload", `status: {conditions: [
		  {type: PayloadAccepted, status: "True", lastTransitionTime: "2026-10-02T17:01:00Z"}]}`)
	}
	rolloutAdmission := func(f *fixture) {
		f.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlanAdmission,
		  metadata: {namespace: managed, name: rollout}, spec: {origin: crt-redhat-acm-tenant,
		  applications: [hypershift-operator], data: {nightshift: {rollout-operator: {clusters: [a]}}}}}`)
	}
	const unpromoted = "broken: is Accepted, but has not been promoted"
	cases{
		"ok: not set up": {},
		"ok: not set up # by a plan for the product's releases": {promotionPlan("production")},
		unpromoted: {setUp},
		unpromoted + " # by the plan that is named": {promotionPlan("own"), func(f *fixture) { f.doctor.Plan = "own" }},
		unpromoted + " # by one that rolls out":     {promotionPlan("own"), rolloutAdmission},
		unpromoted + " # by one that has promoted": {
			promotionPlan("own"), marked("98"), promotion("own", "98", "01:00", succeeded),
		},
		unpromoted + " # nor was the one before it":                   {setUp, acceptedJustNow("142"), marked("98")},
		"waiting: is about to be promoted # as the one before it was": {setUp, acceptedJustNow("142"), marked("118")},
		"unknown: ReleasePlanAdmissions # which show whether it is set up": {
			promotionPlan("own"), rolloutAdmission, answer("/managed/releaseplanadmissions", http.StatusServiceUnavailable, ""),
		},
		"ok: not set up # by a plan whose admission is not ours to read": {
			promotionPlan("production"), forbid("/managed/releaseplanadmissions"),
		},
		"waiting: is about to be promoted":      {setUp, justAccepted},
		"waiting: is running":                   {setUp, marked("118"), promotion(plan, "118", "01:00", "status: {}")},
		"ok: was promoted as Release":           {setUp, marked("118"), promotion(plan, "118", "01:00", succeeded)},
		"ok: was promoted as Release # by hand": {setUp, promotion(plan, "118", "01:00", succeeded)},
		"unknown: its Release has expired":      {setUp, marked("118")},
		"ok: is older than":                     {setUp, marked("126")},
		"broken: failed in task rollout: why":   {setUp, marked("118"), promotion(plan, "118", "01:00", failed)},
		"broken: Release promotes-98, which # while the next is running": {
			setUp, marked("118"), promotion(plan, "98", "01:00", failed), promotion(plan, "118", "02:00", "status: {}"),
		},
		"broken: Release promotes-118, which # though an older one has succeeded since": {
			setUp, marked("118"), promotion(plan, "98", "00:30", failed), promotion(plan, "118", "01:00", failed),
			put("Release", "rerun", madeAt("02:00"),
				`spec: {releasePlan: `+plan+`, snapshot: hypershift-operator-98}`, succeeded),
		},
		"broken: Release promotes-126, which # though an older one is the newest Accepted": {
			setUp, marked("118"), promotion(plan, "118", "01:00", succeeded), promotion(plan, "126", "02:00", failed),
		},
		"broken: has not finished": {
			setUp, marked("118"), promotion(plan, "118", "01:00", "status: {}"), staleAfter(16 * time.Hour),
		},
	}.check(t, "promotion")
}

func TestAMaintainerSeesAHealthyStream(t *testing.T) {
	t.Parallel()
	f := newFixture(t, remove("PipelineRun"), remove("Release"), forbid("/secrets/hypershift-ci-cluster-credentials"))
	report := tasktest.Must(f.doctor.Examine(t.Context()))
	tasktest.Equal(t, report.First(doctor.Broken), nil)
	tasktest.Equal(t, report.FirstUnchecked(), nil)
	tasktest.Equal(t, linkOf(report, "kubeconfig").State, doctor.Unknown)

	report = tasktest.Must(newFixture(t, forbid("/releaseplans")).doctor.Examine(t.Context()))
	tasktest.Equal(t, report.FirstUnchecked().Name, "plan")
}

func TestACredentialGetsAWarningTwoWeeksAhead(t *testing.T) {
	t.Parallel()
	in := func(left time.Duration) time.Time { return sandbox.SampleNow.Add(left) }
	recorded := func(secret string, left time.Duration) string {
		return "artifacts: " + string(konflux.Expiries{secret: in(left)}.Artifacts())
	}
	earlier := put("Release", "earlier", madeAt("01:00"), `spec: {releasePlan: hypershift-nightly}`,
		`status: {`+recorded("tagger", day)+`}`)
	noSecrets := func(f *fixture) { f.doctor.NoSecrets = true }
	hubRecord := all(promotionPlan("hypershift-accepted"),
		promotion("hypershift-accepted", "118", "01:00", "status: {"+recorded("hub", day)+"}"))
	prunerRecord := func(f *fixture) {
		secret := kube.Ref{Namespace: sandbox.SampleNamespace, Name: "pruner"}
		tasktest.NoError(t, account.RecordPrunerExpiry(t.Context(), f.doctor.Konflux, secret, in(day)))
	}
	stored := func(namespace, name, token string) change {
		return func(f *fixture) {
			f.Konflux.Put(sandbox.Objects(fmt.Sprintf(
				`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s}, data: {kubeconfig: %s}}`,
				namespace, name, base64.StdEncoding.EncodeToString(f.CI.Kubeconfig(token))))[0])
		}
	}
	rotatedHub := stored("managed", "hub", expiring(in(365*day)))
	for want, changes := range map[string][]change{
		"# with time left": {taggerToken(expiring(in(14*day + time.Second)))},
		"--secret hypershift-ci-cluster-credentials FILE": {taggerToken(expiring(in(14 * day)))},
		"/tagger expires at 2026-10-04T18:00:00Z": {
			forbid("/secrets/hypershift-ci-cluster-credentials"), earlier,
			patch("Release", "status: {"+recorded("tagger", 2*day)+"}"),
		},
		"# replaced with one that never expires": {noSecrets, earlier},
		"-n crt-redhat-acm-tenant --secret promoter": {promotionPlan("hypershift-accepted"),
			promotion("hypershift-accepted", "118", "01:00", "status: {}"), func(f *fixture) {
				var release konflux.Release
				konflux.Expiries{"promoter": in(day)}.Annotate(&release)
				for _, stored := range f.Konflux.List("Release") {
					if stored.GetName() == "promotes-118" {
						stored.SetAnnotations(release.Annotations)
						f.Konflux.Put(stored)
					}
				}
			}},
		"managed/hub expires":                         {hubRecord},
		"# rotated since the last rollout":            {hubRecord, rotatedHub},
		"managed/hub expires at 2026-10-03T18:00:00Z": {hubRecord, rotatedHub, noSecrets},
		"managed/hub expires at 2026-10-05T18:00:00Z": {hubRecord, stored("managed", "hub", expiring(in(3*day)))},
		"/pruner expires":                             {prunerRecord},
		"# rotated since the last prune":              {prunerRecord, stored(sandbox.SampleNamespace, "pruner", "lasting")},
		"/watcher expires": {func(f *fixture) {
			f.CI.Grant(expiring(in(day)), sandbox.Rule("*", "*", "*"))
			f.doctor.OwnSecret, f.doctor.Source.CI = "watcher", f.CI.Client(expiring(in(day)), tasktest.Quick)
		}},
	} {
		report := tasktest.Must(newFixture(t, changes...).doctor.Examine(t.Context()))
		var warnings []string
		for _, link := range report.Links {
			warnings = append(warnings, link.Warnings.Lines()...)
		}
		tasktest.Equal(t, report.First(doctor.Broken), nil)
		if strings.HasPrefix(want, "#") {
			tasktest.Equal(t, warnings, nil)
		} else if len(warnings) != 1 || !strings.Contains(warnings[0], want) {
			t.Errorf("got %q, want one with %q", warnings, want)
		}
	}
}
