package rollout

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/aymanbagabas/go-udiff"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

// A setting is one key of a ConfigMap on the hub, as it was read.
type setting struct {
	ref kube.Ref
	key string
	// stored is nil if there is no ConfigMap, and value if there is no key.
	stored *corev1.ConfigMap
	value  *string
}

func readSetting(ctx context.Context, hub *kube.Client, ref kube.Ref, key string) (setting, error) {
	s := setting{ref: ref, key: key}
	stored, err := resources.ConfigMaps.Get(ctx, hub, ref)
	if apierrors.IsNotFound(err) {
		return s, nil
	}
	if err != nil {
		return s, fmt.Errorf("reading ConfigMap %s on the hub: %w", ref, err)
	}
	if value, present := stored.Data[key]; present {
		s.value = &value
	}
	s.stored = stored
	return s, nil
}

// listOverrides returns the hub's ConfigMaps of overrides without their notes of tenants, which are most of their size.
func listOverrides(ctx context.Context, hub *kube.Client) ([]corev1.ConfigMap, error) {
	return resources.ConfigMaps.SelectNamed(ctx, hub, overridesName, func(stored *corev1.ConfigMap) bool {
		delete(stored.Annotations, tenantsAnnotation)
		stored.ManagedFields = nil
		return true
	})
}

// is reports whether the key has that value. nil stands for no key.
func (s setting) is(value *string) bool { return ptr.Equal(s.value, value) }

func describeOverride(value *string) string { return ptr.Deref(value, "no override") }

// notes are annotations to store as JSON. A nil one is removed.
type notes map[string]any

// write sets the key to value, or removes it if value is nil, and stores the notes beside it. It is one request, which
// fails if the ConfigMap has changed since it was read.
func (s setting) write(ctx context.Context, hub *kube.Client, value *string, annotations notes) (err error) {
	var patch struct {
		Metadata struct {
			ResourceVersion string             `json:"resourceVersion"`
			Annotations     map[string]*string `json:"annotations,omitempty"`
		} `json:"metadata"`
		Data map[string]*string `json:"data"`
	}
	created := metav1.ObjectMeta{Name: s.ref.Name}
	patch.Metadata.Annotations = map[string]*string{}
	for key, note := range annotations {
		patch.Metadata.Annotations[key] = nil
		if note != nil {
			text, _ := json.Marshal(note)
			patch.Metadata.Annotations[key] = new(string(text))
			metav1.SetMetaDataAnnotation(&created, key, string(text))
		}
	}
	if s.stored == nil {
		_, err = resources.ConfigMaps.Create(ctx, hub, s.ref.Namespace, &corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: created,
			Data: map[string]string{s.key: *value},
		})
	} else {
		patch.Metadata.ResourceVersion = s.stored.ResourceVersion
		patch.Data = map[string]*string{s.key: value}
		_, err = resources.ConfigMaps.Patch(ctx, hub, s.ref, patch)
	}
	if err != nil {
		return fmt.Errorf("writing ConfigMap %s on the hub: %w", s.ref, err)
	}
	return nil
}

// diff shows what writing value does to the ConfigMap's data.
func (s setting) diff(value *string) string {
	before, after := map[string]string{}, map[string]string{}
	if s.stored != nil {
		maps.Copy(before, s.stored.Data)
		maps.Copy(after, s.stored.Data)
	}
	delete(after, s.key)
	if value != nil {
		after[s.key] = *value
	}
	name := "configmap/" + s.ref.String()
	return udiff.Unified(name, name, renderData(before), renderData(after))
}

func renderData(data map[string]string) string {
	text := "data:\n"
	for _, key := range slices.Sorted(maps.Keys(data)) {
		text += fmt.Sprintf("  %s: %s\n", key, words.OneLine(data[key]))
	}
	return text
}
