package bench

import (
	"encoding/json"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var everyTask = []program{
	{"verify-access", "", func(m *team) cost { return m.task("verify-access", references...) }},
	{"release-manifests", "", func(m *team) cost {
		built := m.components[0]
		return m.task("release-manifests", "--dataDir="+m.b.TempDir(), "--repository="+built.Source.Git.URL,
			"--commit="+built.Source.Git.Revision, "--commitTime=1790000000", "--image="+built.ContainerImage)
	}},
	{"collect-data", "components", func(m *team) cost {
		return m.task("collect-data", append(references, "--dataDir="+m.b.TempDir())...)
	}},
	{"apply-mapping", "components", func(m *team) cost { return m.task("apply-mapping", m.collected()...) }},
	{"cpo-override-check", "history components", func(m *team) cost {
		return m.task("cpo-override-check", m.mapped()...)
	}},
	{"cpo-override-check --repo", "history", checkAPullRequest},
	{"verify-provenance", "history components attestations", func(m *team) cost {
		return m.task("verify-provenance", m.mapped()...)
	}},
	{"tag-image", "history tags components", func(m *team) cost {
		return m.task("tag-image", append(m.mapped(), "--releasePath=release.json", "--snapshotName="+newestSnapshot,
			"--provenanceVerdict=pass", "--ci-kubeconfig="+m.tagger)...)
	}},
	{"promote-accepted", "history tags components Releases rejections", (*team).promote},
	{"watch-stream", "history tags components Releases rejections", func(m *team) cost {
		return m.task("watch-stream", "--ci-kubeconfig="+m.ci, "--webhook-file="+m.WriteFile("hook", []byte(m.hook)))
	}},
	{"prune-nightlies", "tags components", func(m *team) cost {
		return m.task("prune-nightlies", "--ci-kubeconfig="+m.ci, m.halfTheTags())
	}},
	{"rollout-operator", "history tags components clusters", func(m *team) cost {
		data, _, _ := unstructured.NestedMap(m.admission("hypershift-rollout").Object, "spec", "data")
		dir := tasktest.Dir(m.b, map[string]string{
			"snapshot.json": componentsJSON(m.accepted), "data.json": string(tasktest.Must(json.Marshal(data))),
			"release.json": `{"metadata": {"namespace": "tenant", "name": "promotion"}}`,
		})
		return m.task("rollout-operator", "--dataDir="+dir, "--snapshotPath=snapshot.json", "--dataPath=data.json",
			"--releasePath=release.json", "--hub-kubeconfig="+m.konflux, "--ci-kubeconfig="+m.ci)
	}},
}

var references = slices.Clip(tasktest.ReferenceArgs(konflux.References{
	Release: newestRelease, Snapshot: namespace + "/" + newestSnapshot, Config: "release-service/release-service-config",
	ReleasePlan: namespace + "/hypershift-nightly", Admission: namespace + "/hypershift-nightly",
}))

// task runs one with the variables of its Task, which tell Go of the memory limit.
func (m *team) task(name string, args ...string) cost {
	env := []string{"KUBECONFIG=" + m.konflux}
	for _, variable := range stepOf(name).Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	return measure(m.b, env, binary(m.b, name), args...)
}

func (m *team) admission(name string) *unstructured.Unstructured {
	return m.Konflux.Get("appstudio.redhat.com", "releaseplanadmissions", kube.Ref{Namespace: namespace, Name: name})
}

// collected runs collect-data, and returns the arguments with which a later task finds its documents.
func (m *team) collected() []string {
	dir := "--dataDir=" + m.b.TempDir()
	m.task("collect-data", append(references, dir)...)
	return []string{dir, "--snapshotPath=snapshot_spec.json", "--dataPath=data.json"}
}

func (m *team) mapped() []string {
	args := m.collected()
	m.task("apply-mapping", args...)
	return args
}

func (m *team) promote() cost {
	spent := m.task("promote-accepted", "--releasePlan=hypershift-accepted", "--ci-kubeconfig="+m.ci)
	tasktest.Equal(m.b, len(m.Konflux.List("Release")), len(m.releases)+1)
	return spent
}

func (m *team) halfTheTags() string { return fmt.Sprintf("--older-than=%dh", m.size["tags"]/2) }

// checkAPullRequest is of one that moves an override on by a hundred merges, and claims the last.
func checkAPullRequest(m *team) cost {
	fileWith := func(name, commit string) string {
		image := sandbox.CPOImage("4.20")
		image.Labels["vcs-ref"] = commit
		return m.WriteFile(name, []byte(overridesOf(m.Registry.Push("tenant/control-plane-operator-4-20", image))))
	}
	wants := fmt.Appendf(nil, "branch: 4.20 wants: #%d", m.history.lastPull)
	return m.task("cpo-override-check", "--file="+fileWith("new", m.history.merges[0]),
		"--base="+fileWith("old", m.history.merges[100]), "--wants="+m.WriteFile("wants", wants),
		"--repo="+m.components[0].Source.Git.URL)
}
