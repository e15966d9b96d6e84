package tasks_test

import (
	"encoding/base64"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var noResults = map[string]string{"tag": "", "release": "", "created": "false"}

// setUpPromoter returns a sandbox whose newest Accepted nightly is ready to be promoted, and a way to run the task.
func setUpPromoter(t *testing.T) (s *sandbox.Sandbox, run func(args ...string) tasktest.Outcome) {
	s, sample := tasktest.History(t)
	s.Konflux.Patch("ReleasePlan", `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`)
	s.Konflux.Delete("Release")
	env := []string{"KUBECONFIG=" + s.WriteFile("konflux", s.Konflux.Kubeconfig(sandbox.AdminToken))}
	common := []string{
		"--releasePlan=" + sample.References.ReleasePlan,
		"--ci-kubeconfig=" + s.WriteFile("ci", s.CI.Kubeconfig(sandbox.AdminToken)),
	}
	return s, func(args ...string) tasktest.Outcome {
		return runTask(t, "promote-accepted", env, append(common, args...)...)
	}
}

func TestPromoteAccepted_PromotesOnce(t *testing.T) {
	t.Parallel()
	s, run := setUpPromoter(t)
	run("--dryRun=true").Succeeded(t, "would promote 0.1.86-118-")
	tasktest.Equal(t, len(s.Konflux.List("Release")), 0)

	first, second := run(), run()
	first.Succeeded(t, "Promoted 0.1.86-118-")
	want := map[string]string{
		"tag":     "0.1.86-118-g6e3e6e301b.nightly-2026-10-01-202000",
		"release": sandbox.SampleNamespace + "/" + s.Konflux.List("Release")[0].GetName(),
		"created": "true",
	}
	tasktest.Equal(t, first.Results, want)
	second.Succeeded(t, "promoted already")
	want["created"] = "false"
	tasktest.Equal(t, second.Results, want)
}

func TestPromoteAccepted_Refusals(t *testing.T) {
	t.Parallel()
	s, run := setUpPromoter(t)
	run("--releasePlan=a/b/c").Refused(t, "bad-param", "releasePlan")
	run("--imagestream=stream").Refused(t, "bad-param", `"stream"`)
	run("--publishKey=Prod").Failed(t, 1, "is not a DNS label")
	s.Konflux.Patch("ReleasePlan", `metadata: {labels: null}`)
	refused := run()
	refused.Failed(t, 1, "auto-releases")
	tasktest.Equal(t, refused.Results, noResults)
}

func TestPromoteAccepted_AMixedStreamNeedsTheParamComponent(t *testing.T) {
	t.Parallel()
	s, run := setUpPromoter(t)
	is := s.Streams.Get(sandbox.SampleStream)
	for _, tag := range is.Spec.Tags {
		if tag.Name == s.CI.List("ReleasePayload")[0].GetName() {
			tag.Annotations["nightshift.hypershift.openshift.io/component"] = "cli"
		}
	}
	s.Streams.Put(is)

	refused := run()
	refused.Refused(t, "which-component", "param component")
	tasktest.Equal(t, refused.Results, noResults)
	run("--component=mistyped").Refused(t, "which-component", "mistyped", "param component")
	run("--component="+sandbox.SampleComponent).Succeeded(t, "Promoted 0.1.86-98-")
}

func TestPromoteAccepted_TheControllersEarlyVerdictIsNotBelieved(t *testing.T) {
	t.Parallel()
	s, run := setUpPromoter(t)
	s.CI.Grant(sandbox.AdminToken, sandbox.Rule("get,patch", "image.openshift.io", "imagestreams,imagestreamtags"))
	const newest = "0.1.86-148-g1280fcaacd.nightly-2026-10-02-174000"
	s.Controller.Adopt(newest, time.Now(), sandbox.AcceptedWithoutJobs)
	run("--controller="+s.Controller.URL).Succeeded(t, "Promoted 0.1.86-118-")

	s.Controller.Adopt(newest, time.Now(), sandbox.JobsPassed)
	run("--controller="+s.Controller.URL).Succeeded(t, "Promoted "+newest)
}

func TestPromoteAccepted_TheReleaseSaysWhenTheCredentialExpires(t *testing.T) {
	t.Parallel()
	s, run := setUpPromoter(t)
	token := "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 4102444800}`)) + ".signature"
	s.CI.Grant(token, sandbox.Rule("*", "*", "*"))
	run("--ci-kubeconfig="+s.WriteFile("expiring", s.CI.Kubeconfig(token))).Succeeded(t, "Promoted")

	var release konflux.Release
	release.Annotations = s.Konflux.List("Release")[0].GetAnnotations()
	tasktest.Equal(t, konflux.LatestExpiries([]konflux.Release{release}),
		konflux.Expiries{"hypershift-ci-promoter-credentials": time.Date(2100, time.January, 1, 0, 0, 0, 0, time.UTC)})
}
