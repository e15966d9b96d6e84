package cisecret

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

// ErrUnproven matches the error of a Rotate whose kubeconfig was not shown to be fit for its use.
var ErrUnproven = errors.New("the new kubeconfig failed its dry run")

// Use is what a kubeconfig will be used for, and so what must be proven of it.
type Use struct {
	Purpose Purpose
	// Streams are needed for every purpose but Hub.
	Streams []kube.Ref
	// Clusters are needed for Hub.
	Clusters []Cluster
}

// Rotation is what became of one Secret.
type Rotation struct {
	// Changed is false if the Secret held the credential already.
	Changed bool
	// StillValid has a sentence for each earlier token that has not been revoked.
	StillValid []string
}

// Rotate proves that the credential is fit for a use, and only then stores it in the Secret that ref names, which must
// exist. The Secret's other keys stay.
func (c *Credential) Rotate(ctx context.Context, konflux *kube.Client, ref kube.Ref, use Use) (Rotation, error) {
	if err := c.checkUse(use); err != nil {
		return Rotation{}, err
	}
	old, err := resources.Secrets.Get(ctx, konflux, ref)
	if err != nil {
		return Rotation{}, fmt.Errorf("reading the secret %s: %w", ref, err)
	}
	current := account.KubeconfigIn(old)
	// A stream that does not exist yet is no sign of the wrong cluster, if the cluster stays the same.
	changed, err := c.store(ctx, konflux, ref, old, use, c.isForTheClusterOf(current))
	if err != nil || !changed {
		return Rotation{}, err
	}
	return Rotation{Changed: true, StillValid: c.stillValid(ctx, current, nil)}, nil
}

// store proves the credential, and then puts it in a Secret. old is that as it was read, or nil if there was none.
func (c *Credential) store(
	ctx context.Context, konflux *kube.Client, ref kube.Ref, old *corev1.Secret, use Use, isRightCluster bool,
) (changed bool, err error) {
	if err := c.ProveFor(ctx, use); err != nil && (!isRightCluster || !errors.Is(err, account.ErrNoStream)) {
		return false, fmt.Errorf("the secret is unchanged, as %w: %w", ErrUnproven, err)
	}
	return account.Write(ctx, konflux, ref, old, map[string][]byte{account.KubeconfigKey: c.text})
}

// ProveFor shows that the credential has the rights for a use, is no administrator's, and has no right that the purpose
// must lack. An error that matches account.ErrNoStream comes only if all that is so.
func (c *Credential) ProveFor(ctx context.Context, use Use) error {
	missing := c.ProveNeeds(ctx, use)
	if missing != nil && !errors.Is(missing, account.ErrNoStream) {
		return missing
	}
	forbidden, err := c.holds(ctx, use, use.Purpose.account().Refuses)
	if len(forbidden) > 0 {
		return fmt.Errorf("it can %s %s in namespace %s, which a %s must not: give it an account of its own",
			forbidden[0].Verb, forbidden[0].Resource, forbidden[0].Namespace, use.Purpose)
	}
	return cmp.Or(err, missing)
}

// ProveNeeds is ProveFor, but allows any spare right short of an administrator's.
func (c *Credential) ProveNeeds(ctx context.Context, use Use) (err error) {
	switch use.Purpose {
	case Tagger:
		err = c.Prove(ctx, use.Streams...)
	case Hub:
		err = c.proveHub(ctx, use.Clusters)
	default:
		err = c.proveOnCI(ctx, use)
	}
	if err != nil && !errors.Is(err, account.ErrNoStream) {
		return err
	}
	return cmp.Or(c.refuseAdministrator(ctx, use), err)
}

// checkUse makes no request.
func (c *Credential) checkUse(use Use) error {
	file, err := clientcmd.Load(c.text)
	switch {
	case err != nil:
		return err
	case use.Purpose.Secret() == "":
		return fmt.Errorf("%q is not the purpose of any kubeconfig", use.Purpose)
	case use.Purpose == Hub && len(use.Clusters) == 0:
		return errors.New("there is no cluster to try the kubeconfig on")
	case use.Purpose == Hub:
		return checkUsers(file)
	case len(use.Streams) == 0:
		return errors.New("there is no destination to try the kubeconfig on")
	case len(file.AuthInfos) > 1:
		return fmt.Errorf("the kubeconfig holds the credentials of %d users, which would all be stored: "+
			"keep one with oc config view --flatten --minify", len(file.AuthInfos))
	}
	return nil
}
