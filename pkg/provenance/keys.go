package provenance

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
)

func (g Gate) keys(ctx context.Context) (cosign.Keys, error) {
	texts := g.Settings.PublicKeys
	if len(texts) == 0 {
		text, err := g.keyOfPolicy(ctx)
		if err != nil {
			return nil, fmt.Errorf("finding the key that signs builds: %w; or give it in publicKeys", err)
		}
		texts = []string{text}
	}
	return cosign.ParseKeys(texts)
}

func (g Gate) keyOfPolicy(ctx context.Context) (string, error) {
	spec, err := g.readPolicy(ctx)
	if err != nil {
		return "", err
	}
	if ref, inSecret := spec.KeySecret(); inSecret {
		secret, err := read(ctx, g, resources.Secrets, ref)
		if err != nil {
			return "", fmt.Errorf("reading the Secret %s, which the policy names: %w", ref, err)
		}
		if key := secret.Data[konflux.PublicKeyFile]; len(key) > 0 {
			return string(key), nil
		}
		return "", fmt.Errorf("the Secret %s has no %s: add it", ref, konflux.PublicKeyFile)
	}
	switch {
	case strings.TrimSpace(spec.PublicKey) == "":
		return "", errors.New("the policy has no publicKey, and keyless signatures cannot be checked: add one")
	case !strings.Contains(spec.PublicKey, "-----BEGIN"):
		return "", errors.New("the policy's publicKey is neither PEM nor k8s://NAMESPACE/SECRET: make it one of those")
	}
	return spec.PublicKey, nil
}

func (g Gate) readPolicy(ctx context.Context) (spec konflux.PolicySpec, err error) {
	text := strings.TrimSpace(g.Policy)
	if text == "" {
		return spec, errors.New("there is no policy: name one in the admission")
	}
	if strings.HasPrefix(text, "{") {
		if err := document.Decode([]byte(text), &spec); err != nil {
			return spec, fmt.Errorf("reading the policy: %w", err)
		}
		return spec, nil
	}
	policy, err := read(ctx, g, konflux.Policies, text)
	if err != nil {
		return spec, fmt.Errorf("reading the EnterpriseContractPolicy %s: %w", text, err)
	}
	return policy.Spec, nil
}

// read gets the object namespace/name from the Konflux cluster.
func read[T any](ctx context.Context, g Gate, resource kube.Resource[T], object string) (*T, error) {
	ref, err := kube.ParseRef(object)
	if err != nil {
		return nil, err
	}
	if err := (jobspec.Required{"Konflux": g.Konflux != nil}).Check("provenance.Gate"); err != nil {
		return nil, err
	}
	cluster, err := g.Konflux()
	if err != nil {
		return nil, err
	}
	return resource.Get(ctx, cluster, ref)
}
