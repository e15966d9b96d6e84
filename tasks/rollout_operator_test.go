package tasks_test

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/v1/remote"
	imagev1 "github.com/openshift/api/image/v1"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

// A hub manages itself and mc-2, for which there is no context. The sandbox's Konflux cluster stands in for it.
type hub struct {
	*sandbox.Sandbox
	t      *testing.T
	sample *sandbox.Sample
	// The nightlies of the sample's history. older is Accepted too.
	rejected, accepted, older release
}

// A release is what one run of the task is given.
type release struct {
	// tag is the nightly that the Release names. It may be "".
	tag string
	// The Snapshot has this one component.
	component, image string
	finished         bool
}

func newHub(t *testing.T) *hub {
	t.Parallel()
	s, sample := tasktest.History(t)
	client := s.Konflux.Client(sandbox.AdminToken, tasktest.Quick)
	(&acm.Agent{Hub: client, Hosting: client, Cluster: "mc-2", Default: sample.Image}).Install()
	agent := &acm.Agent{Hub: client, Hosting: client, Cluster: "local-cluster", Default: sample.Image}
	agent.Install()
	node := acm.Node{Cluster: client}
	node.Step()
	t.Cleanup(acm.Run(20*time.Millisecond, agent.Step, node.Step))

	source := stream.Source{CI: s.CI.Client(sandbox.AdminToken, tasktest.Quick), Imagestream: sandbox.SampleStream}
	nightlies := tasktest.Must(source.Read(t.Context()))
	releaseOf := func(n *stream.Nightly) release {
		return release{tag: n.Tag, component: sandbox.SampleComponent, image: n.Image}
	}
	return &hub{
		Sandbox: s, t: t, sample: sample,
		rejected: releaseOf(nightlies.In(stream.Rejected)[0]),
		accepted: releaseOf(nightlies.In(stream.Accepted)[0]),
		older:    releaseOf(nightlies.In(stream.Accepted)[1]),
	}
}

// Settings, as the inside of a JSON object.
const (
	local      = `"clusters": ["local-cluster"], "settleSeconds": 0`
	unverified = `"clusters": ["mc-2"], "allowUnverified": true`
)

func (h *hub) run(r release, settings string, args ...string) tasktest.Outcome {
	const releaseFormat = `{"metadata": {"namespace": "tenant", "name": "promoted", "uid": "1",
 "annotations": {"release.openshift.io/releaseTag": %q}}, "status": {%s}}`
	status := ""
	if r.finished {
		status = `"completionTime": "2026-10-02T18:00:00Z"`
	}
	dir := tasktest.Dir(h.t, map[string]string{
		"snapshot": fmt.Sprintf(`{"components": [{"name": %q, "containerImage": %q,
 "source": {"git": {"url": %q, "revision": %q}}}]}`, r.component, r.image, h.sample.GitURL, h.sample.Repository.Tip()),
		"data":    `{"nightshift": {"rollout-operator": {` + settings + `}}}`,
		"release": fmt.Sprintf(releaseFormat, r.tag, status),
	})
	common := []string{
		"--dataDir=" + dir, "--snapshotPath=snapshot", "--dataPath=data", "--releasePath=release",
		"--hub-kubeconfig=" + h.WriteFile("hub", h.Konflux.Kubeconfig(sandbox.AdminToken)),
		"--ci-kubeconfig=" + h.WriteFile("ci", h.CI.Kubeconfig(sandbox.AdminToken)),
	}
	env := []string{"KUBECONFIG=" + h.WriteFile("konflux", h.Konflux.Kubeconfig(sandbox.AdminToken))}
	return runTask(h.t, "rollout-operator", env, append(common, args...)...)
}

// viaController adds the setting that has the release controller asked, instead of the CI cluster.
func (h *hub) viaController(settings string) string {
	return fmt.Sprintf(`%s, "controller": %q`, settings, h.Controller.URL)
}

// overrides returns the images that the hub asks for.
func (h *hub) overrides() (images []string) {
	for _, configMap := range h.Konflux.List("ConfigMap") {
		image, _, _ := unstructured.NestedString(configMap.Object, "data", "hypershift-operator")
		if image != "" {
			images = append(images, image)
		}
	}
	return images
}

