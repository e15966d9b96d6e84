package notify

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"time"

	"github.com/sirupsen/logrus"
	"github.com/tidwall/gjson"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/resources"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
)

const (
	stateKey    = "state.json"
	stateFormat = 1
	// writeAnnotation is new at each write, so that a run knows its own write if the answer is lost.
	writeAnnotation = "nightshift.hypershift.openshift.io/write"
)

// state is what has been told, or is about to be. Later releases must go on reading it.
type state struct {
	Format int    `json:"format"`
	Stream string `json:"stream"`
	// Broken has when each link was first seen broken, by its key.
	Broken map[string]time.Time `json:"broken,omitempty"`
	// Split is set once Broken has told the links of several streams apart.
	Split bool `json:"split,omitempty"`
	// UncheckedSince is when some check first could not run.
	UncheckedSince time.Time `json:"obscured,omitzero"`
	// Alarmed is when people were last told of all that is broken.
	Alarmed  time.Time `json:"alarmed,omitzero"`
	Warnings []string  `json:"warnings,omitempty"`
	// Held has a hash of the override that holds each cluster, by ReleasePlan and cluster.
	Held map[string]map[string]string `json:"held,omitempty"`
	// Rejected is nil until the stream's verdicts have been seen once.
	Rejected []string `json:"rejected"`
	// Others has the same as Rejected for each other destination of the admission.
	Others map[string][]string `json:"others,omitempty"`
	Outbox []message           `json:"outbox,omitempty"`
}

// A store is the ConfigMap. It writes only over the version that it has read, so of two runs only one decides.
type store struct {
	cluster *kube.Client
	ref     kube.Ref
	log     logrus.FieldLogger

	version, text string
}

func (s *store) load(ctx context.Context, stream string) (*state, error) {
	fresh := &state{Format: stateFormat, Stream: stream}
	found, err := resources.ConfigMaps.Get(ctx, s.cluster, s.ref)
	if apierrors.IsNotFound(err) {
		return fresh, nil
	}
	if err != nil {
		return nil, fmt.Errorf("reading the ConfigMap %s: %w", s.ref, err)
	}
	s.version, s.text = found.ResourceVersion, found.Data[stateKey]
	if format := gjson.Get(s.text, "format").Int(); format > stateFormat {
		return nil, fmt.Errorf("the ConfigMap %s has format %d, which a newer watch-stream wrote: use that, or delete it",
			s.ref, format)
	}
	stored := new(state)
	switch err := json.Unmarshal([]byte(s.text), stored); {
	case s.text == "":
		return fresh, nil
	case err != nil || stored.Format != stateFormat:
		// Start again: a repeated alert is better than a missed one.
		s.log.Warnf("the ConfigMap %s cannot be read, so all that is broken is told again", s.ref)
		return fresh, nil //nolint:nilerr // The damage has been logged.
	case stored.Stream != stream:
		return nil, fmt.Errorf("the ConfigMap %s is for the imagestream %s: name another for %s, or delete it",
			s.ref, stored.Stream, stream)
	}
	return stored, nil
}

func (s *store) save(ctx context.Context, told *state) error {
	encoded, err := json.Marshal(told)
	if err != nil || string(encoded) == s.text {
		return err
	}
	write := rand.Text()
	object := &corev1.ConfigMap{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"},
		ObjectMeta: metav1.ObjectMeta{
			Namespace: s.ref.Namespace, Name: s.ref.Name, ResourceVersion: s.version,
			Annotations: map[string]string{writeAnnotation: write},
		},
		Data: map[string]string{stateKey: string(encoded)},
	}
	if s.version == "" {
		object, err = resources.ConfigMaps.Create(ctx, s.cluster, s.ref.Namespace, object)
	} else {
		object, err = resources.ConfigMaps.Patch(ctx, s.cluster, s.ref, object)
	}
	if apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) {
		// Either another run has written, or this one has and the request was repeated.
		object, err = resources.ConfigMaps.Get(ctx, s.cluster, s.ref)
		if err == nil && object.Annotations[writeAnnotation] != write {
			return network.Unavailable(fmt.Errorf("the ConfigMap %s has changed since it was read", s.ref))
		}
	}
	if err != nil {
		return fmt.Errorf("writing the ConfigMap %s: %w", s.ref, err)
	}
	s.version, s.text = object.ResourceVersion, string(encoded)
	return nil
}
