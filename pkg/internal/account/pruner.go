package account

import (
	"context"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
)

// PrunerRecord is the ConfigMap in which the pruner notes when its credential expires. The other tasks note that on a
// Release, and the pruner has none.
const PrunerRecord = "prune-nightlies"

// RecordPrunerExpiry notes the expiry of the credential in a Secret. With zero it notes that there is none.
func RecordPrunerExpiry(ctx context.Context, konflux *kube.Client, secret kube.Ref, expires time.Time) error {
	ref := kube.Ref{Namespace: secret.Namespace, Name: PrunerRecord}
	wanted := corev1.ConfigMap{Data: map[string]string{"secret": secret.Name, "expires": ""}}
	if !expires.IsZero() {
		wanted.Data["expires"] = expires.UTC().Format(time.RFC3339)
	}
	old, err := resources.ConfigMaps.Get(ctx, konflux, ref)
	switch {
	case apierrors.IsNotFound(err) && expires.IsZero():
		return nil
	case apierrors.IsNotFound(err):
		wanted.APIVersion, wanted.Kind, wanted.Name = "v1", "ConfigMap", ref.Name
		if _, err = resources.ConfigMaps.Create(ctx, konflux, ref.Namespace, &wanted); apierrors.IsAlreadyExists(err) {
			return nil // The reply was lost.
		}
	case err == nil && !maps.Equal(old.Data, wanted.Data):
		_, err = resources.ConfigMaps.Patch(ctx, konflux, ref, wanted)
	}
	return err
}

// PrunerExpiry returns what the pruner has noted. The time is zero if it has noted none, or that cannot be read.
func PrunerExpiry(ctx context.Context, konflux *kube.Client, namespace string) (secret kube.Ref, expires time.Time) {
	record, err := resources.ConfigMaps.Get(ctx, konflux, kube.Ref{Namespace: namespace, Name: PrunerRecord})
	if err != nil {
		return secret, expires
	}
	expires, _ = time.Parse(time.RFC3339, record.Data["expires"])
	return kube.Ref{Namespace: namespace, Name: record.Data["secret"]}, expires
}
