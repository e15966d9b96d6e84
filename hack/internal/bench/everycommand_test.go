package bench

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/setup"
)

var everyCommand = []program{
	{"status", "tags components rejections", func(m *team) cost { return m.onCI("status", "--limit=0") }},
	{"status TAG", "history tags rejections", func(m *team) cost {
		return m.onCI("status", m.rejectedTag, "--prow-storage="+m.Controller.URL)
	}},
	{"changelog", "history tags", func(m *team) cost { return m.onCI("changelog", "latest", m.rejectedTag) }},
	{"contains", "history tags clusters", func(m *team) cost {
		return m.onCI("contains", m.history.merges[60], "--hub-kubeconfig="+m.konflux, "--cluster-proxy="+m.proxy)
	}},
	{"prune", "tags", func(m *team) cost { return m.onCI("prune", "--yes", m.halfTheTags()) }},
	{"withdraw", "tags rejections", func(m *team) cost { return m.onCI("withdraw", m.acceptedTag, "--reason=bad") }},

	{"doctor", "history tags components Releases rejections", func(m *team) cost {
		return m.onKonflux("doctor", "--ci-kubeconfig="+m.ci)
	}},
	{"release", "components Releases", func(m *team) cost { return m.onKonflux("release", "snapshot-1", "--again") }},
	{"rehearse", "history components attestations", func(m *team) cost {
		return m.onKonflux("rehearse", "--release="+newestRelease)
	}},
	{"rotate-kubeconfig", "components", func(m *team) cost {
		return m.onKonflux("rotate-kubeconfig", "--dry-run", m.tagger)
	}},
	{"init", "components Releases clusters", func(m *team) cost {
		return m.onKonflux("init", "--catalog="+m.catalog, "--config="+filepath.Join(m.b.TempDir(), setup.FileName))
	}},
	{"render", "components clusters", func(m *team) cost {
		dir := tasktest.Dir(m.b, map[string]string{setup.FileName: string(tasktest.ReadFile(m.b, m.settings))})
		return m.nightshift("render", "--config="+filepath.Join(dir, setup.FileName))
	}},
	{"credentials", "components Releases clusters", func(m *team) cost {
		m.Konflux.Patch("Release", `status: {conditions: [{type: Released, status: "True"}]}`)
		return m.nightshift(append(m.logins(), "credentials")...)
	}},
	{"check", "tags components Releases clusters", func(m *team) cost {
		return m.nightshift(append(m.logins(), "check")...)
	}},

	{"rollout configmap", "history tags clusters", (*team).rollOut},
	{"rollout status", "clusters", afterARollout("status")},
	{"rollout undo", "clusters", afterARollout("undo", "--settle=0")},
	{"rollout clear", "clusters", afterARollout("clear", "--settle=0")},
	{"rollout acknowledge", "clusters", afterARollout("acknowledge")},
	{"rollout manifest", "history tags", func(m *team) cost {
		return m.withNightly("manifest", filepath.Join(m.addon(), acmBundle, "extras/2.10.5.json"))
	}},
	{"rollout bundle", "history tags", func(m *team) cost {
		return m.withNightly("bundle", filepath.Join(m.addon(), acmBundle), "--version=2.11.0")
	}},
	{"rollout addon", "history tags", func(m *team) cost {
		return m.withNightly("addon", m.addon(), "--from="+m.history.merges[100])
	}},
	{"rollout resubscribe", "history tags clusters", resubscribe},

	{"gate lint", "", func(m *team) cost {
		return m.nightshift("gate", "lint", m.WriteFile("config.json", []byte(sandbox.SampleConfig)))
	}},
	{"cpo resolve", "", func(m *team) cost { return m.nightshift("cpo", "resolve", m.overrides(), "aws", "4.20.1") }},
	{"cpo verify", "", func(m *team) cost {
		m.Konflux.PutYAML(overriddenCluster)
		return m.nightshift("cpo", "verify", m.overrides(), "a/b", "--kubeconfig="+m.konflux)
	}},
	{"task", "", func(m *team) cost { return m.nightshift("task", binary(m.b, "tag-image"), "--image=example.com/a:1") }},
}

func (m *team) nightshift(args ...string) cost {
	return measure(m.b, nil, binary(m.b, "nightshift"), args...)
}

func (m *team) onCI(args ...string) cost { return m.nightshift(append(args, "--kubeconfig="+m.ci)...) }

func (m *team) onKonflux(args ...string) cost {
	return m.nightshift(append(args, "--kubeconfig="+m.konflux, "--namespace="+namespace)...)
}

func (m *team) withNightly(args ...string) cost {
	return m.onHub(append(args, "--nightly=latest", "--ci-kubeconfig="+m.ci)...)
}

func (m *team) onHub(args ...string) cost {
	return m.nightshift(slices.Concat([]string{"rollout"}, args, []string{"--kubeconfig=" + m.konflux})...)
}

func (m *team) rollOut() cost {
	return m.withNightly("configmap", "--config="+m.settings, "--settle=0")
}

func afterARollout(args ...string) func(*team) cost {
	return func(m *team) cost {
		m.rollOut()
		waves := m.WriteFile("waves.yaml", []byte("waves: [{name: canary, clusters: [mc-0]}, {name: rest, selector: env}]"))
		return m.onHub(append(args, "--config="+m.settings, "--waves="+waves)...)
	}
}

const acmBundle = "addons/advanced-cluster-management/main/2.10.5"

// addon returns a checkout of the addon's bundles.
func (m *team) addon() string {
	root, _ := checkout.Find()
	dir, bundle := m.b.TempDir(), os.DirFS(root.Path("pkg", "bundle", "testdata", "bundle"))
	for _, path := range []string{acmBundle, strings.Replace(acmBundle, "main", "multicluster-engine", 1)} {
		tasktest.NoError(m.b, os.CopyFS(filepath.Join(dir, path), bundle))
	}
	return dir
}

func resubscribe(m *team) cost {
	for _, kind := range []string{"Subscription", "ClusterServiceVersion", "InstallPlan", "Deployment", "Pod"} {
		m.Konflux.Delete(kind)
	}
	olm := acm.OLM{Hub: m.Konflux.Client(sandbox.AdminToken, tasktest.Quick), Indexes: map[string]string{
		"example.com/index:1": m.components[0].ContainerImage, "example.com/index:2": m.accepted[0].ContainerImage,
	}}
	defer acm.Run(10*time.Millisecond, acm.Node{Cluster: olm.Hub}.Step)()
	olm.Install("example.com/index:1")
	defer acm.Run(10*time.Millisecond, olm.Step)()
	return m.withNightly("resubscribe", "--yes", "--catalog="+acm.Catalog.Name+"=example.com/index:2",
		"--state="+filepath.Join(m.b.TempDir(), "state"))
}

const overriddenCluster = `{apiVersion: hypershift.openshift.io/v1beta1, kind: HostedCluster,
  metadata: {namespace: a, name: b}, spec: {platform: {type: AWS}, release: {image: "example.com/ocp:4.20.1-multi"}}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: a-b, name: pod, labels: {app: control-plane-operator}},
  spec: {containers: [{name: control-plane-operator, image: "example.com/cpo:fix"}]}, status: {phase: Running}}`

func (m *team) overrides() string {
	return "--file=" + m.WriteFile("overrides.yaml", []byte(overridesOf("example.com/cpo:fix")))
}
