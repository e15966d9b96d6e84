package sandbox

import (
	"encoding/base64"
	"fmt"
	"maps"
	"path"
	"strings"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
)

// SampleNow is the moment at which the sample's history ends.
var SampleNow = time.Date(2026, time.October, 2, 18, 0, 0, 0, time.UTC)

// AddHistory is AddSample with two days behind it: a stream with a nightly in every state, and the build and the
// Release of the newest, which went well. The phase annotations lag at Ready, as real ones can.
func (s *Sandbox) AddHistory() (*Sample, error) {
	// Overrides would name the registry's port, and the commits and tags would differ from run to run.
	sample, err := s.addSample("platforms: {}\n")
	if err != nil {
		return nil, err
	}
	s.Konflux.Patch("Snapshot", fmt.Sprintf(`{metadata: {creationTimestamp: %q}, status: %s}`, SampleNow.Add(-25*time.Minute).Format(time.RFC3339), autoReleased))
	stream := s.Streams.Get(SampleStream)
	var later string
	for _, day := range []struct {
		commit, minutesAgo int
		state              string
	}{
		{148, 20, "candidate"}, {142, 120, "Created"}, {136, 200, "skipped"}, {126, 600, "Rejected"},
		{118, 1300, "Accepted"}, {104, 1900, "import failed"}, {98, 2700, "Accepted"},
	} {
		at, commit := SampleNow.Add(-time.Duration(day.minutesAgo)*time.Minute), sample.Repository.Commits[day.commit]
		name, image := value(nightly.New(fmt.Sprintf("0.1.86-%d-g%.10s", day.commit, commit), at)).String(), sample.PushOperator(s.Registry, commit)
		origin := nightly.Origin{
			Release: sample.References.Release, Snapshot: path.Base(sample.References.Snapshot), Component: SampleComponent, Repository: sample.GitURL, Revision: commit,
		}
		if day.state != "candidate" {
			origin.Release, origin.Snapshot = fmt.Sprint(SampleNamespace, "/nightly-", day.commit), fmt.Sprint("hypershift-operator-", day.commit)
			s.addOldSnapshot(origin, image, at)
		}
		tag := imagev1.TagReference{Name: name, Annotations: origin.Annotations(), From: &corev1.ObjectReference{Kind: "DockerImage", Name: image}}
		status := imagev1.NamedTagEventList{Tag: name, Items: []imagev1.TagEvent{{Created: metav1.NewTime(at), DockerImageReference: image, Image: strings.Split(image, "@")[1]}}}
		switch day.state {
		case "candidate":
		case "skipped":
			tag.Annotations["release.openshift.io/skipped"] = later
		case "import failed":
			status.Items, status.Conditions = nil, []imagev1.TagEventCondition{{Type: imagev1.ImportSuccess, Status: corev1.ConditionFalse, Message: "502 Bad Gateway"}}
		default:
			maps.Copy(tag.Annotations, Adoption(SampleStream, at))
			s.addPayload(name, image, day.state)
		}
		stream.Spec.Tags, stream.Status.Tags, later = append(stream.Spec.Tags, tag), append(stream.Status.Tags, status), name
	}
	s.Streams.Put(stream)
	s.addNewestRelease(SampleNow.Add(-30 * time.Minute))
	return sample, nil
}

// Adoption returns the annotations that the release controller gives a tag which it adopts.
func Adoption(stream kube.Ref, at time.Time) map[string]string {
	return map[string]string{
		"release.openshift.io/name": "hypershift", "release.openshift.io/source": stream.String(),
		"release.openshift.io/phase": "Ready", "release.openshift.io/creationTimestamp": at.UTC().Format(time.RFC3339),
	}
}

func (s *Sandbox) addPayload(tag, image, condition string) {
	state, attempts := map[string]string{"Created": "Pending", "Accepted": "Success", "Rejected": "Failure"}[condition], 1
	if condition == "Rejected" {
		attempts = 3
	}
	job := func(key, installLog string, attempts int) string {
		var results []string
		for range attempts {
			results = append(results, fmt.Sprintf("{humanProwResultsURL: %q}", s.Controller.AddRun(key, installLog)))
		}
		return fmt.Sprintf("[{ciConfigurationName: %s, state: %s, results: [%s]}]", key, state, strings.Join(results, ", "))
	}
	s.CI.PutYAML(fmt.Sprintf(`{apiVersion: release.openshift.io/v1alpha1, kind: ReleasePayload, metadata: {namespace: %s, name: %s},
 status: {conditions: [{type: Payload%s, status: "True"}], blockingJobResults: %s, informingJobResults: %s}}`, SampleStream.Namespace, tag, condition,
		job("release-5.1-e2e-aks", "WARNING: Overriding OPERATOR_IMAGE with "+image, attempts), job("release-5.0-e2e-aks", "Installing the operator", 1)))
}

func (s *Sandbox) addOldSnapshot(origin nightly.Origin, image string, at time.Time) {
	s.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Snapshot, metadata: {namespace: %s, name: %s, creationTimestamp: %q},
 spec: {application: hypershift-operator, components: [{name: %s, containerImage: %q, source: {git: {url: %q, revision: %q}}}]}, status: %s}`,
		SampleNamespace, origin.Snapshot, at.Format(time.RFC3339), origin.Component, image, origin.Repository, origin.Revision, autoReleased))
}

const autoReleased = `{conditions: [{type: AppStudioTestSucceeded, status: "True"}, {type: AutoReleased, status: "True", message: The Snapshot was auto-released}]}`

func (s *Sandbox) addNewestRelease(built time.Time) {
	s.CI.Grant("sandbox-tagger-token", Rule("get", imageGroup, "imagestreams"), Rule("create", imageGroup, "imagestreamtags"))
	s.Konflux.PutYAML(fmt.Sprintf(`apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  namespace: %[1]s
  name: hypershift-operator-main-on-push-5tz9m
  creationTimestamp: %[3]q
  labels: {pipelines.appstudio.openshift.io/type: build, appstudio.openshift.io/component: %[2]s, pipelinesascode.tekton.dev/event-type: push}
status: {conditions: [{type: Succeeded, status: "True"}]}
---
{apiVersion: v1, kind: Secret, metadata: {namespace: %[1]s, name: hypershift-ci-cluster-credentials}, data: {kubeconfig: %[4]s}}`,
		SampleNamespace, SampleComponent, built.UTC().Format(time.RFC3339), base64.StdEncoding.EncodeToString(s.CI.Kubeconfig("sandbox-tagger-token"))))
	s.Konflux.Patch("Release", fmt.Sprintf(`{metadata: {creationTimestamp: %q}, status: {automated: true,
 conditions: [{type: Released, status: "True", reason: Succeeded}]}}`, built.Add(8*time.Minute).Format(time.RFC3339)))
}
