package rollout_test

import (
	"net/http"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestUndoTakesBackOnlyTheFlagThatWasAdded(t *testing.T) {
	for name, c := range map[string]struct{ before, added, meanwhile, after string }{
		"no ConfigMap": {
			added: `[{"installFlagsToAdd": "--enable-cpo-overrides"}]`, after: `[]`,
		},
		"an empty ConfigMap": {
			before: `{}`, added: `[{"installFlagsToAdd": "--enable-cpo-overrides"}]`, after: `[{}]`,
		},
		"other flags": {
			before: `{installFlagsToAdd: --a b}`,
			added:  `[{"installFlagsToAdd": "--a b --enable-cpo-overrides"}]`,
			after:  `[{"installFlagsToAdd": "--a b"}]`,
		},
		"the flag was there": {
			before: `{installFlagsToAdd: --enable-cpo-overrides}`,
			added:  `[{"installFlagsToAdd": "--enable-cpo-overrides"}]`,
			after:  `[{"installFlagsToAdd": "--enable-cpo-overrides"}]`,
		},
		"the flag was there with a value": {
			before: `{installFlagsToAdd: --enable-cpo-overrides=true}`,
			added:  `[{"installFlagsToAdd": "--enable-cpo-overrides=true"}]`,
			after:  `[{"installFlagsToAdd": "--enable-cpo-overrides=true"}]`,
		},
		"flags added since": {
			added:     `[{"installFlagsToAdd": "--enable-cpo-overrides"}]`,
			meanwhile: `{installFlagsToAdd: --a --enable-cpo-overrides --enable-cpo-overrides-too}`,
			after:     `[{"installFlagsToAdd": "--a --enable-cpo-overrides-too"}]`,
		},
		"a key added since": {
			added:     `[{"installFlagsToAdd": "--enable-cpo-overrides"}]`,
			meanwhile: `{installFlagsToAdd: --enable-cpo-overrides, installFlagsToRemove: --a}`,
			after:     `[{"installFlagsToRemove": "--a"}]`,
		},
		"the key removed since": {
			added: `[{"installFlagsToAdd": "--enable-cpo-overrides"}]`, meanwhile: `{}`, after: `[{}]`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.Hosting = nil
			f.EnableCPOOverrides = true
			if c.before != "" {
				f.set(flagsMap, c.before)
			}
			for range 2 {
				wantWarnings(t, f.mustApply(imageA))
				tasktest.EqualJSON(t, f.dataOf(flagsMap), c.added)
			}
			if c.meanwhile != "" {
				f.set(flagsMap, c.meanwhile)
			}
			wantWarnings(t, f.mustUndo())
			tasktest.EqualJSON(t, f.dataOf(flagsMap), c.after)
		})
	}
}

func TestFlagsThatCannotBeReadAreNotWritten(t *testing.T) {
	f := newFleet(t)
	f.EnableCPOOverrides = true
	// The flags are read once before the override is created, and once after.
	f.handle("configmaps", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		f.handle(flagsMap, refuse(http.MethodGet))
		next.ServeHTTP(w, r)
	})
	tasktest.ErrorContains(t, f.apply(imageA), "mc-1/"+flagsMap)
	tasktest.Equal(t, f.dataOf(flagsMap), "[]")
}

func TestRolloutWaitsForTheFlagToTakeEffect(t *testing.T) {
	f := newFleet(t)
	f.mustApply(imageA)
	f.EnableCPOOverrides = true
	f.patch(operatorDeployment, `spec: {template: {spec: {containers: [{name: operator, image: "`+imageA.String()+`",
 env: [{name: ENABLE_CPO_OVERRIDES, value: "0"}, {name: ANOTHER, value: "1"}]}]}}}`)
	f.applyUntil(imageA, "the agent to install it with --enable-cpo-overrides")
	wantWarnings(t, f.mustApply(imageA))
}

func TestWarningOfInactiveCPOOverrides(t *testing.T) {
	f := newFleet(t)
	wantWarnings(t, f.mustApply(imageA), cpoInactive)
	// The running operator decides, and it has not been installed with the flag yet.
	f.set(flagsMap, "{installFlagsToAdd: --enable-cpo-overrides}")
	wantWarnings(t, f.mustApply(imageA), cpoInactive)
	wantWarnings(t, f.mustApply(imageB))

	// With the hub alone, the flags decide.
	f.Hosting = nil
	wantWarnings(t, f.mustApply(imageB))
	f.set(flagsMap, "{installFlagsToAdd: --enable-cpo-overrides=false}")
	wantWarnings(t, f.mustApply(imageB), cpoInactive)
	f.handle(flagsMap, refuse(http.MethodGet))
	wantWarnings(t, f.mustApply(imageB), "cannot tell whether CPO overrides are active")
}
