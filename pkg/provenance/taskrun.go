package provenance

import (
	"cmp"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kjson "sigs.k8s.io/json"
)

// A taskRun is the content of a dependency in SLSA v1.
type taskRun struct {
	metav1.ObjectMeta `json:"metadata"`
	Status            struct {
		Conditions []metav1.Condition `json:"conditions"`
		Results    []struct {
			Name string `json:"name"`
			// Value is text, a list or an object.
			Value any `json:"value"`
		} `json:"results"`
	} `json:"status"`
}

// readTaskRun returns an empty one if the content is missing or cannot be read.
func readTaskRun(content []byte) (run taskRun) {
	if kjson.UnmarshalCaseSensitivePreserveInts(content, &run) != nil {
		return taskRun{}
	}
	return run
}

// buildTask leaves the status empty if the TaskRun has not ended.
func (r taskRun) buildTask() buildTask {
	task := buildTask{Name: cmp.Or(r.Labels["tekton.dev/pipelineTask"], r.Name)}
	if meta.IsStatusConditionTrue(r.Status.Conditions, succeeded) {
		task.Status = succeeded
	} else if meta.IsStatusConditionFalse(r.Status.Conditions, succeeded) {
		task.Status = "Failed"
	}
	return task
}

// sources returns the commit that the TaskRun says it has cloned, if any.
func (r taskRun) sources() []artifact {
	var source artifact
	for _, result := range r.Status.Results {
		switch result.Name {
		case "CHAINS-GIT_URL":
			source.URI, _ = result.Value.(string)
		case "CHAINS-GIT_COMMIT":
			source.Digest.SHA1, _ = result.Value.(string)
		}
	}
	if source.URI == "" {
		return nil
	}
	return []artifact{source}
}
