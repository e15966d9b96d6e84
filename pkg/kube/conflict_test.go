package kube_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/nightshift/nightshift/pkg/kube"
)

func TestOnlyALostRaceIsTriedAgain(t *testing.T) {
	resource := schema.GroupResource{Resource: "configmaps"}
	conflict := fmt.Errorf("writing: %w", apierrors.NewConflict(resource, "a", errors.New("changed")))
	for name, c := range map[string]struct {
		answers []error
		tries   int
	}{
		"changed, then created": {[]error{conflict, apierrors.NewAlreadyExists(resource, "a"), nil}, 3},
		"always changed":        {[]error{conflict}, 10},
		"refused":               {[]error{apierrors.NewUnauthorized("no")}, 1},
		"stopped":               {[]error{context.Canceled}, 1},
		"out of time":           {[]error{conflict, context.DeadlineExceeded}, 2},
	} {
		tries := 0
		err := kube.RetryOnConflict(func() error {
			tries++
			return c.answers[min(tries, len(c.answers))-1]
		})
		if want := c.answers[len(c.answers)-1]; !errors.Is(err, want) || tries != c.tries {
			t.Errorf("%s: got %v after %d tries, want %v after %d", name, err, tries, want, c.tries)
		}
	}
}
