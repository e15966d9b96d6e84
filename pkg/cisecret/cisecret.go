// Package cisecret makes, checks and replaces the Secrets with which the tasks log in to the CI cluster and the hub.
package cisecret

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// DefaultName is the Secret that the shipped Pipelines mount.
const DefaultName = account.TaggerSecret

// ShortLived is the time left at which a token is worth a warning.
const ShortLived = 14 * 24 * time.Hour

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
	client, err := account.Connect(kubeconfig, policy)
	if err != nil {
		return nil, err
	}
	return &Credential{CI: client, Expires: client.Expires(), text: kubeconfig, policy: policy}, nil
}

// Prove shows by a dry run on the CI cluster that the credential can tag each stream, and that each exists.
func (c *Credential) Prove(ctx context.Context, streams ...kube.Ref) error {
	return account.ProveTagger(ctx, c.CI, streams...)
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
