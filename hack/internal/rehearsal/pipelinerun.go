package rehearsal

import (
	"cmp"
	"context"
	"maps"
	"slices"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

// ManualRun returns the PipelineRun that tries a release on the real cluster, with dryRun on unless params say
// otherwise. The Pipeline is written into it, since a tenant may not store one.
func ManualRun(
	ctx context.Context, cluster *kube.Client, pipeline *v1.Pipeline, refs konflux.References, params map[string]string,
) (*v1.PipelineRun, error) {
	ref, err := kube.ParseRef(refs.Admission)
	if err != nil {
		return nil, err
	}
	admission, err := konflux.Admissions.Get(ctx, cluster, ref)
	if err != nil {
		return nil, err
	}
	all := refs.Params()
	all["dryRun"] = "true"
	if store := admission.Spec.Pipeline.PipelineRef.OCIStorage; store != "" {
		all["ociStorage"] = store
	}
	maps.Copy(all, params)
	account := cmp.Or(admission.Spec.Pipeline.ServiceAccountName, "release-service-account")
	run := &v1.PipelineRun{
		TypeMeta:   tekton.Kind("PipelineRun"),
		ObjectMeta: metav1.ObjectMeta{GenerateName: "test-" + pipeline.Name + "-", Namespace: admission.Namespace},
		Spec: v1.PipelineRunSpec{
			PipelineSpec:    &pipeline.Spec,
			TaskRunTemplate: v1.PipelineTaskRunTemplate{ServiceAccountName: account},
		},
	}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		run.Spec.Params = append(run.Spec.Params, tekton.Param(name, all[name]))
	}
	return run, nil
}
