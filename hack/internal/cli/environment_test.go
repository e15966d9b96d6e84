package cli_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func export(t *testing.T, namespace, stream string) {
	t.Setenv("NIGHTSHIFT_NAMESPACE", namespace)
	t.Setenv("NIGHTSHIFT_STREAM", stream)
}

// kubeconfigOnly names the sandbox's Konflux cluster, and no namespace.
func kubeconfigOnly(s *sandbox.Sandbox) string {
	return " --kubeconfig " + s.WriteFile("konflux", s.Konflux.Kubeconfig(sandbox.AdminToken))
}

func TestTheEnvironmentGivesDefaults(t *testing.T) {
	s, _ := tasktest.History(t)
	export(t, sandbox.SampleNamespace, "team/absent")
	for _, line := range []string{"status", "changelog latest latest", "rollout configmap --cluster a --nightly latest"} {
		nightshift(t, "", line+clusters(s)).Failed(t, 1, "imagestream team/absent does not exist")
	}
	nightshift(t, "", "status -n other"+clusters(s)).Failed(t, 1, "imagestream other/absent does not exist")
	nightshift(t, "", "status --stream other"+clusters(s)).Failed(t, 1, "imagestream team/other does not exist")
	nightshift(t, "", "doctor --stuck-after 1000000h"+clusters(s)).Failed(t, 1, "team/absent")
	released := output(t, "release hypershift-operator-8qj4w --dry-run"+kubeconfigOnly(s))
	tasktest.Contains(t, released, sandbox.SampleNamespace)

	// It proves every destination, not only the exported one.
	tagger := s.WriteFile("tagger", taggerOn(s.CI))
	rotated := output(t, "rotate-kubeconfig --dry-run "+tagger+kubeconfigOnly(s))
	tasktest.Contains(t, rotated, "can tag "+sandbox.SampleStream.String()+" on")

	export(t, "", "no-namespace")
	malformed := nightshift(t, "", "status"+clusters(s))
	tasktest.Equal(t, malformed.Code, 2)
	tasktest.Contains(t, malformed.Log, `NIGHTSHIFT_STREAM: "no-namespace" is not an imagestream`)
}

func TestTheEnvironmentRedirectsNothingElse(t *testing.T) {
	s, sample := tasktest.History(t)
	stream := s.WriteFile("stream.json", []byte(savedStream(s)))
	objects := s.WriteFile("objects.yaml", []byte(sample.Objects()))
	overrides := s.WriteFile("overrides.yaml", []byte("platforms: {}"))

	export(t, "widget-tenant", "team/absent")
	for _, line := range []string{
		"status --sample", "doctor --sample", "status -f " + stream,
		"release hypershift-operator-8qj4w -f " + objects,
		"status --stream " + sandbox.SampleStream.String() + clusters(s),
		"doctor --stuck-after 1000000h --stale-after 1000000h -n " + sandbox.SampleNamespace + clusters(s),
	} {
		tasktest.Lacks(t, output(t, line), "widget-tenant", "absent")
	}
	another := nightshift(t, "", "status --latest-accepted --controller "+s.Controller.URL)
	tasktest.Equal(t, another.Code, 2)
	tasktest.Contains(t, another.Log, "team/absent by another name")
	output(t, "status --controller-stream hypershift --controller "+s.Controller.URL)
	verified := nightshift(t, "", "cpo verify mine --file "+overrides+kubeconfigOnly(s))
	verified.Failed(t, 1, "mine")
	tasktest.Lacks(t, verified.Log, "widget-tenant")

	// Among several saved streams it chooses.
	other := kube.Ref{Namespace: "team", Name: "saved"}
	export(t, "widget-tenant", other.String())
	const empty = "{apiVersion: image.openshift.io/v1, kind: ImageStream, metadata: {namespace: team, name: saved}}"
	chosen := nightshift(t, empty, "status -o json -f - -f "+stream)
	tasktest.Equal(t, pick(chosen.Stdout, "nightlies"), "[]")
}