// addAccepted adds an Accepted nightly of a component, built from that commit of the sample or, with -1, from one that
// its tag does not name.
func (h *hub) addAccepted(component string, commit int, named, arrived time.Time) release {
	tag := tasktest.Must(nightly.New("0.1.86", named)).String()
	layers := []map[string][]byte{{"operator": []byte(tag)}}
	image := h.Registry.Push("tenant/"+component, sandbox.Image{Layers: layers})
	_, digest, _ := strings.Cut(image, "@")
	origin := nightly.Origin{Component: component}
	if commit >= 0 {
		origin.Repository = h.sample.GitURL
		origin.Revision = h.sample.Repository.Commits[commit]
	}
	annotations := origin.Annotations()
	maps.Copy(annotations, sandbox.Adoption(sandbox.SampleStream, arrived))

	stored := h.Streams.Get(sandbox.SampleStream)
	stored.Spec.Tags = append(stored.Spec.Tags, imagev1.TagReference{
		Name: tag, Annotations: annotations, From: &corev1.ObjectReference{Kind: "DockerImage", Name: image},
	})
	stored.Status.Tags = append(stored.Status.Tags, imagev1.NamedTagEventList{
		Tag: tag, Items: []imagev1.TagEvent{{Created: metav1.NewTime(arrived), DockerImageReference: image, Image: digest}},
	})
	h.Streams.Put(stored)
	h.CI.PutYAML(fmt.Sprintf(`{apiVersion: release.openshift.io/v1alpha1, kind: ReleasePayload,
 metadata: {namespace: %s, name: %s}, status: {conditions: [{type: PayloadAccepted, status: "True"}],
 blockingJobResults: [{ciConfigurationName: e2e, state: Success, results: [{humanProwResultsURL: %q}]}]}}`,
		sandbox.SampleStream.Namespace, tag, h.Controller.AddRun("e2e", "")))
	return release{tag: tag, component: component, image: image}
}

func TestRolloutOperator_Rollout(t *testing.T) {
	h := newHub(t)
	done := h.run(h.accepted, `"clusters": ["local-cluster", "mc-2"], "allowUnverified": true,
 "settleSeconds": 1, "enableCpoOverrides": true`)
	done.Succeeded(t, "+  installFlagsToAdd: --enable-cpo-overrides", "to stay rolled out for 1s",
		"local-cluster: verified", "mc-2: requested, not verified")
	want := map[string]string{"nightly": h.accepted.tag, "image": h.accepted.image, "verified": "1"}
	tasktest.Equal(t, done.Results, want)
	tasktest.Equal(t, h.overrides(), []string{h.accepted.image, h.accepted.image})
}

func TestRolloutOperator_RefusalsAndADryRunChangeNothing(t *testing.T) {
	h := newHub(t)
	untagged, changed, finished := h.rejected, h.accepted, h.accepted
	untagged.tag = ""
	changed.image = h.rejected.image
	finished.finished = true
	missing := filepath.Join(t.TempDir(), "missing")

	h.run(h.rejected, local).Refused(t, "not-accepted", "Rejected")
	h.run(h.rejected, local, "--force=true").Refused(t, "not-accepted", "Rejected")
	h.run(untagged, local).Refused(t, "not-accepted", "Rejected")
	h.run(changed, local).Refused(t, "not-tested")
	h.run(finished, local).Refused(t, "release-finished")
	h.run(h.accepted, `"clusters": []`).Refused(t, "bad-settings", "clusters")
	h.run(h.accepted, `"clusters": ["local-cluster", "mc-2"]`).Refused(t, "unverifiable", "mc-2")
	h.run(h.accepted, local+`, "imagestream": "nightly"`).Refused(t, "bad-settings", `"nightly"`)
	h.run(h.accepted, local, "--hub-kubeconfig="+missing).Refused(t, "bad-credentials", "hypershift-hub-credentials")
	h.run(h.accepted, local, "--ci-kubeconfig="+missing).
		Refused(t, "bad-credentials", "hypershift-ci-reader-credentials")

	h.run(finished, h.viaController(local), "--dryRun=true", "--ci-kubeconfig="+missing).
		Succeeded(t, "+  hypershift-operator: "+h.accepted.image, "local-cluster: planned")
	tasktest.Equal(t, h.overrides(), nil)
}

func TestRolloutOperator_Force(t *testing.T) {
	h := newHub(t)
	h.run(h.accepted, unverified).Succeeded(t)
	h.run(h.older, unverified).Succeeded(t, "is older than", "mc-2: skipped")
	tasktest.Equal(t, h.overrides(), []string{h.accepted.image})

	finished := h.older
	finished.finished = true
	h.run(finished, unverified, "--force=true").Succeeded(t)
	tasktest.Equal(t, h.overrides(), []string{h.older.image})

	override := rollout.Override{Hub: h.Konflux.Client(sandbox.AdminToken, tasktest.Quick)}
	tasktest.Must(override.Undo(t.Context(), "mc-2"))
	h.run(h.older, unverified).Refused(t, "backed-out", "force")
	h.run(h.older, unverified, "--force=true").Succeeded(t)
	tasktest.Equal(t, h.overrides(), []string{h.older.image})
}

func TestRolloutOperator_StreamOfTwoComponents(t *testing.T) {
	for _, source := range []string{"CI cluster", "controller"} {
		t.Run(source, func(t *testing.T) {
			h := newHub(t)
			cli := h.addAccepted("hypershift-cli", 148, sandbox.SampleNow, sandbox.SampleNow)
			untagged := cli
			untagged.tag = ""
			settings := unverified
			if source == "controller" {
				settings = h.viaController(settings)
			}
			for _, r := range []release{h.accepted, cli, untagged} {
				h.run(r, settings).Refused(t, "which-component", "nightshift.rollout-operator.component")
			}
			h.run(h.accepted, settings+`, "component": "mistyped"`).
				Refused(t, "which-component", "mistyped", "nightshift.rollout-operator.component")

			settings += fmt.Sprintf(`, "component": %q`, sandbox.SampleComponent)
			h.run(cli, settings).Refused(t, "which-component")
			h.run(untagged, settings).Refused(t, "not-tested")
			tasktest.Equal(t, h.overrides(), nil)
			h.run(h.accepted, settings).Succeeded(t)
			tasktest.Equal(t, h.overrides(), []string{h.accepted.image})
		})
	}
}

