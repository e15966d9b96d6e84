package cli_test

import (
	"errors"
	"net/http"
	"path"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func konfluxOf(s *sandbox.Sandbox) string {
	kubeconfig := s.WriteFile("konflux", s.Konflux.Kubeconfig(sandbox.AdminToken))
	return " -n " + sandbox.SampleNamespace + " --kubeconfig " + kubeconfig + " "
}

const failedStatus = `status: {conditions: [{type: Released, status: "False", reason: Failed,
  message: "task tag-image failed: ERROR: expired"}]}`

func TestReleaseByHand(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	s.Konflux.PutYAML(string(tasktest.ReadFile(t, root, "tasks/promote-accepted/samples/plan.yaml")))
	line := "release" + konfluxOf(s) + path.Base(sample.References.Snapshot)
	count := func() int { return len(s.Konflux.List("Release")) }
	tasktest.Contains(t, output(t, line), "has succeeded already")

	s.Konflux.Patch("Release", failedStatus)
	tasktest.Contains(t, output(t, line, "--dry-run"), "failed earlier: expired", "would create")
	tasktest.Equal(t, count(), 1)
	tasktest.Contains(t, output(t, line), "Created Release", "by the plan hypershift-nightly")
	tasktest.Contains(t, output(t, line), "is running already")
	tasktest.Equal(t, count(), 2)

	finishAs := func(status string) {
		s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
			if strings.Contains(r.URL.Path, "/releases/") {
				s.Konflux.Patch("Release", status)
			}
			next.ServeHTTP(w, r)
		})
	}
	finishAs(failedStatus)
	nightshift(t, "", line, "--wait").Failed(t, 1, "failed in task tag-image: expired")
	finishAs(`status: {conditions: [{type: Released, status: "True"}],
  artifacts: {nightlies: [{imagestream: a/b, tag: c}]}}`)
	tasktest.Equal(t, pick(output(t, line, "--wait", "-o", "json"), "[state,tags.0.tag]"), `["succeeded","c"]`)
	tasktest.Equal(t, count(), 3)
}

func TestReleaseWaitPrintsTheRecordedCause(t *testing.T) {
	t.Parallel()
	const cause = "the CI kubeconfig has expired"
	for name, c := range map[string]struct{ attempt, want string }{
		"five pods": {"failureReason: Error, lastTask: tag-image", "failed in task tag-image: " + cause},
		"one pod":   {"failureReason: Error, lastTask: release, lastStep: tag-image", "failed in task tag-image: " + cause},
		"a killed retry": {"failureReason: OOMKill, lastTask: tag-image",
			"failed in task tag-image: it ran out of memory"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, sample := tasktest.Sample(t)
			s.Konflux.Patch("Release", `status: {managedPipelineAttempts: [{pipelineRun: tenant/deleted}]}`)
			run := konflux.TaskRun{
				Release: tasktest.Must(kube.ParseRef(sample.References.Release)), PipelineRun: "tenant/deleted", Task: "tag-image",
			}
			tasktest.NoError(t, run.Record(t.Context(), s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), errors.New(cause)))
			// The Release fails only once it is being followed.
			s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
				if strings.Contains(r.URL.Path, "/releases/") {
					s.Konflux.Patch("Release", `status: {managedPipelineAttempts: [{pipelineRun: tenant/deleted, `+c.attempt+`}],
  conditions: [{type: Released, status: "False", reason: Failed}, {type: ManagedPipelineProcessed, status: "False",
    reason: Failed, message: Release processing failed on managed pipelineRun}]}`)
				}
				next.ServeHTTP(w, r)
			})
			outcome := nightshift(t, "", "release --wait"+konfluxOf(s)+sample.References.Snapshot)
			outcome.Failed(t, 1, c.want)
			tasktest.Contains(t, outcome.Stdout, "is running already")
		})
	}
}

func TestReleaseIsFollowedOnlyUntilTheTimeout(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	outcome := nightshift(t, "", "release --wait --timeout=50ms -o json"+konfluxOf(s)+sample.References.Snapshot)
	outcome.Failed(t, 3, "still running")
	tasktest.Equal(t, pick(outcome.Stdout, "state"), `"running"`)
}

func TestReleaseSaysWhyNotAuto(t *testing.T) {
	t.Parallel()
	const tested = `{type: AppStudioTestSucceeded, status: "True"}`
	for reason, patch := range map[string]string{
		"has not finished testing": `status: null`,
		"did not pass":             `status: {conditions: [{type: HACBSStudioTestSucceeded, status: "False"}]}`,
		"it is invalid": `status: {conditions: [` + tested + `,
  {type: AppStudioIntegrationStatus, reason: Invalid}]}`,
		"group Snapshot":        `metadata: {labels: {test.appstudio.openshift.io/type: group}}`,
		"auto-release is false": `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`,
		"for a pull request": `metadata: {annotations: {
  pac.test.appstudio.openshift.io/source-branch: refs/heads/gh-readonly-queue/main}}`,
		"Released in newer": `status: {conditions: [` + tested + `,
  {type: AutoReleased, status: "True", message: Released in newer Snapshot}]}`,
	} {
		s, sample := tasktest.Sample(t)
		s.Konflux.Delete("Release")
		s.Konflux.Patch("Snapshot", `status: {conditions: [`+tested+`]}`)
		s.Konflux.Patch("Snapshot", patch)
		tasktest.Contains(t, output(t, "release"+konfluxOf(s)+sample.References.Snapshot), reason, "Created Release")
	}
}

