package cli_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var widgetStream = kube.Ref{Namespace: "widget", Name: "nightly"}

const widgetConfig = `{"name": "widget", "as": "Layered", "changelogGeneration": "FromImageReferences",
"layeredImageEnvVar": "WIDGET_IMAGE", "expires": "672h", "maxUnreadyReleases": 1,
"verify": {"e2e": {"maxRetries": 2, "prowJob": {"name": "periodic-widget-e2e"}}}}`

// widgetObjects takes the time, the image, the repository, the commit and the CI kubeconfig.
const widgetObjects = `apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  namespace: widget-tenant
  name: widget-on-push
  creationTimestamp: %[1]q
  labels:
    pipelines.appstudio.openshift.io/type: build
    appstudio.openshift.io/component: widget
    pipelinesascode.tekton.dev/event-type: push
status: {conditions: [{type: Succeeded, status: "True"}]}
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: Snapshot
metadata: {namespace: widget-tenant, name: widget-1, creationTimestamp: %[1]q}
spec:
  application: widget
  components: [{name: widget, containerImage: %[2]q, source: {git: {url: %[3]q, revision: %[4]q}}}]
status: {conditions: [{type: AppStudioTestSucceeded, status: "True"}, {type: AutoReleased, status: "True"}]}
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlan
metadata:
  namespace: widget-tenant
  name: nightly
  labels: {release.appstudio.openshift.io/standing-attribution: "true"}
spec: {application: widget, target: widget-tenant}
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: ReleasePlanAdmission
metadata: {namespace: widget-tenant, name: nightly}
spec:
  applications: [widget]
  origin: widget-tenant
  policy: nightly
  pipeline: {serviceAccountName: release-service-account}
  data:
    mapping: {components: [{name: widget, destination-imagestream: widget/nightly}]}
    nightshift: {cpo-override-check: {enabled: false}}
---
apiVersion: appstudio.redhat.com/v1alpha1
kind: Release
metadata: {namespace: widget-tenant, name: nightly-1, creationTimestamp: %[1]q}
spec: {snapshot: widget-1, releasePlan: nightly}
status: {automated: true, conditions: [{type: Released, status: "True", reason: Succeeded}]}
---
apiVersion: v1
kind: Secret
metadata: {namespace: widget-tenant, name: widget-ci}
data: {kubeconfig: %[5]s}`

// widgetPayload takes the tag, the verdict and the job's state.
const widgetPayload = `apiVersion: release.openshift.io/v1alpha1
kind: ReleasePayload
metadata: {namespace: widget, name: %q}
spec:
  payloadCoordinates: {imagestreamName: nightly}
  payloadVerificationConfig: {blockingJobs: [{ciConfigurationName: e2e}]}
status:
  conditions: [{type: %s, status: "True"}]
  blockingJobResults:
    - ciConfigurationName: e2e
      state: %s
      results: [{humanProwResultsURL: "https://prow.example.com/view/gs/results/logs/e2e/1"}]`

// widgetTeam has the objects of another operator, with an Accepted nightly and then a Rejected one.
func widgetTeam(t *testing.T) (s *sandbox.Sandbox, rejected string) {
	s = tasktest.Sandbox(t)
	repository := tasktest.Must(sandbox.NewRepository(t.TempDir(),
		sandbox.Commit{Message: "Start", Tags: []string{"v2.0.0"}}, sandbox.Commit{Message: "WID-7: turn faster (#12)"}))
	url := s.Git.Serve("acme/widget", repository.Dir, sandbox.GitOptions{})
	s.Streams.Watch(widgetStream, widgetConfig)
	stream := s.Streams.Get(widgetStream)

	var tag, image string
	var at time.Time
	for i, verdict := range []struct{ payload, job string }{
		{"PayloadAccepted", "Success"}, {"PayloadRejected", "Failure"},
	} {
		commit := repository.Commits[i]
		at = time.Now().Add(time.Duration(i-2) * time.Hour)
		tag = tasktest.Must(nightly.New(fmt.Sprintf("2.0.0-%d-g%.10s", i, commit), at)).String()
		image = s.Registry.Push("acme/widget:"+commit, sandbox.Image{Labels: map[string]string{"vcs-ref": commit}})
		annotations := sandbox.Adoption(widgetStream, at)
		annotations["release.openshift.io/name"] = "widget"
		maps.Copy(annotations, nightly.Origin{Component: "widget", Repository: url, Revision: commit}.Annotations())
		stream.Spec.Tags = append(stream.Spec.Tags, imagev1.TagReference{
			Name: tag, Annotations: annotations, From: &corev1.ObjectReference{Kind: "DockerImage", Name: image},
		})
		_, digest, _ := strings.Cut(image, "@")
		stream.Status.Tags = append(stream.Status.Tags, imagev1.NamedTagEventList{
			Tag: tag, Items: []imagev1.TagEvent{{Created: metav1.NewTime(at), DockerImageReference: image, Image: digest}},
		})
		s.CI.PutYAML(fmt.Sprintf(widgetPayload, tag, verdict.payload, verdict.job))
	}
	s.Streams.Put(stream)
	kubeconfig := base64.StdEncoding.EncodeToString(s.CI.Kubeconfig(sandbox.AdminToken))
	s.Konflux.PutYAML(fmt.Sprintf(widgetObjects, at.UTC().Format(time.RFC3339), image, url, repository.Tip(), kubeconfig))
	return s, tag
}