func TestRolloutOperator_NameThatLiesAheadBlocksNothing(t *testing.T) {
	h := newHub(t)
	ahead := h.addAccepted(sandbox.SampleComponent, -1, time.Now().AddDate(0, 0, 30), sandbox.SampleNow.AddDate(0, 0, -9))
	for _, settings := range []string{unverified, h.viaController(unverified)} {
		h.run(ahead, settings, "--force=true").Succeeded(t)
		h.run(h.accepted, settings).Succeeded(t)
		tasktest.Equal(t, h.overrides(), []string{h.accepted.image})
	}
	h.run(ahead, unverified).Succeeded(t, "mc-2: skipped")
}

func TestRolloutOperator_LateBuildOfAnOlderCommitIsSkipped(t *testing.T) {
	h := newHub(t)
	late := h.addAccepted(sandbox.SampleComponent, 100, sandbox.SampleNow, sandbox.SampleNow)
	h.run(h.accepted, unverified).Succeeded(t)
	h.run(late, unverified).Succeeded(t, "is older than", "mc-2: skipped")
}

func TestRolloutOperator_UnmergedCodeIsNotRolledOut(t *testing.T) {
	h := newHub(t)
	r := h.addAccepted(sandbox.SampleComponent, 148, sandbox.SampleNow, sandbox.SampleNow)
	tasktest.Must(h.sample.Repository.Git("branch", "next", "main"))
	tasktest.Must(h.sample.Repository.Git("update-ref", "refs/heads/main", "main~1"))
	for _, settings := range []string{unverified, h.viaController(unverified)} {
		h.run(r, settings, "--force=true").Refused(t, "not-merged")
	}
	tasktest.Equal(t, h.overrides(), nil)
	h.run(r, unverified+`, "branch": "next"`).Succeeded(t)
}

func TestRolloutOperator_NoLayerIsFetched(t *testing.T) {
	h := newHub(t)
	r := h.addAccepted(sandbox.SampleComponent, -1, sandbox.SampleNow, sandbox.SampleNow)
	image := tasktest.Must(remote.Image(tasktest.Must(registry.ParseReference(r.image))))
	digest := tasktest.Must(image.Manifest()).Layers[0].Digest.String()
	h.Intercept(func(_ string, w http.ResponseWriter, request *http.Request, next http.Handler) {
		if strings.HasSuffix(request.URL.Path, digest) {
			t.Error("the layer was fetched")
		}
		next.ServeHTTP(w, request)
	})
	h.run(r, unverified).Succeeded(t)
}

func TestRolloutOperator_ImageThatIsGoneIsNotRolledOut(t *testing.T) {
	h := newHub(t)
	h.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "registry" && strings.Contains(r.URL.Path, "/manifests/") {
			http.NotFound(w, r)
			return
		}
		next.ServeHTTP(w, r)
	})
	h.run(h.accepted, unverified).Refused(t, "not-found")
	tasktest.Equal(t, h.overrides(), nil)
}

func TestRolloutOperator_TheReleaseSaysWhenTheCredentialsExpire(t *testing.T) {
	h := newHub(t)
	h.Konflux.Delete("Release")
	h.Konflux.PutYAML(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
 metadata: {namespace: tenant, name: promoted, uid: "1"}, status: {managedProcessing: {pipelineRun: managed/own}}}`)
	expiring := func(name string, cluster *sandbox.Cluster, year int) string {
		claims := fmt.Appendf(nil, `{"exp": %d}`, time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC).Unix())
		token := "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".signature"
		cluster.Grant(token, sandbox.Rule("*", "*", "*"))
		return "--" + name + "=" + h.WriteFile(name, cluster.Kubeconfig(token))
	}
	ofHub, ofCI := expiring("hub-kubeconfig", h.Konflux, 2100), expiring("ci-kubeconfig", h.CI, 2101)
	recorded := func() string {
		return gjson.GetBytes(tasktest.Must(h.Konflux.List("Release")[0].MarshalJSON()), "status.artifacts").Raw
	}
	h.run(h.accepted, unverified, ofHub, ofCI, "--pipelineRun=managed/test").Succeeded(t)
	tasktest.Equal(t, recorded(), "")
	h.run(h.rejected, unverified, ofHub, ofCI, "--pipelineRun=managed/own").Refused(t, "not-accepted", "Rejected")
	tasktest.EqualJSON(t, recorded(), `{"credentialExpiries": {
 "hypershift-hub-credentials": "2100-01-01T00:00:00Z", "hypershift-ci-reader-credentials": "2101-01-01T00:00:00Z"}}`)
}
