package catalog_test

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var workingTree = sync.OnceValue(func() *catalog.Catalog {
	root, _ := checkout.Find()
	return tasktest.Must(catalog.Load(context.Background(), root))
})

// load returns the working tree's catalog, as a copy in which a test may replace entries. The nightly's Pipeline is
// the plain one, whatever a fork has made of it.
func load(t *testing.T) *catalog.Catalog {
	t.Parallel()
	c := *workingTree()
	c.Interfaces = maps.Clone(c.Interfaces)
	c.Pipelines = maps.Clone(c.Pipelines)
	c.Pipelines[catalog.Nightly] = tasktest.Must(os.ReadFile("testdata/plain-pipeline.yaml"))
	c.Samples = maps.Clone(c.Samples)
	return &c
}

func TestGeneratedFilesAreCurrent(t *testing.T) {
	t.Parallel()
	c := workingTree()
	files, err := c.Generate(t.Context())
	tasktest.NoError(t, err)
	if stale := files.Stale(c.Root.Path()); len(stale) > 0 {
		t.Errorf("run make generate: %s differ", stale)
	}
}

func TestMiswiredPipelineIsRefused(t *testing.T) {
	c := load(t)
	shipped := string(c.Pipelines["nightly-release-tag"])
	for complaint, edit := range map[string]struct{ from, to string }{
		"declares no such result":       {"results.snapshotName", "results.nope"},
		"not given its required param":  {"{name: releasePath,", "{name: orasOptions,"},
		"which the Task tag-image does": {"{name: force, value", "{name: forse, value"},
		"Tekton would refuse it":        {"runAfter: [verify-access-to-resources]", "runAfter: [tag-image]"},
		"does not refer to a directory": {"tasks/tag-image/tag-image.yaml", "tasks/absent/absent.yaml"},
	} {
		c.Pipelines["nightly-release-tag"] = []byte(strings.Replace(shipped, edit.from, edit.to, 1))
		_, err := c.Generate(t.Context())
		tasktest.ErrorContains(t, err, complaint)
	}
}

// The lists are those of the Tasks in Konflux's release-service-catalog. A param is NAME if it is required, and
// NAME=DEFAULT if not.
func TestKonfluxsParamsAndResults(t *testing.T) {
	const (
		references = "release releasePlan releasePlanAdmission releaseServiceConfig snapshot "
		ca         = "caTrustConfigMapName=trusted-ca caTrustConfigMapKey=ca-bundle.crt "
		artifacts  = "ociStorage=empty ociArtifactExpiresAfter=1d orasOptions= trustedArtifactsDebug= " +
			"dataDir=/var/workdir/release caCertPath=/mnt/trusted-ca/ca-bundle.crt taskGitUrl= taskGitRevision= "
	)
	c := load(t)
	for name, theirs := range map[string]struct{ params, results string }{
		"verify-access": {params: references + ca + "requireInternalServices=false"},
		"collect-data": {
			params: references + ca + artifacts + "subdirectory=",
			results: "release releasePlan releasePlanAdmission releaseServiceConfig snapshotSpec data resultsDir " +
				"singleComponentMode snapshotName snapshotNamespace snapshotBuildId releasePipelineMetadata " +
				"subdirectory sourceDataArtifact",
		},
		"apply-mapping": {
			params: ca + artifacts +
				"snapshotPath dataPath failOnEmptyResult=false addImplicitTimestampTag=false sourceDataArtifact=",
			results: "mapped sourceDataArtifact",
		},
	} {
		var params, results []string
		for _, param := range c.Interfaces[name].Params {
			if param.Required {
				params = append(params, param.Name)
			} else {
				params = append(params, param.Name+"="+param.Default)
			}
		}
		for _, result := range c.Interfaces[name].Results {
			results = append(results, result.Name)
		}
		for _, param := range strings.Fields(theirs.params) {
			if !slices.Contains(params, param) {
				t.Errorf("%s lacks the param %s", name, param)
			}
		}
		for _, result := range strings.Fields(theirs.results) {
			if !slices.Contains(results, result) {
				t.Errorf("%s lacks the result %s", name, result)
			}
		}
	}
}
