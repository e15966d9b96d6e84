package account

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

const key = "kubeconfig"

// Read returns a Secret's kubeconfig, which is empty if it has no such key.
func Read(ctx context.Context, konflux *kube.Client, ref kube.Ref) ([]byte, error) {
	secret, err := resources.Secrets.Get(ctx, konflux, ref)
	if err != nil {
		return nil, fmt.Errorf("reading the secret %s: %w", ref, err)
	}
	return append([]byte{}, secret.Data[key]...), nil
}

// Write replaces a Secret's kubeconfig, and keeps its other keys.
func Write(ctx context.Context, konflux *kube.Client, ref kube.Ref, kubeconfig []byte) error {
	patch := map[string]map[string][]byte{"data": {key: kubeconfig}}
	if _, err := resources.Secrets.Patch(ctx, konflux, ref, patch); err != nil {
		return fmt.Errorf("writing the secret %s: %w", ref, err)
	}
	return nil
}

// Connect refuses a kubeconfig that would not work in a pod. It makes no request.
func Connect(kubeconfig []byte, policy network.Policy) (*kube.Client, error) {
	if len(bytes.TrimSpace(kubeconfig)) == 0 {
		return nil, errors.New("it is missing or empty")
	}
	return kube.Kubeconfig{Text: kubeconfig}.Connect(policy)
}
