package compat

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/crane"
	"github.com/google/go-containerregistry/pkg/v1/static"
	imagev1 "github.com/openshift/api/image/v1"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// The command lines that wrote the stored objects, and that must take them up again.
const (
	documents = "--snapshotPath=snapshot_spec.json --dataPath=data.json"
	tagImage  = "tag-image " + documents +
		" --releasePath=release.json --snapshotName=hypershift-operator-8qj4w --resultsDir=results"
	promoteAccepted = "promote-accepted --releasePlan=" + sandbox.SampleNamespace + "/hypershift-nightly"
)

func resubscribe(s *sandbox.Sandbox, image, state string) string {
	return fmt.Sprintf("nightshift rollout resubscribe --yes --image %s --state %s --catalog %s=%s --kubeconfig %s",
		image, state, acm.Catalog.Name, newIndex, konfluxKubeconfig(s))
}

// acceptTheNightly makes the stream's one tag ready to be promoted by the sample's plan.
func acceptTheNightly(s *sandbox.Sandbox) {
	stream := s.Streams.Get(sandbox.SampleStream)
	maps.Copy(stream.Spec.Tags[0].Annotations, sandbox.Adoption(sandbox.SampleStream, sandbox.SampleNow))
	s.Streams.Put(stream)
	s.CI.PutYAML(fmt.Sprintf(`{apiVersion: release.openshift.io/v1alpha1, kind: ReleasePayload,
 metadata: {namespace: %s, name: %s}, status: {conditions: [{type: PayloadAccepted, status: "True"}]}}`,
		stream.Namespace, stream.Spec.Tags[0].Name))
	s.Konflux.Delete("Release")
	s.Konflux.Patch("ReleasePlan", `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`)
}

var loopback = regexp.MustCompile(`127\.0\.0\.1:\d+`)

// stored returns a recorded file. Its servers are long gone, so the sandbox's registry takes the place of each.
func stored(t *testing.T, s *sandbox.Sandbox, dir, name string) string {
	return loopback.ReplaceAllString(string(tasktest.ReadFile(t, dir, name)), s.Registry.Host)
}

func putStream(t *testing.T, s *sandbox.Sandbox, text string) imagev1.TagReference {
	var stream imagev1.ImageStream
	tasktest.NoError(t, json.Unmarshal([]byte(text), &stream))
	s.Streams.Put(&stream)
	return stream.Spec.Tags[0]
}

func TestStoredTagAnnotations(t *testing.T) {
	forEachRelease(t, func(t *testing.T, dir string) {
		s, sample := tasktest.Sample(t)
		tag := putStream(t, s, stored(t, s, dir, "imagestream.json"))
		origin := nightly.OriginOf(tag.Annotations)
		tasktest.Contains(t, tag.Name, "-g"+origin.Revision[:min(10, len(origin.Revision))]+".nightly-")
		origin.Revision = ""
		tasktest.Equal(t, origin, nightly.Origin{
			Release: sample.References.Release, Snapshot: "hypershift-operator-8qj4w", Component: sandbox.SampleComponent,
			ReleaseUID: gjson.Get(stored(t, s, dir, "release.json"), "metadata.uid").Str,
			Repository: "http://" + s.Registry.Host + "/openshift/hypershift",
		})

		// The Release that promoted it has expired, so only the tag says that it must not be promoted again.
		acceptTheNightly(s)
		promotion := tag.Annotations["release.openshift.io/konflux-release-hypershift-nightly"]
		again := workingTree().run(t, promoteAccepted+ciFlag(s), "KUBECONFIG="+konfluxKubeconfig(s))
		again.Succeeded(t, "promoted already, as Release "+sandbox.SampleNamespace+"/"+promotion)
		tasktest.Equal(t, len(s.Konflux.List("Release")), 0)
	})
}

// A rerun reads its documents from the stored artifact, and finds its own tag in the stored stream.
func TestStoredTrustedArtifact(t *testing.T) {
	forEachRelease(t, func(t *testing.T, dir string) {
		s := tasktest.Sandbox(t)
		tag := putStream(t, s, string(tasktest.ReadFile(t, dir, "imagestream.json")))
		blob := static.NewLayer(tasktest.ReadFile(t, dir, "artifact.tar.gz"), "")
		tasktest.NoError(t, crane.Upload(blob, s.Registry.Host+"/artifacts"))
		artifact := fmt.Sprintf("oci:%s/artifacts@%s", s.Registry.Host, tasktest.Must(blob.Digest()))

		dataDir := t.TempDir()
		rerun := workingTree().run(t, tagImage+ciFlag(s)+" --dataDir="+dataDir+" --sourceDataArtifact="+artifact)
		rerun.Succeeded(t, "An earlier run of this Release made "+sandbox.SampleStream.String()+":"+tag.Name)
		tasktest.Equal(t, len(s.Streams.Requests()), 0)

		unpacked := t.TempDir()
		tasktest.Command(t, nil, "tar", "-C", unpacked, "-xzf", filepath.Join(dir, "artifact.tar.gz"))
		tasktest.Command(t, nil, "diff", "-r", unpacked, dataDir)
	})
}

