package setup

import (
	"fmt"
	"path"
	"strings"

	"github.com/nightshift/nightshift/pkg/konflux"
)

// The directories of pipelines/, without the ending of those that run in one pod.
const (
	plainPipeline    = "nightly-release-tag"
	verifiedPipeline = plainPipeline + "-verified"
	rolloutPipeline  = "nightly-rollout"
	inOnePod         = "-single-pod"
)

// unpublished ends a reference that stands in for a catalog's. It is under a domain that nobody can claim.
const unpublished = ":unpublished"

// PipelineRef is an admission's pipelineRef.
type PipelineRef struct {
	Resolver   string  `json:"resolver"`
	Params     []Param `json:"params"`
	OCIStorage string  `json:"ociStorage,omitempty"`
}

// Param is a param of Tekton's that is text.
type Param struct {
	Name  string `json:"name"`
	Value string `json:"value"`
}

func nightlyPipeline(verified bool) string {
	if verified {
		return verifiedPipeline
	}
	return plainPipeline
}

// Verifies reports whether the admission refers to a verified Pipeline.
func (c *Config) Verifies() bool { return c.Pipeline.isVerified() }

// NightlyRef refers to the nightly's Pipeline, verified or plain, in the way that the file chooses.
func (r Renderer) NightlyRef(verified bool) (PipelineRef, error) {
	return r.pipelineRef(nightlyPipeline(verified))
}

func (r Renderer) pipelineRef(name string) (PipelineRef, error) {
	chosen := r.Config.Pipeline
	if !chosen.hasFivePods() {
		name += inOnePod
	}
	if git := chosen.Git; git != nil {
		params := []Param{{"url", git.URL}, {"revision", git.Revision}, {"pathInRepo", pathOf(name)}}
		return PipelineRef{"git", params, chosen.OCIStorage}, nil
	}
	bundle := "example.com/nightshift" + unpublished
	if r.Catalog != nil {
		bundle = r.Catalog.Bundles[name]
	}
	if bundle == "" {
		return PipelineRef{}, r.Config.problem("catalog", "it has no Pipeline %s: choose another under pipeline", name)
	}
	params := []Param{{"bundle", bundle}, {"name", name}, {"kind", "pipeline"}}
	return PipelineRef{"bundles", params, chosen.OCIStorage}, nil
}

func pathOf(pipeline string) string { return fmt.Sprintf("pipelines/%s/%[1]s.yaml", pipeline) }

// PipelineOf returns the directory of the nightshift Pipeline that an admission refers to, or "" for any other, such
// as the bash pipeline.
func PipelineOf(admission *konflux.Admission) string {
	ref := admission.Spec.Pipeline.PipelineRef
	name := strings.TrimPrefix(ref.Param("name"), "hypershift-")
	if ref.Resolver == "git" {
		if name = path.Base(path.Dir(ref.Param("pathInRepo"))); ref.Param("pathInRepo") != pathOf(name) {
			return ""
		}
	}
	switch strings.TrimSuffix(name, inOnePod) {
	case plainPipeline, verifiedPipeline, rolloutPipeline:
		if ref.Resolver == "git" || ref.Resolver == "bundles" {
			return name
		}
	}
	return ""
}
