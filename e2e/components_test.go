package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// The admission has nothing but a mapping, and the CronJobs have their samples' arguments and rights.
func TestTwoComponentsFromTheReleaseToThePromotion(t *testing.T) {
	t.Parallel()
	other := tasktest.Must(sandbox.NewRepository(t.TempDir(), sandbox.Commit{Tags: []string{"v2.0.0"}}, sandbox.Commit{}))
	for name, source := range map[string]struct{ url, commit, version string }{
		"one repository":   {sample.GitURL, sample.Repository.Tip(), "0.1.86-148-"},
		"two repositories": {git.Serve("team/cli", other.Dir, sandbox.GitOptions{}), other.Tip(), "2.0.0-1-"},
	} {
		t.Run(name, func(t *testing.T) {
			k := newTenant(t)
			cliStream := kube.Ref{Namespace: k.stream.Namespace, Name: "cli-nightly"}
			streams.Watch(cliStream, sandbox.SampleConfig)
			image := storage.Push("tenant/cli", sandbox.Image{Labels: map[string]string{"vcs-ref": source.commit}})
			k.setComponents(component(sandbox.SampleComponent, sample.Image, sample.GitURL, sample.Repository.Tip()),
				component("cli", image, source.url, source.commit))
			k.patch("releaseplanadmission/hypershift-nightly", fmt.Sprintf(`spec: {data: {mapping: {components: [
 {name: %s, destination-imagestream: %s}, {name: cli, destination-imagestream: %s}]}}}`,
				sandbox.SampleComponent, k.stream, cliStream))
			k.setStatus("release/"+k.release, "{automated: true}")
			k.installCronJob("promote-accepted", "promoter")

			k.managed(singlePod, "bundles").succeeded()
			operatorTag, cliTag := tagsOf(k.stream)[0], tagsOf(cliStream)[0]
			tasktest.Equal(t, strings.HasPrefix(cliTag, source.version), true)
			tasktest.Equal(t, cliTag == operatorTag, false) // They would share a ReleasePayload.

			accept(k.stream, operatorTag)
			tasktest.Contains(t, k.runCronJob("promote-accepted"), "nothing to promote")
			accept(cliStream, cliTag)
			tasktest.Contains(t, k.runCronJob("promote-accepted"), "Promoted "+operatorTag)
			tasktest.Contains(t, k.runCronJob("promote-accepted"), "promoted already")
			released := k.promotedReleases()
			tasktest.Equal(t, len(released), 1)
			tasktest.Equal(t, k.kubectl("get", "release", released[0], "-o", "jsonpath={.spec.snapshot}"), k.snapshot)
		})
	}
}