func TestReleaseNeverGuessesAnotherKindOfPlan(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	s.Konflux.Delete("Release")
	s.Konflux.Patch("ReleasePlanAdmission", `spec: {data: null}`)
	line := "release" + konfluxOf(s) + sample.References.Snapshot
	nightshift(t, "", line).Failed(t, 1, "name one of hypershift-nightly with --plan")
	s.Konflux.Patch("ReleasePlanAdmission", `metadata: {labels: {release.appstudio.openshift.io/block-releases: "true"}}`)
	nightshift(t, "", line, "--plan=hypershift-nightly").Failed(t, 1, "block-releases")
	s.Konflux.Delete("ReleasePlanAdmission")
	s.Konflux.Patch("ReleasePlan", `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`)
	nightshift(t, "", line).Failed(t, 1, "with --plan")
	tasktest.Equal(t, len(s.Konflux.List("Release")), 0)
}

func TestSavedObjectsLeaveTheRestUnknown(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	saved := jsonOf(s.Konflux.List("Snapshot"), s.Konflux.List("ReleasePlan"))
	outcome := nightshift(t, saved, "release -f - "+sample.References.Snapshot)
	outcome.Succeeded(t, "earlier Releases are unknown")
	tasktest.Contains(t, outcome.Stdout, "would create")

	typed := jsonOf(corev1.Secret{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: "typed"},
		StringData: map[string]string{"kubeconfig": string(s.CI.Kubeconfig("made-up"))},
	})
	report := nightshift(t, saved+typed, "doctor -f - --secret typed").Stdout
	tasktest.Contains(t, report, "holds a kubeconfig", "no releases are among the saved objects")
	tasktest.Lacks(t, report, "Error from server")
}

const taggerToken = "made-up-tagger"

// taggerOn returns a kubeconfig that may tag, and no more.
func taggerOn(cluster *sandbox.Cluster) []byte {
	cluster.Grant(taggerToken, sandbox.Rule("get", "image.openshift.io", "imagestreams"),
		sandbox.Rule("create", "image.openshift.io", "imagestreamtags"))
	return cluster.Kubeconfig(taggerToken)
}

func TestRotateKubeconfig(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	s.Konflux.Patch("Secret", "data: {other: a2VwdA==}")
	stored := func() string { return jsonOf(s.Konflux.List("Secret")[0].Object["data"]) }
	before, line := stored(), "rotate-kubeconfig -"+konfluxOf(s)
	s.CI.Grant("made-up-reader", sandbox.Rule("get", "*", "*"))
	good := string(taggerOn(s.CI))
	for text, complaint := range map[string]string{
		string(s.CI.Kubeconfig("made-up-old")):      "expired or was revoked",
		string(s.CI.Kubeconfig("made-up-reader")):   "create on imagestreamtags",
		string(taggerOn(s.Konflux)):                 "has no imagestream",
		string(s.CI.Kubeconfig(sandbox.AdminToken)): "an administrator's",
		"made-up-bare": "bare token", "\n": "empty", good + "- {name: admin, user: {token: made-up-admin}}\n": "2 users",
		strings.Replace(good, "token: "+taggerToken, "tokenFile: /token", 1): "refers to other files",
	} {
		outcome := nightshift(t, text, line)
		outcome.Failed(t, 1, complaint)
		tasktest.Lacks(t, outcome.Log+outcome.Stdout, "made-up")
	}
	tasktest.Contains(t, nightshift(t, good, line, "--dry-run").Stdout, "would replace")
	tasktest.Equal(t, stored(), before)

	tasktest.Contains(t, nightshift(t, "\ufeff"+good, line).Stdout, "can tag "+sandbox.SampleStream.String(), "Replaced")
	tasktest.EqualJSON(t, stored(), jsonOf(map[string][]byte{"kubeconfig": []byte(good), "other": []byte("kept")}))
	tasktest.Contains(t, nightshift(t, good, line).Stdout, "holds it already")
	tasktest.Equal(t, len(s.Streams.Get(sandbox.SampleStream).Spec.Tags), 7)
}

func TestReleaseTellsOfASkip(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.Sample(t)
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/releases/") {
			s.Konflux.Patch("Release", `status: {conditions: [{type: Released, status: "True"}],
  artifacts: {skippedNightlies: [{component: operator, reason: its commit is older}]}}`)
		}
		next.ServeHTTP(w, r)
	})
	printed := output(t, "release --wait"+konfluxOf(s)+sample.References.Snapshot)
	tasktest.Contains(t, printed, "is running already", "Skipped operator: its commit is older")
	tasktest.Lacks(t, printed, "unknown")
}

func TestSavedObjectsWithoutANamespaceMatch(t *testing.T) {
	t.Parallel()
	const (
		plan = `{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlan, spec: {application: widget, target: releng},
  metadata: {name: nightly, namespace: team, labels: {release.appstudio.openshift.io/standing-attribution: "true"}}}`
		admission = `{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlanAdmission,
  metadata: {name: nightly, namespace: releng}, spec: {applications: [widget], origin: team, policy: any,
  data: {mapping: {components: [{name: widget-main, destination-imagestream: ci/widget}]}}}}`
	)
	for _, without := range [][]string{{"team"}, {"releng"}, {"team", "releng"}} {
		saved := plan + "\n---\n" + admission
		for _, namespace := range without {
			saved = strings.Replace(saved, ", namespace: "+namespace, "", 1)
		}
		outcome := nightshift(t, saved, "doctor -f - -o json")
		tasktest.Equal(t, pick(outcome.Stdout, `links.#(name=="admission").state`), `"ok"`)
		tasktest.Equal(t, strings.Count(outcome.Log, "has no namespace"), len(without))
		tasktest.Contains(t, outcome.Log, "so "+without[0]+" is assumed")
	}
}
