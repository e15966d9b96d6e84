package compat

import (
	"context"
	"reflect"
	"regexp"
	"testing"
	"time"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// moved has the released types that are now aliases of types in other packages. apidiff takes each for another type,
// and does not compare its members. So TestMovedTypes does.
var moved = map[string]string{
	"./pkg/rollout.Image":              "/pkg/internal/operand.Image",
	"./pkg/rollout.Edit":               "/pkg/bundle.Edit",
	"./pkg/rollout.Release":            "/pkg/bundle.Release",
	"./pkg/rollout.Resubscription":     "/pkg/olm.Resubscription",
	"./pkg/rollout.ResubscriptionPlan": "/pkg/olm.Plan",
}

var changeOfType = regexp.MustCompile(`^- (\S+): changed from (.+) to (.+)\n$`)

// isOnlyAMove reports whether a line of apidiff is about a moved type, or about a signature that reads as it did, and
// differs only because it names such a type.
func isOnlyAMove(line string) bool {
	match := changeOfType.FindStringSubmatch(line)
	if match == nil {
		return false
	}
	name, before, after := match[1], match[2], match[3]
	return before == after || after == module+moved[name]
}

func TestOnlyMovesArePassedOver(t *testing.T) {
	for line, want := range map[string]bool{
		"Edit: changed from Edit to " + module + "/pkg/bundle.Edit":    true,
		"Edit: changed from Edit to " + module + "/pkg/bundle.Release": false,
		"State: changed from State to " + module + "/pkg/olm.State":    false,
		"Pin: changed from func() Image to func() Image":               true,
		"Pin: changed from func() Image to func() *Image":              false,
		"Pin: removed": false,
	} {
		tasktest.Equal(t, isOnlyAMove("- ./pkg/rollout."+line+"\n"), want)
	}
}

// has compiles only if value has the type T.
func has[T any](T) {}

// This uses each member that was released, as a released program may. A break keeps it from compiling.
//
//nolint:staticcheck // The deprecated names are what it checks.
func TestMovedTypes(t *testing.T) {
	var (
		image   rollout.Image
		release rollout.Release
		edit    rollout.Edit
		job     rollout.Resubscription
		plan    rollout.ResubscriptionPlan
	)
	has([]*string{
		&image.Repository, &image.Digest, &image.Tag, &image.Nightly,
		&release.Version, &edit.Replaced, &edit.Version, &job.StateFile, &plan.Diff,
	})
	has([]*bool{&job.PreferSavedImage, &job.Force, &plan.Resumed})
	has([]*[]string{&edit.Warnings, &plan.Steps})
	has([]*rollout.Image{&release.Operator, release.CLI, &job.Image, &plan.Image})
	has[*changelog.Point](&image.Source)
	has[**kube.Client](&job.Hub)
	has[*map[string]string](&job.Indexes)
	has[*time.Duration](&job.Timeout)
	has[*logrus.FieldLogger](&job.Log)

	has[func(rollout.Image) string](rollout.Image.String)
	has[func() []string](edit.Paths)
	has[func() string](edit.Diff)
	has[func() error](edit.Write)
	has[func(rollout.Image, *changelog.Changelog) string](edit.MergeRequest)
	has[func(rollout.Resubscription, context.Context) (*rollout.ResubscriptionPlan, error)](rollout.Resubscription.Plan)
	has[func(context.Context) error](plan.Run)

	tasktest.Equal(t, reflect.TypeOf(image).Comparable() && reflect.TypeOf(release).Comparable(), true)
}
