package rehearsal

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
)

// CheckParams refuses a param that the Pipeline does not have.
func CheckParams(pipeline *v1.Pipeline, params map[string]string) error {
	declared := pipeline.Spec.Params.GetNames()
	for _, name := range slices.Sorted(maps.Keys(params)) {
		if !slices.Contains(declared, name) {
			return fmt.Errorf("the Pipeline has no param %q; it has %s", name, strings.Join(declared, ", "))
		}
	}
	return nil
}

func (r Rehearsal) variables() (tekton.Variables, error) {
	if err := CheckParams(r.Pipeline, r.Params); err != nil {
		return nil, err
	}
	given := r.References.Params()
	maps.Copy(given, r.Params)
	namespace, _, _ := strings.Cut(r.References.Admission, "/")
	variables := tekton.Variables{
		"context.pipelineTask.retries":  "0",
		"context.pipeline.name":         r.Pipeline.Name,
		"context.pipelineRun.name":      runName,
		"context.pipelineRun.namespace": namespace,
		"context.pipelineRun.uid":       "00000000-0000-4000-8000-000000000000",
	}
	return variables, bindParams(variables, r.Pipeline.Spec.Params, given)
}

func bindParams(variables tekton.Variables, declared v1.ParamSpecs, given map[string]string) error {
	for _, param := range declared {
		value, ok := given[param.Name]
		if !ok {
			if param.Default == nil {
				return fmt.Errorf("the param %s has no default, and release-service would not pass it: give it with -p",
					param.Name)
			}
			value = param.Default.StringVal
		}
		variables.Add("params", param.Name, value)
	}
	return nil
}

func (r Rehearsal) taskParams(
	use v1.PipelineTask, task *v1.Task, variables tekton.Variables,
) (tekton.Variables, error) {
	given := map[string]string{}
	for _, param := range task.Spec.Params {
		if param.Default != nil {
			given[param.Name] = param.Default.StringVal
		}
	}
	for _, param := range use.Params {
		given[param.Name] = variables.Apply(param.Value.StringVal)
	}
	// Someone is waiting for a rehearsal, so an outage ends it soon.
	_, notATime := time.ParseDuration(given["patience"])
	if _, chosen := r.Params["patience"]; !chosen && notATime == nil {
		given["patience"] = "0s"
	}
	// Whatever store the Pipeline names, artifacts go to the sandbox.
	if store := given["ociStorage"]; store != "" && store != "empty" {
		given["ociStorage"] = r.Sandbox.Registry.Host + "/trusted-artifacts"
	}
	bound := tekton.Variables{}
	return bound, bindParams(bound, task.Spec.Params, given)
}