// widgetLogs is Prow's storage, with the log of the step widget-deploy.
func widgetLogs(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case r.FormValue("alt") == "media":
			fmt.Fprint(w, "Deploying the nightly")
		case r.FormValue("matchGlob") == "logs/e2e/1/artifacts/*/widget-deploy/build-log.txt":
			fmt.Fprint(w, `{"items": [{"name": "log"}]}`)
		default:
			fmt.Fprint(w, "{}")
		}
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestASecondOperatorsStream(t *testing.T) {
	s, rejected := widgetTeam(t)
	export(t, "widget-tenant", widgetStream.String())
	shows := func(outcome tasktest.Outcome, code int, phrases ...string) {
		t.Helper()
		printed := outcome.Stdout + outcome.Log
		tasktest.Contains(t, printed, phrases...)
		tasktest.Lacks(t, strings.ToLower(printed), "hypershift", "operator_image", "issues.redhat.com", "acm-tenant")
		tasktest.Equal(t, outcome.Code, code)
	}

	shows(nightshift(t, "", "rehearse --release nightly-1 -p ociStorage="+s.Registry.Host+"/data"+kubeconfigOnly(s)), 0,
		"widget/nightly:2.0.0-1-g", "verdict: skipped")

	status := "status " + rejected + clusters(s) + "--prow-storage " + widgetLogs(t)
	shows(nightshift(t, "", status, "--install-step=widget-deploy", "--install-phrase=Deploying the nightly"), 0,
		"is Rejected", "tested this nightly: yes (its install log has Deploying the nightly)", "#12 WID-7: turn faster")
	shows(nightshift(t, "", status, "--install-step=other"), 0, "unknown (it has no log of other:")

	changelog := "changelog latest " + rejected + clusters(s)
	shows(nightshift(t, "", changelog, "--issue-tracker=https://jira.example.com"), 0,
		"[WID-7](https://jira.example.com/browse/WID-7): turn faster")
	shows(nightshift(t, "", changelog, "--issue-tracker=jira"), 2, "--issue-tracker: ")

	shows(nightshift(t, "", "doctor --secret widget-ci"+kubeconfigOnly(s)), 0,
		"a release controller watches widget/nightly", "the last verdict was Rejected")

	lint := "gate lint - --install-step widget-deploy --release-repo " + tasktest.Dir(t, map[string]string{
		"ci-operator/jobs/widget-periodics.yaml": `periodics: [{name: periodic-widget-e2e, cluster: build01,
  extra_refs: [{org: acme, repo: widget, base_ref: main}], spec: {containers: [{args: [--target=e2e]}]}}]`,
		// Only HyperShift's step knows this variable.
		"ci-operator/config/acme/widget/acme-widget-main.yaml": `tests: [{as: e2e,
  steps: {pre: [{ref: widget-deploy}], env: {INSTALL_FROM_LATEST: "true"}}}]`,
	})
	longKey := strings.Replace(widgetConfig, `"e2e"`, `"e2e-on-every-cloud"`, 1)
	shows(nightshift(t, longKey, lint), 0, "Errors: 0. Warnings: 0.")
	shows(nightshift(t, widgetConfig, lint, "--install-variable=IMAGE"), 1, "WIDGET_IMAGE, and widget-deploy reads IMAGE")
	shows(nightshift(t, widgetConfig, lint, "--install-step=other"), 1, "does not install through other")
}
