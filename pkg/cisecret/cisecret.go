// Package cisecret checks and replaces the Secrets from which the tasks log in to the CI cluster and to the hub.
package cisecret

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// DefaultName is the Secret that the shipped Pipelines mount.
const DefaultName = "hypershift-ci-cluster-credentials"

const key = "kubeconfig"

var secrets = kube.Resource[corev1.Secret]{Version: "v1", Resource: "secrets"}

// Read returns the Secret's kubeconfig, which is empty if it has no such key.
func Read(ctx context.Context, konflux *kube.Client, ref kube.Ref) ([]byte, error) {
	secret, err := secrets.Get(ctx, konflux, ref)
	if err != nil {
		return nil, fmt.Errorf("reading the secret %s: %w", ref, err)
	}
	return append([]byte{}, secret.Data[key]...), nil
}

// Credential is a kubeconfig that a task could use.
type Credential struct {
	// CI is the cluster of its current context.
	CI *kube.Client
	// Expires is when its token expires, or zero if the token does not say.
	Expires time.Time

	text   []byte
	policy network.Policy
}

// Parse reads a kubeconfig, and refuses one that would not work in a pod. It makes no request.
func Parse(kubeconfig []byte, policy network.Policy) (*Credential, error) {
	if len(bytes.TrimSpace(kubeconfig)) == 0 {
		return nil, errors.New("it is missing or empty")
	}
	client, err := kube.Kubeconfig{Text: kubeconfig}.Connect(policy)
	if err != nil {
		return nil, err
	}
	return &Credential{CI: client, Expires: client.Expires(), text: kubeconfig, policy: policy}, nil
}

// ErrNoStream says that a credential may tag, but on a cluster that lacks the stream: perhaps the wrong one.
var ErrNoStream = errors.New("has no imagestream")

// Prove has the CI cluster show, by a dry run, that the credential can tag each stream. If it can, but a stream does
// not exist, the error matches ErrNoStream.
func (c *Credential) Prove(ctx context.Context, streams ...kube.Ref) error {
	var missing error
	for _, stream := range streams {
		exists, err := imagestream.Probe(ctx, c.CI, stream)
		switch {
		case apierrors.IsUnauthorized(err):
			return fmt.Errorf("it has expired or was revoked: %w", err)
		case apierrors.IsForbidden(err):
			return fmt.Errorf("it needs get on imagestreams and create on imagestreamtags in namespace %s: %w",
				stream.Namespace, err)
		case err != nil:
			return err
		case !exists:
			missing = fmt.Errorf("%s %w %s", c.CI.Server(), ErrNoStream, stream)
		}
	}
	return missing
}

// isForTheClusterOf reports whether another kubeconfig names the same server.
func (c *Credential) isForTheClusterOf(kubeconfig []byte) bool {
	other, err := Parse(kubeconfig, network.Policy{})
	return err == nil && other.CI.Server() == c.CI.Server()
}

// Destinations lists the imagestreams that the admissions of a namespace map to.
func Destinations(ctx context.Context, cluster *kube.Client, namespace string) (streams []kube.Ref, err error) {
	hasDestination := func(a *konflux.Admission) bool { return len(destinationsOf(a)) > 0 }
	admissions, err := konflux.Admissions.Select(ctx, cluster, namespace, "", hasDestination)
	if err != nil {
		return nil, fmt.Errorf("listing the ReleasePlanAdmissions in %s: %w", namespace, err)
	}
	for _, admission := range admissions {
		for _, destination := range destinationsOf(&admission) {
			stream, err := imagestream.ParseRef(destination)
			if err != nil {
				return nil, fmt.Errorf("ReleasePlanAdmission %s: %w", admission.Name, err)
			}
			if !slices.Contains(streams, stream) {
				streams = append(streams, stream)
			}
		}
	}
	return streams, nil
}

func destinationsOf(admission *konflux.Admission) []string {
	all := slices.Sorted(maps.Values(admission.Destinations()))
	return slices.DeleteFunc(all, func(destination string) bool { return destination == "" })
}
