package bench

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/pkg/snapshot"
	"github.com/nightshift/nightshift/pkg/version"
)

// A size has a number for each dimension.
type size map[string]int

// A team is a tenant with all its parts, at one size. It is healthy, and has work for each program: a Release that has
// yet to be tagged, a nightly to promote and to roll out, rejections to tell, and tags to prune.
type team struct {
	*sandbox.Sandbox
	b       *testing.B
	size    size
	history *history
	chains  *sandbox.Chains
	// components are as the newest Snapshot has them, and accepted as the one that is due to be promoted does.
	components, accepted []snapshot.Component
	// acceptedTag and rejectedTag are the operator's newest.
	acceptedTag, rejectedTag string
	// proxy, hook and catalog are addresses. The others are files.
	proxy, hook, catalog          string
	konflux, ci, tagger, settings string

	streams  []*imagev1.ImageStream
	payloads []*unstructured.Unstructured
	releases []*unstructured.Unstructured
}

const (
	namespace = sandbox.SampleNamespace
	// The first Snapshot is the newest, and has no tags yet. Each later one is of the merge before.
	newestSnapshot, newestRelease = "snapshot-0", namespace + "/release-0"
)

func newTeam(b *testing.B, of size, h *history) *team {
	m := &team{Sandbox: tasktest.Sandbox(b), b: b, size: of, history: h}
	m.chains = sandbox.NewChains(m.Registry)
	m.konflux = m.WriteFile("konflux", []byte(strings.Replace(string(m.Konflux.Kubeconfig(sandbox.AdminToken)),
		"    user: sandbox", "    user: sandbox\n    namespace: "+namespace, 1)))
	m.ci = m.WriteFile("ci", m.CI.Kubeconfig(sandbox.AdminToken))
	m.addComponents()
	m.addFleet()
	m.apply()
	m.addReleases()
	for i := range m.components {
		m.addNightlies(i)
	}
	m.payloads, m.releases = m.CI.List("ReleasePayload"), m.Konflux.List("Release")
	m.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.Contains(r.URL.Path, "/pipelineruns/") { // This stands in for Tekton.
			m.Konflux.Patch("PipelineRun", `status: {conditions: [{type: Succeeded, status: "True"}]}`)
		}
		next.ServeHTTP(w, r)
	})
	return m
}

// reset takes back what a program has written.
func (m *team) reset() {
	for _, stream := range m.streams {
		m.Streams.Put(stream)
	}
	m.CI.Put(m.payloads...)
	for _, kind := range []string{"Release", "ConfigMap", "Lease", "PipelineRun"} {
		m.Konflux.Delete(kind)
	}
	m.Konflux.Put(m.releases...)
}

// dueForPromotion is the number of the newest Snapshot that has been Accepted. Those between it and 0 were Rejected.
func (m *team) dueForPromotion() int { return 1 + m.size["rejections"] }

// addComponents gives each a repository of its own, so that no program can share the work on one.
func (m *team) addComponents() {
	for i := range m.size["components"] {
		name, repository := sandbox.SampleComponent, "openshift/hypershift"
		if i > 0 {
			name, repository = fmt.Sprint("component-", i), fmt.Sprint("team/repository-", i)
		}
		url := m.Git.Serve(repository, m.history.Dir, sandbox.GitOptions{})
		build := func(commit string) snapshot.Component {
			image := (&sandbox.Sample{GitURL: url}).Operator(m.Registry, commit)
			return snapshot.Component{
				Name: name, ContainerImage: m.Registry.Push("tenant/"+name, image),
				Source: snapshot.Source{Git: snapshot.Git{URL: url, Revision: commit}},
			}
		}
		// main has moved on since the newest build, as it often has.
		m.components = append(m.components, build(m.history.merges[1]))
		m.accepted = append(m.accepted, build(m.history.merges[1+m.dueForPromotion()]))
		m.attest(m.components[i])
	}
	m.Konflux.PutYAML(m.chains.KeySecret())
}

// attest hides the good attestation behind those of failed runs, which are newer and so are read first.
func (m *team) attest(built snapshot.Component) {
	run := sandbox.BuildRun{Image: built.ContainerImage, GitURL: built.Source.Git.URL, Commit: built.Source.Git.Revision}
	m.chains.Sign(run.Image)
	for i := range m.size["attestations"] {
		run.Failed, run.Annotations = i > 0, map[string]string{"attempt": fmt.Sprint(i)}
		m.chains.Attest(run.Image, statementOf(run, usualStatementKiB))
	}
}

