package rollout_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestUndoAfterAnInterruptedAndRepeatedRollout(t *testing.T) {
	for name, c := range map[string]struct {
		data     string
		restored rollout.Image
	}{
		"a value": {fmt.Sprintf("{other: kept, hypershift-operator: %q}", imageA), imageA},
		"no key":  {"{other: kept}", byDefault},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.set(overridesMap, c.data)
			f.set(flagsMap, "{installFlagsToAdd: --metrics-set All}")
			before := f.data()
			f.EnableCPOOverrides = true
			f.interrupt(imageB)
			f.mustApply(imageB)

			for _, message := range []string{"backed out " + imageB.String(), "has been undone already"} {
				result := f.mustUndo()
				tasktest.Equal(t, result.State, rollout.Verified)
				wantWarnings(t, result)
				tasktest.Contains(t, f.log(), message)
				tasktest.Equal(t, f.data(), before)
				tasktest.Equal(t, f.running(), c.restored.String())
			}
		})
	}
}

func TestUndoneDigestNeedsForce(t *testing.T) {
	f := newFleet(t)
	f.Hosting = nil
	wantRefusal := func(image rollout.Image) {
		t.Helper()
		before := f.versions()
		expect.Is(t, f.apply(image), rollout.ErrBackedOut, image.String())
		tasktest.Equal(t, f.versions(), before)
	}
	for _, image := range []rollout.Image{imageA, imageB} {
		f.mustApply(image)
		f.mustUndo()
		wantRefusal(image)
	}
	f.mustApply(imageC)
	wantRefusal(rollout.Image{Repository: "mirror.example.com/operator", Digest: imageA.Digest})

	f.Force = true
	f.mustApply(imageA)
	f.Force = false
	f.mustApply(imageA)
	wantRefusal(imageB)
}

func TestRecordKeepsTheLastHundredDigests(t *testing.T) {
	f := newFleet(t)
	f.Hosting = nil
	var digests []string
	for i := range 100 {
		digests = append(digests, fmt.Sprintf("sha256:%064d", i))
	}
	f.set(overridesMap, fmt.Sprintf("{hypershift-operator: %q}", imageA))
	f.setRecord(fmt.Sprintf(`{"format": 1, "image": %q, "backedOut": %s}`, imageA, tasktest.Must(json.Marshal(digests))))
	f.mustUndo()
	want := tasktest.Must(json.Marshal(append(digests[1:], imageA.Digest)))
	tasktest.EqualJSON(t, gjson.Get(f.record(), "backedOut").Raw, string(want))
}

func TestUndoLeavesOnlyItsRecord(t *testing.T) {
	f := newFleet(t)
	f.EnableCPOOverrides = true
	f.mustApply(imageA)
	tasktest.Equal(t, f.mustUndo().Image, "")
	tasktest.Equal(t, f.data(), "[{}]")
	tasktest.EqualJSON(t, f.record(), fmt.Sprintf(`{"format": 1, "image": %q, "previous": null, "verified": true,
 "addedFlag": true, "madeFlags": true, "undone": true, "backedOut": [%q]}`, imageA, imageA.Digest))
}

// In each case imageA has been verified, something happens, and then imageC is rolled out and undone.
func TestWhatUndoGoesBackTo(t *testing.T) {
	for name, c := range map[string]struct {
		happen   func(*fleet)
		restored rollout.Image
	}{
		"a verified image that was unhealthy later": {patchOperator("status: {replicas: 2}"), imageA},
		"not an image that cannot be pulled": {
			func(f *fleet) { expect.Reason(f.t, f.apply(unpullable), reason.NotWorking) }, imageA,
		},
		"not an image that crashed":    {func(f *fleet) { f.applyUntil(crashes, "old ones left") }, imageA},
		"not an image that never came": {func(f *fleet) { f.interrupt(imageB) }, imageA},
		"an image that came after its run was stopped": {func(f *fleet) {
			f.interrupt(imageB)
			f.catchUp()
		}, imageB},
		"an image of which only the hub is known": {func(f *fleet) {
			f.Hosting = nil
			f.mustApply(imageB)
		}, imageB},
		"an image that was set by hand": {func(f *fleet) {
			f.interrupt(crashes)
			f.changeByHand(imageB)
		}, imageB},
		"an undone image that was set again by hand": {func(f *fleet) {
			f.interrupt(imageB)
			f.mustUndo()
			f.changeByHand(imageB)
		}, imageB},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.mustApply(imageA)
			c.happen(f)
			f.mustApply(imageC)
			tasktest.Equal(t, f.mustUndo().Image, c.restored.String())
			tasktest.EqualJSON(t, f.data(), fmt.Sprintf(`[{"hypershift-operator": %q}]`, c.restored))
		})
	}
}

