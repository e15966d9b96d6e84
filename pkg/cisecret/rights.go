package cisecret

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/kube"
)

// proveOnCI asks the CI cluster about each right. As in Prove, an error that matches account.ErrNoStream comes last.
func (c *Credential) proveOnCI(ctx context.Context, use Use) error {
	var missing error
	for _, ref := range use.Streams {
		for _, r := range use.Purpose.account().Needs {
			if err := require(ctx, c.CI, onStream(r, ref)); err != nil {
				return err
			}
		}
		stream, err := imagestream.Get(ctx, c.CI, ref)
		if err != nil {
			return err
		}
		if !stream.Exists {
			missing = fmt.Errorf("%s %w %s", c.CI.Server(), account.ErrNoStream, ref)
		}
	}
	return missing
}

// onStream names the stream where RBAC can, since a role may be limited to it.
func onStream(r account.Right, ref kube.Ref) []kube.Permission {
	if r.Resource.Resource == "imagestreams" {
		r.Name = ref.Name
	}
	return r.In(ref.Namespace)
}

func require(ctx context.Context, cluster *kube.Client, permissions []kube.Permission) error {
	lacked, err := findAnswer(ctx, cluster, permissions, false)
	if lacked == nil {
		return err
	}
	if lacked.Name != "" {
		return fmt.Errorf("it needs the rule %s, for %s", lacked.Rule(), lacked.Name)
	}
	return fmt.Errorf("it needs the rule %s", lacked.Rule())
}

// findAnswer returns the first permission for which the cluster gives that answer, or nil.
func findAnswer(
	ctx context.Context, cluster *kube.Client, permissions []kube.Permission, allowed bool,
) (*kube.Permission, error) {
	for _, p := range permissions {
		answer, err := cluster.Can(ctx, p)
		switch {
		case apierrors.IsUnauthorized(err):
			return nil, fmt.Errorf("it has expired or was revoked: %w", err)
		case err != nil:
			return nil, fmt.Errorf("asking %s whether it may %s %s: %w", cluster.Server(), p.Verb, p.Resource, err)
		case answer == allowed:
			return &p, nil
		}
	}
	return nil, nil
}
