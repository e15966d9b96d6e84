package tasks_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/stream"
)

const prunerToken = "made-up-pruner"

func prunerRules(t *testing.T, file string) []rbacv1.PolicyRule {
	var role rbacv1.Role
	shipped := sandbox.Objects(string(tasktest.ReadFile(t, "prune-nightlies/samples", file)))[1]
	tasktest.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(shipped.Object, &role))
	return role.Rules
}

// setUpPruner returns the sample's history, and a way to run the task on it with the rights of the sample's Role.
func setUpPruner(t *testing.T) (s *sandbox.Sandbox, run func(args ...string) tasktest.Outcome) {
	t.Parallel()
	s, _ = tasktest.History(t)
	s.CI.Grant(prunerToken, prunerRules(t, "rbac-ci.yaml")...)
	kubeconfig := "--ci-kubeconfig=" + s.WriteFile("ci", s.CI.Kubeconfig(prunerToken))
	return s, func(args ...string) tasktest.Outcome {
		return runTask(t, "prune-nightlies", nil, append(args, kubeconfig)...)
	}
}

func TestPruneNightlies_PrunesOnce(t *testing.T) {
	_, run := setUpPruner(t)
	run("--older-than=876000h").Succeeded(t, "Deleted 0 of the 7 tags")
	run("--older-than=1h", "--dryRun=true").Succeeded(t, "would delete 0.1.86-104-", "would delete 0.1.86-136-")
	first, second := run("--older-than=1h"), run("--older-than=1h")
	first.Succeeded(t, "Deleted 0.1.86-104-", "Deleted 0.1.86-136-")
	tasktest.Equal(t, first.Results, map[string]string{"deleted": "2", "remaining": "5"})
	second.Succeeded(t)
	tasktest.Equal(t, second.Results, map[string]string{"deleted": "0", "remaining": "5"})
}

func TestPruneNightlies_ItsAccountCannotCreateOrChangeATag(t *testing.T) {
	s, _ := setUpPruner(t)
	pruner, tag := s.CI.Client(prunerToken, tasktest.Quick), s.Streams.Get(sandbox.SampleStream).Spec.Tags[0]
	err := imagestream.Create(t.Context(), pruner, sandbox.SampleStream, imagestream.Tag{Name: "t", Image: tag.From.Name})
	tasktest.Equal(t, apierrors.IsForbidden(err), true)
	err = imagestream.Annotate(t.Context(), pruner, sandbox.SampleStream, tag.Name, map[string]string{"a": "b"})
	tasktest.Equal(t, apierrors.IsForbidden(err), true)
}

func TestPruneNightlies_Refusals(t *testing.T) {
	s, run := setUpPruner(t)
	run("--imagestream=stream").Refused(t, "bad-param", `"stream"`)
	run("--older-than=0s").Failed(t, 1, "must be above zero")
	run("--component=mistyped").Refused(t, "which-component", "mistyped", "param component")
	run("--tag=0.1.86-118-g6e3e6e301b.nightly-2026-10-01-202000").Failed(t, 1, "has adopted it")
	s.WriteFile("ci", s.CI.Kubeconfig("made-up-expired"))
	run().Refused(t, "secret-refused", "hypershift-ci-pruner-credentials")
	tasktest.Equal(t, len(s.Streams.Get(sandbox.SampleStream).Spec.Tags), 7)
}

func TestPruneNightlies_EveryDestinationOfTheAdmissionIsPruned(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	s.CI.Grant(prunerToken, prunerRules(t, "rbac-ci.yaml")...)
	s.Konflux.Grant(prunerToken, prunerRules(t, "rbac-konflux.yaml")...)
	second, _ := s.AddComponent(sample, "second", snapshot.Git{Revision: "a"})
	denied, _ := s.AddComponent(sample, "denied", snapshot.Git{Revision: "a"})
	unmapped := kube.Ref{Namespace: second.Namespace, Name: "unmapped"}
	for _, ref := range []kube.Ref{second, denied, unmapped} {
		copied := s.Streams.Get(sandbox.SampleStream)
		copied.Name = ref.Name
		s.Streams.Put(copied)
	}
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, denied.Name) {
			http.Error(w, "forbidden", http.StatusForbidden)
		} else {
			next.ServeHTTP(w, r)
		}
	})
	outcome := runTask(t, "prune-nightlies", prunerInTenant(s),
		"--older-than=1h", "--ci-kubeconfig="+s.WriteFile("ci", s.CI.Kubeconfig(prunerToken)))
	outcome.Succeeded(t, denied.String()+" is not pruned")
	tasktest.Equal(t, outcome.Results, map[string]string{"deleted": "4", "remaining": "10"})
	tasktest.Equal(t, len(s.Streams.Get(second).Spec.Tags), 5)
	tasktest.Equal(t, len(s.Streams.Get(unmapped).Spec.Tags), 7)
}

func TestPruneNightlies_ItsExpiryIsAnnounced(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	s.CI.PutYAML(string(tasktest.ReadFile(t, "prune-nightlies/samples/rbac-ci.yaml")))
	s.Konflux.Grant(prunerToken, prunerRules(t, "rbac-konflux.yaml")...)
	warningsAfterARunWith := func(lifetime time.Duration) string {
		token := s.CI.Token(kube.Ref{Namespace: sandbox.SampleStream.Namespace, Name: "nightly-pruner"}, lifetime)
		runTask(t, "prune-nightlies", prunerInTenant(s), "--ci-kubeconfig="+s.WriteFile("ci", s.CI.Kubeconfig(token))).
			Succeeded(t)
		report := tasktest.Must(doctor.Doctor{
			Konflux: s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), Namespace: sandbox.SampleNamespace, NoSecrets: true,
			Source: stream.Source{CI: s.CI.Client(sandbox.AdminToken, tasktest.Quick), Imagestream: sandbox.SampleStream},
		}.Examine(t.Context()))
		return string(tasktest.Must(json.Marshal(report.Links)))
	}
	const day, secret = 24 * time.Hour, "hypershift-ci-pruner-credentials"
	tasktest.Contains(t, warningsAfterARunWith(3*day), secret)
	tasktest.Lacks(t, warningsAfterARunWith(300*day), secret)
	tasktest.Contains(t, warningsAfterARunWith(2*day), secret)
	tasktest.Lacks(t, warningsAfterARunWith(0), secret)
}

// prunerInTenant returns the environment of the pruner's pod.
func prunerInTenant(s *sandbox.Sandbox) []string {
	kubeconfig := strings.Replace(string(s.Konflux.Kubeconfig(prunerToken)),
		"    user: sandbox", "    user: sandbox\n    namespace: "+sandbox.SampleNamespace, 1)
	return []string{"KUBECONFIG=" + s.WriteFile("konflux", []byte(kubeconfig))}
}
