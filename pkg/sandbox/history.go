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

	"github.com/nightshift/nightshift/pkg/nightly"
)

// SampleNow is the moment at which the sample's history ends.
var SampleNow = time.Date(2026, time.October, 2, 18, 0, 0, 0, time.UTC)

// A tagFate is what became of a tag.
type tagFate int

const (
	tagWaiting tagFate = iota
	tagSkipped
	tagNotImported
	tagAdopted
)

type pastNightly struct {
	// commit is how many commits it is past the git tag.
	commit, minutesAgo int
	fate               tagFate
	// stage matters only for an adopted tag.
	stage VerificationStage
}

// pastNightlies are newest first.
var pastNightlies = []pastNightly{
	{commit: 148, minutesAgo: 20, fate: tagWaiting},
	{commit: 142, minutesAgo: 120, fate: tagAdopted, stage: JobsRunning},
	{commit: 136, minutesAgo: 200, fate: tagSkipped},
	{commit: 126, minutesAgo: 600, fate: tagAdopted, stage: JobsFailed},
	{commit: 118, minutesAgo: 1300, fate: tagAdopted, stage: JobsPassed},
	{commit: 104, minutesAgo: 1900, fate: tagNotImported},
	{commit: 98, minutesAgo: 2700, fate: tagAdopted, stage: JobsPassed},
}

// pastRepository has no overrides. They would name the registry's port, and so change the commits from run to run.
var pastRepository = reusedRepository{commits: func() []Commit { return sampleHistory("platforms: {}\n") }}

// AddHistory is AddSample with two days behind it: a stream with a nightly in every state, and the build and the
// Release of the newest, which went well. The phase annotations lag at Ready, as real ones can.
func (s *Sandbox) AddHistory() (*Sample, error) {
	sample, err := s.addSample(pastRepository.makeIn)
	if err != nil {
		return nil, err
	}
	s.Konflux.Patch("Snapshot", fmt.Sprintf(`{metadata: {creationTimestamp: %q}, status: %s}`,
		SampleNow.Add(-25*time.Minute).Format(time.RFC3339), autoReleased))
	var nextTag string
	for _, past := range pastNightlies {
		nextTag = s.addPastNightly(sample, past, nextTag)
	}
	s.addNewestRelease(SampleNow.Add(-30 * time.Minute))
	return sample, nil
}

// addPastNightly returns the name of the tag that it adds. nextTag is the one that arrived after it.
func (s *Sandbox) addPastNightly(sample *Sample, past pastNightly, nextTag string) string {
	at := SampleNow.Add(-time.Duration(past.minutesAgo) * time.Minute)
	commit := sample.Repository.Commits[past.commit]
	name := value(nightly.New(fmt.Sprintf("0.1.86-%d-g%.10s", past.commit, commit), at)).String()
	image := sample.PushOperator(s.Registry, commit)
	origin := nightly.Origin{
		Release: sample.References.Release, Snapshot: path.Base(sample.References.Snapshot),
		Component: SampleComponent, Repository: sample.GitURL, Revision: commit,
	}
	if past.fate != tagWaiting {
		origin.Release = fmt.Sprintf("%s/nightly-%d", SampleNamespace, past.commit)
		origin.Snapshot = fmt.Sprintf("hypershift-operator-%d", past.commit)
		s.addOldSnapshot(origin, image, at)
	}
	tag := imagev1.TagReference{
		Name: name, Annotations: origin.Annotations(), From: &corev1.ObjectReference{Kind: "DockerImage", Name: image},
	}
	_, digest, _ := strings.Cut(image, "@")
	status := imagev1.NamedTagEventList{
		Tag: name, Items: []imagev1.TagEvent{{Created: metav1.NewTime(at), DockerImageReference: image, Image: digest}},
	}
	switch past.fate {
	case tagSkipped:
		tag.Annotations["release.openshift.io/skipped"] = nextTag
	case tagNotImported:
		status.Items = nil
		status.Conditions = []imagev1.TagEventCondition{
			{Type: imagev1.ImportSuccess, Status: corev1.ConditionFalse, Message: "502 Bad Gateway"},
		}
	case tagAdopted:
		maps.Copy(tag.Annotations, Adoption(SampleStream, at))
		s.Controller.putPayload(s.Controller.payloadAt(SampleStream, &tag, past.stage))
	}
	stream := s.Streams.Get(SampleStream)
	stream.Spec.Tags = append(stream.Spec.Tags, tag)
	stream.Status.Tags = append(stream.Status.Tags, status)
	s.Streams.Put(stream)
	return name
}

func (s *Sandbox) addOldSnapshot(origin nightly.Origin, image string, at time.Time) {
	s.Konflux.PutYAML(fmt.Sprintf(`apiVersion: appstudio.redhat.com/v1alpha1
kind: Snapshot
metadata: {namespace: %s, name: %s, creationTimestamp: %q}
spec:
  application: hypershift-operator
  components: [{name: %s, containerImage: %q, source: {git: {url: %q, revision: %q}}}]
status: %s`,
		SampleNamespace, origin.Snapshot, at.Format(time.RFC3339),
		origin.Component, image, origin.Repository, origin.Revision, autoReleased))
}

const autoReleased = `{conditions: [{type: AppStudioTestSucceeded, status: "True"},
  {type: AutoReleased, status: "True", message: The Snapshot was auto-released}]}`

func (s *Sandbox) addNewestRelease(built time.Time) {
	const tagger = "sandbox-tagger-token"
	s.CI.Grant(tagger, Rule("get", imageGroup, "imagestreams"), Rule("create", imageGroup, "imagestreamtags"))
	kubeconfig := base64.StdEncoding.EncodeToString(s.CI.Kubeconfig(tagger))
	s.Konflux.PutYAML(fmt.Sprintf(`apiVersion: tekton.dev/v1
kind: PipelineRun
metadata:
  namespace: %[1]s
  name: hypershift-operator-main-on-push-5tz9m
  creationTimestamp: %[3]q
  labels:
    pipelines.appstudio.openshift.io/type: build
    appstudio.openshift.io/component: %[2]s
    pipelinesascode.tekton.dev/event-type: push
status: {conditions: [{type: Succeeded, status: "True"}]}
---
apiVersion: v1
kind: Secret
metadata: {namespace: %[1]s, name: hypershift-ci-cluster-credentials}
data: {kubeconfig: %[4]s}`, SampleNamespace, SampleComponent, built.UTC().Format(time.RFC3339), kubeconfig))
	s.Konflux.Patch("Release", fmt.Sprintf(`{metadata: {creationTimestamp: %q}, status: {automated: true,
 conditions: [{type: Released, status: "True", reason: Succeeded}]}}`, built.Add(8*time.Minute).Format(time.RFC3339)))
}
