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

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

const (
	overridesName    = "hypershift-override-images"
	recordAnnotation = "nightshift.hypershift.openshift.io/rollout"
	recordFormat     = 1
	maxBackedOut     = 100
)

var configMaps = kube.Resource[corev1.ConfigMap]{Version: "v1", Resource: "configmaps"}

// A record is what undo needs to know of the last rollout. Later releases must go on reading it.
type record struct {
	Format  int    `json:"format"`
	Image   string `json:"image"`
	Nightly string `json:"nightly,omitempty"`
	// Previous is nil if the key was absent.
	Previous *string `json:"previous"`
	// PreviousNightly is the last one that was rolled out before, and not undone.
	PreviousNightly string `json:"previousNightly,omitempty"`
	// Verified is set once the cluster has been seen to run Image.
	Verified bool `json:"verified,omitempty"`
	// AddedFlag is set if the rollout turned CPO overrides on, and MadeFlags if that took a new ConfigMap.
	AddedFlag bool `json:"addedFlag,omitempty"`
	MadeFlags bool `json:"madeFlags,omitempty"`
	Undone    bool `json:"undone,omitempty"`
	// BackedOut are the digests that have been undone, oldest first.
	BackedOut []string `json:"backedOut,omitempty"`
}

// currentNightly is the last nightly that the cluster was given and that was not undone, or "".
func (r record) currentNightly() string {
	if r.Undone || r.Nightly == "" {
		return r.PreviousNightly
	}
	return r.Nightly
}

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
	stored, err := configMaps.Get(ctx, hub, ref)
	if apierrors.IsNotFound(err) {
		return s, nil
	} else if err != nil {
		return s, fmt.Errorf("reading ConfigMap %s on the hub: %w", ref, err)
	}
	if value, present := stored.Data[key]; present {
		s.value = &value
	}
	s.stored = stored
	return s, nil
}

func (s setting) is(value *string) bool { return ptr.Equal(s.value, value) }

func describe(value *string) string { return ptr.Deref(value, "no override") }

// record is the zero value if no rollout has been recorded.
func (s setting) record() (r record, err error) {
	if s.stored == nil || s.stored.Annotations[recordAnnotation] == "" {
		return r, nil
	}
	err = json.Unmarshal([]byte(s.stored.Annotations[recordAnnotation]), &r)
	switch {
	case r.Format > recordFormat:
		return r, fmt.Errorf("the record on ConfigMap %s is from a later nightshift, in format %d: use that one",
			s.ref, r.Format)
	case err != nil || r.Format < 1 || r.Image == "":
		return r, fmt.Errorf("the annotation %s of ConfigMap %s is not a rollout's record: restore or remove it",
			recordAnnotation, s.ref)
	}
	return r, nil
}

// write changes the key, and the record unless that is nil, in one request that fails if anything has changed since
// they were read.
func (s setting) write(ctx context.Context, hub *kube.Client, value *string, r *record) (err error) {
	var patch struct {
		Metadata metav1.ObjectMeta  `json:"metadata"`
		Data     map[string]*string `json:"data"`
	}
	if r != nil {
		text, _ := json.Marshal(r)
		patch.Metadata.Annotations = map[string]string{recordAnnotation: string(text)}
	}
	if s.stored == nil {
		patch.Metadata.Name = s.ref.Name
		_, err = configMaps.Create(ctx, hub, s.ref.Namespace, &corev1.ConfigMap{
			TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: patch.Metadata,
			Data: map[string]string{s.key: *value},
		})
	} else {
		patch.Metadata.ResourceVersion = s.stored.ResourceVersion
		patch.Data = map[string]*string{s.key: value}
		_, err = configMaps.Patch(ctx, hub, s.ref, patch)
	}
	if err != nil {
		return fmt.Errorf("writing ConfigMap %s on the hub: %w", s.ref, err)
	}
	return nil
}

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
	render := func(data map[string]string) string {
		text := "data:\n"
		for _, key := range slices.Sorted(maps.Keys(data)) {
			text += fmt.Sprintf("  %s: %s\n", key, words.OneLine(data[key]))
		}
		return text
	}
	return udiff.Unified("configmap/"+s.ref.String(), "configmap/"+s.ref.String(), render(before), render(after))
}

// retryOnConflict repeats a read and a guarded write if someone else writes between them.
func retryOnConflict(readAndWrite func() error) (err error) {
	for range 5 {
		err = readAndWrite()
		if !apierrors.IsConflict(err) && !apierrors.IsAlreadyExists(err) {
			break
		}
	}
	return err
}