// addFleet makes Konflux the hub too. The proxy lets any token through.
func (m *team) addFleet() {
	fleet := &acm.Fleet{Hub: m.Konflux, Default: m.Registry.Host + "/mce/operator:1"}
	for i := range m.size["clusters"] {
		fleet.Add(fmt.Sprint("mc-", i), "env: prod")
	}
	proxy := sandbox.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+sandbox.AdminToken)
		fleet.ServeHTTP(w, r)
	}))
	hook := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	m.b.Cleanup(proxy.Close)
	m.b.Cleanup(hook.Close)
	m.proxy, m.hook = proxy.URL, hook.URL
}

func (m *team) streamOf(component int) kube.Ref {
	return kube.Ref{Namespace: sandbox.SampleStream.Namespace, Name: m.components[component].Name + "-nightly"}
}

func (m *team) pushCatalog() {
	lock := images.Lock{
		Version: version.Release, Release: version.Release, Tasks: map[string]images.Pin{}, Pipelines: map[string]string{},
	}
	pinned := fmt.Sprintf("%s/nightshift@sha256:%064d", m.Registry.Host, 0)
	for _, name := range []string{"prune-nightlies", "watch-stream", "promote-accepted"} {
		lock.Tasks[name] = images.Pin{Image: pinned}
	}
	for _, name := range []string{"nightly-release-tag", "nightly-release-tag-verified", "nightly-rollout"} {
		lock.Pipelines[name+"-single-pod"] = pinned
	}
	m.catalog = m.Registry.PushBuilt("nightshift", tasktest.Must(lock.AsCatalog()))
}

// apply writes nightshift.yaml, and has the command make the team's objects and credentials from it.
func (m *team) apply() {
	m.pushCatalog()
	file := fmt.Sprintf(`format: 1
namespace: %s
application: hypershift-operator
names: {plan: hypershift-nightly}
catalog: %s
watch: true
rollout:
  waves: [{name: canary, clusters: [mc-0]}, {name: rest, selector: env=prod, parallel: 25}]
  clusterProxy: %s
  settleSeconds: 0
  selectable:
`, namespace, m.catalog, m.proxy)
	for i := range m.size["clusters"] {
		file += fmt.Sprintf("    - mc-%d\n", i)
	}
	file += "components:\n"
	for i, c := range m.components {
		image, _, _ := strings.Cut(c.ContainerImage, "@")
		file += fmt.Sprintf("  - {name: %s, stream: %s, image: %q, repository: %q, refs: [main, refs/tags/*]}\n",
			c.Name, m.streamOf(i), image, c.Source.Git.URL)
		m.Streams.Watch(m.streamOf(i), strings.Replace(sandbox.SampleConfig, `"hypershift"`, strconv.Quote(c.Name), 1))
	}
	m.settings = m.WriteFile("gitops/nightshift.yaml", []byte(file))
	m.nightshift("render", "--config="+m.settings)
	for dir, cluster := range map[string]*sandbox.Cluster{"konflux": m.Konflux, "hub": m.Konflux, "ci": m.CI} {
		cluster.Put(tasktest.Must(saved.Read([]string{filepath.Join(filepath.Dir(m.settings), dir)}, nil))...)
	}
	m.Konflux.Put(tasktest.Must(saved.Read([]string{filepath.Join(filepath.Dir(m.settings), setup.Accounts)}, nil))...)
	m.nightshift(append(m.logins(), "credentials", "--webhook-file="+m.WriteFile("hook", []byte(m.hook)))...)
	tagger := m.CI.Token(kube.Ref{Namespace: sandbox.SampleStream.Namespace, Name: "nightly-tagger"}, 0)
	m.tagger = m.WriteFile("tagger", m.CI.Kubeconfig(tagger))
}

func (m *team) logins() []string {
	return []string{
		"--config=" + m.settings, "--kubeconfig=" + m.konflux, "--hub-kubeconfig=" + m.konflux, "--ci-kubeconfig=" + m.ci,
	}
}

