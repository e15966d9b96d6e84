package cisecret

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/nightshift/nightshift/pkg/internal/account"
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

// Rotate proves that the credential is fit for a use, and only then stores it in the Secret that ref names. The
// Secret's other keys stay. changed is false if the Secret held the credential already.
func (c *Credential) Rotate(
	ctx context.Context, konflux *kube.Client, ref kube.Ref, use Use,
) (changed bool, err error) {
	if err := c.checkUse(use); err != nil {
		return false, err
	}
	current, err := account.Read(ctx, konflux, ref)
	if err != nil {
		return false, err
	}
	switch use.Purpose {
	case Tagger:
		err = c.Prove(ctx, use.Streams...)
	case Hub:
		err = c.proveHub(ctx, use.Clusters)
	default:
		err = c.proveOnCI(ctx, use)
	}
	// A stream that does not exist yet is no sign of the wrong cluster, if the cluster stays the same.
	if errors.Is(err, account.ErrNoStream) && c.isForTheClusterOf(current) {
		err = nil
	}
	if err != nil {
		return false, fmt.Errorf("the secret is unchanged, as %w: %w", ErrUnproven, err)
	}
	if bytes.Equal(current, c.text) {
		return false, nil
	}
	err = account.Write(ctx, konflux, ref, c.text)
	return err == nil, err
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
