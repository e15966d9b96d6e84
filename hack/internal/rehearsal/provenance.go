package rehearsal

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// Verifies reports whether a Pipeline has the task verify-provenance.
func Verifies(pipeline *v1.Pipeline) bool {
	return slices.ContainsFunc(tekton.AllTasks(pipeline), func(use v1.PipelineTask) bool {
		return tekton.TaskName(use) == "verify-provenance"
	})
}

// StageSample fills the sandbox with the built-in sample. Its admission asks for provenance if the Pipeline checks it.
func StageSample(s *sandbox.Sandbox, pipeline *v1.Pipeline) (konflux.References, error) {
	sample, err := s.AddSample()
	if err != nil {
		return konflux.References{}, err
	}
	s.SignSample(sample)
	if Verifies(pipeline) {
		s.Konflux.Patch("ReleasePlanAdmission",
			`{"spec": {"data": {"nightshift": {"verify-provenance": `+sample.ProvenanceSettings()+`}}}}`)
	}
	GrantAccess(s)
	return sample.References, nil
}

// StagePolicy copies an admission's policy into the sandbox, and the public key that it names. What is not there, or is
// not needed because the admission has its own keys, is left for verify-provenance to judge.
func StagePolicy(ctx context.Context, s *sandbox.Sandbox, from *kube.Client, admission *konflux.Admission) error {
	if gjson.GetBytes(admission.Spec.Data, "nightshift.verify-provenance.publicKeys.0").Exists() {
		return nil
	}
	// One that is about to be applied is in the sandbox already.
	staged := s.Konflux.Client(sandbox.AdminToken, network.Policy{})
	policy, err := readIfThere(ctx, staged, raw(konflux.Policies), admission.PolicyRef())
	if policy == nil && err == nil {
		policy, err = readIfThere(ctx, from, raw(konflux.Policies), admission.PolicyRef())
	}
	if policy == nil {
		return err
	}
	s.Konflux.Put(policy)

	var spec konflux.PolicySpec
	spec.PublicKey, _, _ = unstructured.NestedString(policy.Object, "spec", "publicKey")
	name, inSecret := spec.KeySecret()
	if !inSecret {
		return nil
	}
	secret, err := readIfThere(ctx, from, raw{Version: "v1", Resource: "secrets"}, name)
	if secret == nil {
		return err
	}
	// Nothing else that the Secret may hold is copied.
	key, _, _ := unstructured.NestedString(secret.Object, "data", konflux.PublicKeyFile)
	if typed, found, _ := unstructured.NestedString(secret.Object, "stringData", konflux.PublicKeyFile); found {
		key = base64.StdEncoding.EncodeToString([]byte(typed))
	}
	s.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %q, name: %q}, data: {%s: %q}}`,
		secret.GetNamespace(), secret.GetName(), konflux.PublicKeyFile, key))
	return nil
}

func readIfThere(ctx context.Context, from *kube.Client, kind raw, name string) (*unstructured.Unstructured, error) {
	if name == "" {
		return nil, nil
	}
	ref, err := kube.ParseRef(name)
	if err != nil {
		return nil, fmt.Errorf("finding the key that signs builds: %w", err)
	}
	object, err := kind.Get(ctx, from, ref)
	if apierrors.IsNotFound(err) || apierrors.IsBadRequest(err) { // the latter for a kind that was not saved
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading %s, for the key that signs builds: %w", ref, err)
	}
	return object, nil
}