// builtFor returns the components of a Snapshot. Only two Snapshots have images that are in the registry.
func (m *team) builtFor(number int) []snapshot.Component {
	switch number {
	case 0:
		return m.components
	case m.dueForPromotion():
		return m.accepted
	}
	all := slices.Clone(m.components)
	for i := range all {
		repository, _, _ := strings.Cut(all[i].ContainerImage, "@")
		all[i].ContainerImage = fmt.Sprintf("%s@sha256:%032d%032d", repository, i, number)
		all[i].Source.Git.Revision = m.history.merges[1+number]
	}
	return all
}

func timeOf(number int) time.Time { return time.Now().Add(-time.Duration(number) * time.Hour).UTC() }

func (m *team) addReleases() {
	for number := range m.size["Releases"] {
		made, released := timeOf(number).Format(time.RFC3339), `{type: Released, status: "True", reason: Succeeded}`
		if number == 0 {
			released = `{type: Released, status: "False", reason: Progressing}`
		}
		m.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Snapshot,
  metadata: {namespace: %[1]s, name: snapshot-%[2]d, creationTimestamp: %[3]q, labels: {
    appstudio.openshift.io/application: hypershift-operator, appstudio.openshift.io/component: %[4]s,
    test.appstudio.openshift.io/type: component}},
  spec: {application: hypershift-operator, components: %[5]s},
  status: {conditions: [{type: AppStudioTestSucceeded, status: "True"}, {type: AutoReleased, status: "True"}]}}
---
{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
  metadata: {namespace: %[1]s, name: release-%[2]d, creationTimestamp: %[3]q},
  spec: {snapshot: snapshot-%[2]d, releasePlan: hypershift-nightly}, status: {automated: true, conditions: [%[6]s]}}`,
			namespace, number, made, sandbox.SampleComponent, tasktest.Must(json.Marshal(m.builtFor(number))), released))
	}
}

// addNightlies adds the rejected ones, and then the others, of which every fifth was Accepted and the rest skipped.
func (m *team) addNightlies(component int) {
	ref, due := m.streamOf(component), m.dueForPromotion()
	stream, adopted := m.Streams.Get(ref), map[int]string{}
	for number := 1; number < due+m.size["tags"]; number++ {
		built, at := m.builtFor(number)[component], timeOf(number).Add(time.Duration(component)*time.Second)
		tag := tasktest.Must(nightly.New(fmt.Sprintf("0.1.0-%d-g%.10s", 9000-number, built.Source.Git.Revision), at)).String()
		annotations := nightly.Origin{
			Release: fmt.Sprint(namespace, "/release-", number), Snapshot: fmt.Sprint("snapshot-", number),
			Component: built.Name, Repository: built.Source.Git.URL, Revision: built.Source.Git.Revision,
		}.Annotations()
		switch {
		case number <= due:
			adopted[number] = tag
		case (number-due)%5 == 0:
			adopted[number], annotations["release.openshift.io/konflux-release-hypershift-accepted"] = tag, tag
		default:
			annotations["release.openshift.io/skipped"] = adopted[due]
		}
		addTag(stream, tag, built.ContainerImage, annotations, at)
	}
	m.Streams.Put(stream)
	for number, tag := range adopted {
		stage := sandbox.JobsPassed
		if number < due {
			stage = sandbox.JobsFailed
		}
		m.Controller.Adopt(tag, timeOf(number), stage)
	}
	m.Controller.Advance(adopted[due], sandbox.JobsPassed) // Its verdict has just come.
	m.streams = append(m.streams, m.Streams.Get(ref))
	m.acceptedTag, m.rejectedTag = cmp.Or(m.acceptedTag, adopted[due]), cmp.Or(m.rejectedTag, adopted[1])
}

func addTag(stream *imagev1.ImageStream, tag, image string, annotations map[string]string, at time.Time) {
	stream.Spec.Tags = append(stream.Spec.Tags, imagev1.TagReference{
		Name: tag, Annotations: annotations, From: &corev1.ObjectReference{Name: image},
	})
	stream.Status.Tags = append(stream.Status.Tags, imagev1.NamedTagEventList{
		Tag: tag, Items: []imagev1.TagEvent{{Created: metav1.NewTime(at), DockerImageReference: image}},
	})
}
