package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

const (
	verifier    = "verify-provenance"
	policyParam = "enterpriseContractPolicy"
)

// withProvenance returns the Pipeline with verify-provenance before tag-image. The task is given the documents that
// tag-image is given, so it checks exactly what would be tagged, and starts as soon as those are there.
func (c *Catalog) withProvenance(source *pipelinev1.Pipeline) (*pipelinev1.Pipeline, error) {
	isTagger := func(use pipelinev1.PipelineTask) bool { return tekton.TaskName(use) == "tag-image" }
	isVerifier := func(use pipelinev1.PipelineTask) bool {
		return use.Name == verifier || tekton.TaskName(use) == verifier
	}
	at := slices.IndexFunc(source.Spec.Tasks, isTagger)
	switch {
	case slices.ContainsFunc(tekton.AllTasks(source), isVerifier):
		return nil, fmt.Errorf("pipelines/%s has the task %s itself", Nightly, verifier)
	case at < 0 || slices.ContainsFunc(slices.Concat(source.Spec.Tasks[at+1:], source.Spec.Finally), isTagger):
		return nil, errors.New("it takes a Pipeline that has tag-image once, and not in finally")
	}

	pipeline := source.DeepCopy()
	pipeline.Name += "-verified"
	if name := pipeline.Annotations["tekton.dev/displayName"]; name != "" {
		pipeline.Annotations["tekton.dev/displayName"] = name + ", verified"
	}
	pipeline.Spec.Description += "\n\nOnly an image that Konflux built from an allowed ref is tagged."
	if !slices.Contains(pipeline.Spec.Params.GetNames(), policyParam) {
		pipeline.Spec.Params = append(pipeline.Spec.Params, pipelinev1.ParamSpec{
			Name: policyParam, Type: pipelinev1.ParamTypeString, Default: pipelinev1.NewStructuredValues(""),
			Description: "The spec of the admission's policy, which release-service passes. If empty, the policy is read.",
		})
	}
	tagger := &pipeline.Spec.Tasks[at]
	check := c.verifierFor(*tagger)
	tagger.Params = append(tagger.Params, tekton.Param("provenanceVerdict", "$(tasks."+verifier+".results.verdict)"))
	pipeline.Spec.Tasks = slices.Insert(pipeline.Spec.Tasks, at, check)
	return pipeline, nil
}

// verifierFor returns the stanza of verify-provenance, made from that of tag-image.
func (c *Catalog) verifierFor(tagger pipelinev1.PipelineTask) pipelinev1.PipelineTask {
	check := pipelinev1.PipelineTask{
		Name:    verifier,
		TaskRef: tekton.MapText(tagger.TaskRef, strings.NewReplacer("tag-image", verifier).Replace),
	}
	declared := c.task(verifier).Spec.Params.GetNames()
	for _, param := range tagger.Params {
		if slices.Contains(declared, param.Name) && param.Name != "pipelineTask" {
			check.Params = append(check.Params, param)
		}
	}
	check.Params = append(check.Params, tekton.Param(policyParam, "$(params."+policyParam+")"))
	return check
}
