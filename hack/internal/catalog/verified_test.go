package catalog_test

import (
	"strings"
	"testing"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func rounds(pipeline *pipelinev1.Pipeline) (names []string) {
	for _, round := range tekton.Rounds(pipeline) {
		var together []string
		for _, use := range round {
			together = append(together, use.Name)
		}
		names = append(names, strings.Join(together, " "))
	}
	return names
}

func TestProvenanceIsVerifiedBesideTheOverrides(t *testing.T) {
	c := load(t)
	tasktest.Equal(t, rounds(tasktest.Must(c.SelfContained(t.Context(), catalog.Verified))), []string{
		"verify-access-to-resources", "collect-data", "apply-mapping", "cpo-override-check verify-provenance", "tag-image",
	})
	steps := tasktest.Must(c.SelfContained(t.Context(), catalog.Verified+"-single-pod")).Spec.Tasks[0].TaskSpec.Steps
	tasktest.Equal(t, []string{steps[4].Name, steps[5].Name}, []string{"verify-provenance", "tag-image"})
	args := strings.Join(steps[5].Args, " ")
	tasktest.Contains(t, args, "--provenanceVerdict=$(steps.verify-provenance.results.verdict)")
}

func TestNoVerifiedPipelineIsMadeWithATagOutsideTheGate(t *testing.T) {
	const second = `taskRef: {name: tag-image}, params: [` + readsPaths + `,
        {name: releasePath, value: a}, {name: snapshotName, value: a}]`
	for addition, why := range map[string]string{
		stanza("again", second):              "has tag-image once",
		finally + stanza("again", second):    "has tag-image once",
		stanza("verify-provenance", oneStep): "verify-provenance itself",
	} {
		t.Run(why, func(t *testing.T) {
			c := extended(t, addition)
			for _, name := range []string{catalog.Verified, catalog.Verified + "-single-pod"} {
				_, err := c.SelfContained(t.Context(), name)
				tasktest.ErrorContains(t, err, why)
			}
		})
	}
}