func TestStoredStatusArtifacts(t *testing.T) {
	forEachRelease(t, func(t *testing.T, dir string) {
		s, sample := tasktest.Sample(t)
		release := stored(t, s, dir, "release.json")
		s.Konflux.PutYAML(release)
		s.Konflux.Patch("Release", `status: {conditions: [{type: Released, status: "True"}]}`)
		report := workingTree().output(t,
			"nightshift release -o json "+sample.References.Snapshot+" --kubeconfig "+konfluxKubeconfig(s))
		tasktest.EqualJSON(t, gjson.Get(report, "tags").Raw, gjson.Get(release, "status.artifacts.nightlies").Raw)
	})
}

func TestStoredRolloutRecord(t *testing.T) {
	forEachRelease(t, func(t *testing.T, dir string) {
		const annotation = "nightshift.hypershift.openshift.io/rollout"
		s, sample := tasktest.Sample(t)
		for _, name := range []string{"hypershift-override-images", "hypershift-operator-install-flags"} {
			s.Konflux.PutYAML(stored(t, s, dir, name+".json"))
		}
		record := gjson.Parse(s.Konflux.List("ConfigMap")[1].GetAnnotations()[annotation])
		startHub(t, s, sample.Image, sample.Image)
		cluster := " --cluster local-cluster --settle 0 --kubeconfig " + konfluxKubeconfig(s)

		// The registry hides the images, so that a digest can be named without being there.
		s.Registry.RequireLogin("user", "password")
		backedOut := s.Registry.Host + "/operator@" + record.Get("backedOut.0").Str
		workingTree().run(t, "nightshift rollout configmap --image "+backedOut+cluster).Failed(t, 1, "was backed out")

		workingTree().output(t, "nightshift rollout undo"+cluster)
		configMaps := gjson.ParseBytes(tasktest.Must(json.Marshal(s.Konflux.List("ConfigMap"))))
		left := configMaps.Get(`#(metadata.namespace=="local-cluster")#`)
		tasktest.EqualJSON(t, left.Get("#.data").Raw, `[{"hypershift-operator": `+record.Get("previous").Raw+`}]`)
		undone := gjson.Parse(left.Get("0.metadata.annotations").Map()[annotation].Str)
		const kept = "[image,nightly,previous,previousNightly,verified,addedFlag,madeFlags,backedOut.0]"
		tasktest.Equal(t, undone.Get(kept).Raw, record.Get(kept).Raw)
	})
}

func TestStoredResubscriptionResumes(t *testing.T) {
	forEachRelease(t, func(t *testing.T, dir string) {
		s := tasktest.Sandbox(t)
		s.Registry.RequireLogin("user", "password")
		state := stored(t, s, dir, "resubscribe.json")
		image := gjson.Get(state, "image").Str
		olm := startHub(t, s, "example.com/operator:old", image)
		state = strings.Replace(state, gjson.Get(state, "server").Str, olm.Hub.Server(), 1)
		s.Konflux.Patch("CatalogSource", fmt.Sprintf("spec: {image: %q}", newIndex))
		s.Konflux.Delete("Subscription")
		s.Konflux.Delete("ClusterServiceVersion")
		s.Konflux.Delete("Deployment")
		s.Konflux.Delete("Pod")
		t.Cleanup(acm.Run(20*time.Millisecond, olm.Step))

		file := s.WriteFile("state", []byte(state))
		workingTree().run(t, resubscribe(s, image, file)).Succeeded(t, "Resuming from")
		tasktest.Contains(t, fmt.Sprint(s.Konflux.List("ClusterServiceVersion")[0].Object), image)
		tasktest.EqualJSON(t, gjson.Get(string(tasktest.ReadFile(t, file+".done")), "[catalogs,indexes]").Raw,
			gjson.Get(state, "[catalogs,indexes]").Raw)
	})
}

func TestStoredLock(t *testing.T) {
	forEachRelease(t, func(t *testing.T, dir string) {
		lock, err := images.ReadLock(filepath.Join(dir, "lock.yaml"))
		tasktest.NoError(t, err)
		tasktest.Equal(t, string(tasktest.Must(lock.Text())), string(tasktest.ReadFile(t, dir, "lock.yaml")))

		tasktest.Contains(t, lock.Image("tag-image"), "@sha256:")
	})
}
