package account

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

// KubeconfigKey is the key of a Secret that holds one.
const KubeconfigKey = "kubeconfig"

// Read returns a Secret's kubeconfig, which is empty if it has no such key.
func Read(ctx context.Context, konflux *kube.Client, ref kube.Ref) ([]byte, error) {
	secret, err := resources.Secrets.Get(ctx, konflux, ref)
	if err != nil {
		return nil, fmt.Errorf("reading the secret %s: %w", ref, err)
	}
	return KubeconfigIn(secret), nil
}

// KubeconfigIn is empty, and never nil, if there is no Secret or it has no such key.
func KubeconfigIn(secret *corev1.Secret) []byte {
	return append([]byte{}, cmp.Or(secret, &corev1.Secret{}).Data[KubeconfigKey]...)
}

// Find returns a Secret, or nil if there is none.
func Find(ctx context.Context, konflux *kube.Client, ref kube.Ref) (*corev1.Secret, error) {
	secret, err := resources.Secrets.Get(ctx, konflux, ref)
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("reading the secret %s: %w", ref, err)
	}
	return secret, nil
}

// ErrChanged matches the error of a Write that another has come before.
var ErrChanged = errors.New("someone else has changed it meanwhile")

// Write sets some keys of a Secret, and keeps its others. old is the Secret as it was read, or nil if there was none.
// The write fails if that is no longer so.
func Write(
	ctx context.Context, konflux *kube.Client, ref kube.Ref, old *corev1.Secret, data map[string][]byte,
) (changed bool, err error) {
	holdsAll := func(secret *corev1.Secret) bool {
		return secret != nil && !slices.ContainsFunc(slices.Collect(maps.Keys(data)), func(key string) bool {
			return !bytes.Equal(secret.Data[key], data[key])
		})
	}
	wanted := corev1.Secret{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, Data: data}
	switch wanted.Name = ref.Name; {
	case holdsAll(old):
		return false, nil
	case old == nil:
		_, err = resources.Secrets.Create(ctx, konflux, ref.Namespace, &wanted)
	default:
		wanted.ResourceVersion = old.ResourceVersion
		_, err = resources.Secrets.Patch(ctx, konflux, ref, wanted)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) { // It is our own write if the reply was lost.
		var now *corev1.Secret
		if now, err = Find(ctx, konflux, ref); err == nil && !holdsAll(now) {
			err = ErrChanged
		}
	}
	if err != nil {
		return false, fmt.Errorf("writing the secret %s: %w", ref, err)
	}
	return true, nil
}

// Connect refuses a kubeconfig that would not work in a pod. It makes no request.
func Connect(kubeconfig []byte, policy network.Policy) (*kube.Client, error) {
	if len(bytes.TrimSpace(kubeconfig)) == 0 {
		return nil, errors.New("it is missing or empty")
	}
	return kube.Kubeconfig{Text: kubeconfig}.Connect(policy)
}

// Contexts returns a client for each context of a kubeconfig, and the name of the current one.
func Contexts(kubeconfig []byte, policy network.Policy) (all map[string]*kube.Client, current string, err error) {
	file, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, "", err
	}
	all, err = kube.Kubeconfig{Text: kubeconfig}.ConnectEach(policy, slices.Sorted(maps.Keys(file.Contexts)))
	return all, file.CurrentContext, err
}

// FirstExpiry is the earliest time at which the credential of any context expires, or zero if none says.
func FirstExpiry(kubeconfig []byte) (first time.Time, err error) {
	all, _, err := Contexts(kubeconfig, network.Policy{})
	for _, client := range all {
		if first.IsZero() || !client.Expires().IsZero() && client.Expires().Before(first) {
			first = client.Expires()
		}
	}
	return first, err
}
