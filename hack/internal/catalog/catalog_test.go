package catalog_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func load(t *testing.T) *catalog.Catalog {
	root, _ := checkout.Find()
	c, err := catalog.Load(t.Context(), root)
	tasktest.NoError(t, err)
	return c
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	c := load(t)
	files, err := c.Generate(t.Context())
	tasktest.NoError(t, err)
	if stale := files.Stale(c.Root.Path()); len(stale) > 0 {
		t.Errorf("run make generate: %s differ", stale)
	}
}

func TestMiswiredPipelineIsRefused(t *testing.T) {
	c := load(t)
	shipped := string(c.Pipelines["nightly-release-tag"])
	for complaint, edit := range map[string][2]string{
		"declares no such result":       {"results.snapshotName", "results.nope"},
		"not given its required param":  {"{name: releasePath,", "{name: orasOptions,"},
		"which the Task tag-image does": {"{name: force, value", "{name: forse, value"},
		"Tekton would refuse it":        {"runAfter: [verify-access-to-resources]", "runAfter: [tag-image]"},
	} {
		c.Pipelines["nightly-release-tag"] = []byte(strings.Replace(shipped, edit[0], edit[1], 1))
		_, err := c.Generate(t.Context())
		tasktest.ErrorContains(t, err, complaint)
	}
}

// The lists are those of the Tasks in Konflux's release-service-catalog, with their defaults.
func TestKonfluxsParamsAndResults(t *testing.T) {
	const (
		references = "release releasePlan releasePlanAdmission releaseServiceConfig snapshot "
		ca         = "caTrustConfigMapName=trusted-ca caTrustConfigMapKey=ca-bundle.crt "
		artifacts  = "ociStorage=empty ociArtifactExpiresAfter=1d orasOptions= trustedArtifactsDebug= dataDir=/var/workdir/release " +
			"caCertPath=/mnt/trusted-ca/ca-bundle.crt taskGitUrl= taskGitRevision= "
	)
	c := load(t)
	for name, theirs := range map[string]string{
		"verify-access": references + ca + "requireInternalServices=false",
		"collect-data": references + ca + artifacts + "subdirectory= >release >releasePlan >releasePlanAdmission >releaseServiceConfig >snapshotSpec >data " +
			">resultsDir >singleComponentMode >snapshotName >snapshotNamespace >snapshotBuildId >releasePipelineMetadata >subdirectory >sourceDataArtifact",
		"apply-mapping": ca + artifacts + "snapshotPath dataPath failOnEmptyResult=false addImplicitTimestampTag=false sourceDataArtifact= >mapped >sourceDataArtifact",
	} {
		ours := map[string]bool{}
		for _, param := range c.Interfaces[name].Params {
			ours[param.Name], ours[param.Name+"="+param.Default] = param.Required, !param.Required
		}
		for _, result := range c.Interfaces[name].Results {
			ours[">"+result.Name] = true
		}
		tasktest.Equal(t, slices.DeleteFunc(strings.Fields(theirs), func(item string) bool { return ours[item] }), []string{})
	}
}