func TestUndoRefusals(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*fleet)
		code    reason.Code
	}{
		"no ConfigMap": {func(*fleet) {}, reason.NothingToUndo},
		"no record":    {func(f *fleet) { f.set(overridesMap, "{}") }, reason.NothingToUndo},
		"a change since the rollout": {func(f *fleet) {
			f.mustApply(imageA)
			f.changeByHand(imageB)
		}, reason.Overwritten},
		"a change since the undo": {func(f *fleet) {
			f.mustApply(imageA)
			f.mustUndo()
			f.changeByHand(imageA)
		}, reason.Overwritten},
		"a rollout that changed nothing": {func(f *fleet) {
			f.set(overridesMap, fmt.Sprintf("{hypershift-operator: %q}", imageA))
			f.mustApply(imageA)
		}, reason.NothingToUndo},
		"no right to write": {func(f *fleet) {
			f.mustApply(imageA)
			f.handle(overridesMap, refuse(http.MethodPatch))
		}, reason.Forbidden},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			f.Hosting = nil
			c.arrange(f)
			before := f.versions()
			expect.Reason(t, f.undo(), c.code, "mc-1")
			tasktest.Equal(t, f.versions(), before)
		})
	}
}

func TestUndoOfTheFlagAloneKeepsTheImage(t *testing.T) {
	f := newRolledOutFleet(t)
	f.Hosting = nil
	f.EnableCPOOverrides = true
	f.mustApply(imageA)
	f.mustUndo()
	tasktest.EqualJSON(t, f.data(), fmt.Sprintf(`[{"hypershift-operator": %q}]`, imageA))
	tasktest.NoError(t, f.apply(imageA))
}

func TestUndoSparesClustersThatTheRolloutNeverReached(t *testing.T) {
	f := newFleet(t)
	f.addCluster("mc-2")
	f.addCluster("mc-3")
	tasktest.Must(f.Apply(f.begin(), imageA, "mc-1", "mc-2"))
	_, err := f.Apply(f.begin(), failsInstall, "mc-1", "mc-2")
	expect.Is(t, err, rollout.ErrBadImage)
	before := f.versions()

	_, err = f.Undo(f.begin(), "mc-1", "mc-2")
	expect.Is(t, err, rollout.ErrRolloutsDiffer, "mc-1 of "+failsInstall.String(), "mc-2 of "+imageA.String())

	f.connect(impatient)
	f.handle(overridesMap, answerWith(http.StatusServiceUnavailable))
	_, err = f.Undo(f.begin(), "mc-1", "mc-2")
	f.handle(overridesMap, nil)
	wantOutage(t, err, "reading ConfigMap")
	tasktest.Equal(t, f.versions(), before)

	for _, only := range []string{failsInstall.Digest, failsInstall.String()} {
		f.undoOnly = only
		results := tasktest.Must(f.Undo(f.begin(), "mc-2", "mc-3", "mc-1"))
		tasktest.Equal(t, statesOf(results), []rollout.State{rollout.Skipped, rollout.Skipped, rollout.Verified})
		wantWarnings(t, results[0], "it has no rollout of "+only)
		tasktest.Equal(t, strings.Count(f.data(), imageA.Digest), 2)
	}
}

func TestUndoOfOneRolloutOnSeveralClusters(t *testing.T) {
	f := newFleet(t)
	f.Hosting = nil
	f.addCluster("mc-2")
	tasktest.Must(f.Apply(f.begin(), imageA, "mc-1", "mc-2"))
	// A cluster with no rollout is not one whose rollout differs.
	results, err := f.Undo(f.begin(), "mc-1", "mc-2", "mc-3")
	expect.Reason(t, err, reason.NothingToUndo, "mc-3")
	tasktest.Equal(t, statesOf(results), []rollout.State{rollout.Requested, rollout.Requested, rollout.Failed})
	tasktest.Equal(t, f.data(), "[{},{}]")
}

func TestUndoRestoresTheImageWhateverElseIsRefused(t *testing.T) {
	for _, method := range []string{http.MethodGet, http.MethodPatch} {
		t.Run(method, func(t *testing.T) {
			f := newFleet(t)
			f.EnableCPOOverrides = true
			f.mustApply(imageA)
			f.handle(flagsMap, refuse(method))
			f.handle("operator", refuse(http.MethodGet))
			results, err := f.Undo(f.begin(), "mc-1")
			tasktest.ErrorContains(t, err, "the override is restored, but")
			wantWarnings(t, results[0], "remove it by hand")
			tasktest.Lacks(t, f.data(), imageA.Digest)
			tasktest.Contains(t, f.data(), "--enable-cpo-overrides")
		})
	}
}

func TestUndoWaitsForTheDefaultImage(t *testing.T) {
	f := newFleet(t)
	f.mustApply(imageA)
	f.patch(operatorDeployment, `{spec: {template: {spec: {containers: [{name: operator, image: another}]}}},
 status: {observedGeneration: 9}}`)
	f.wantWait("another is still running", f.undo)
}

func TestUndoWithAnUnknownDefaultWaitsForAnyOtherImage(t *testing.T) {
	f := newFleet(t)
	f.mustApply(imageA)
	f.handle(imageList, answerWith(http.StatusForbidden))
	f.wantWait(imageA.String()+" is still running", f.undo)
	removeOperator(f)
	f.wantWait("no operator is still running", f.undo)

	result := f.mustUndo()
	tasktest.Equal(t, result.State, rollout.Verified)
	wantWarnings(t, result, "MCE's default image is unknown")
	tasktest.Equal(t, f.running(), byDefault.String())
}
