package rollout_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/acm"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestEachStageIsWaitedFor(t *testing.T) {
	f := newFleet(t)
	steps := []func(){f.agent.Step, f.node.Step}
	taken := 0
	f.whileWaiting = func() {
		steps[taken%len(steps)]()
		taken++
	}
	f.mustApply(imageA)
	oldOne := "; " + byDefault.String() + " is still running"
	want := []string{
		"mc-1: requested " + imageA.String() + "; undo would go back to MCE's own image",
		"Waiting for mc-1: the agent, which looks every two minutes" + oldOne,
		"Waiting for mc-1: the install job " + f.hosting.List("Job")[0].GetName() + oldOne,
		"Waiting for mc-1: the agent, which looks every two minutes" + oldOne,
		"Waiting for mc-1: the Deployment to take the change up",
		"mc-1: the operator runs " + imageA.String(),
		"mc-1: CPO overrides are inactive: the operator is installed without --enable-cpo-overrides",
		"There are no tenants to watch on mc-1",
	}
	tasktest.Equal(t, f.logged, want)
}

func TestLongWaitIsLoggedOnce(t *testing.T) {
	f := newFleet(t)
	f.freeze()
	var reads atomic.Int32
	f.handle("operator", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		if reads.Add(1) == 4 {
			f.stopRun()
		}
		next.ServeHTTP(w, r)
	})
	expect.Is(t, f.apply(imageA), context.Canceled)
	tasktest.Equal(t, strings.Count(f.log(), "Waiting for"), 1)
}

func TestBadImageIsNotVerified(t *testing.T) {
	for phrase, image := range map[string]rollout.Image{
		"1 are updated and 1 available, with 1 old ones left": crashes,
		"1 are updated and 0 available, with 0 old ones left": neverAvailable,
		"it reports OperatorNotAllAvailableReplicas":          degrades,
	} {
		t.Run(phrase, func(t *testing.T) {
			f := newFleet(t)
			f.applyUntil(image, phrase)
			tasktest.Lacks(t, f.record(), "verified")
		})
	}
}

func TestBadImageFailsAtOnce(t *testing.T) {
	for code, image := range map[reason.Code]rollout.Image{reason.NotWorking: unpullable, reason.BadImage: failsInstall} {
		t.Run(image.Digest[:8], func(t *testing.T) {
			f := newFleet(t)
			expect.Reason(t, f.apply(image), code, "nightshift rollout undo --cluster mc-1 --image "+image.Digest)
			tasktest.Contains(t, f.data(), image.Digest)
		})
	}
}

// newRolledOutFleet returns a frozen fleet whose cluster runs imageA, and is healthy.
func newRolledOutFleet(t *testing.T) *fleet {
	f := newFleet(t)
	f.set(overridesMap, fmt.Sprintf("{hypershift-operator: %q}", imageA))
	f.catchUp()
	f.freeze()
	return f
}

func patchOperator(patch string) func(*fleet) {
	return func(f *fleet) { f.patch(operatorDeployment, patch) }
}

const pastDeadline = `conditions: [{type: Progressing, reason: ProgressDeadlineExceeded, message: too slow}]`

// putPod makes the operator unavailable, with a pod of that image which waits for a reason.
func putPod(image rollout.Image, waiting, metadata string) func(*fleet) {
	return func(f *fleet) {
		f.patch(operatorDeployment, "status: {availableReplicas: 0}")
		f.hosting.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: Pod, metadata: {namespace: hypershift, name: operator-x, %s},
 spec: {containers: [{name: operator, image: %q}]},
 status: {containerStatuses: [{name: operator, state: {waiting: {reason: %s}}}]}}`, metadata, image, waiting))
	}
}

func TestWhatHoldsSuccessBack(t *testing.T) {
	for name, c := range map[string]struct {
		arrange    func(*fleet)
		waitingFor string
	}{
		"no operator":       {removeOperator, "no operator is still running"},
		"a stale status":    {patchOperator("spec: {paused: true}"), "the Deployment to take the change up"},
		"a stale deadline":  {patchOperator("{spec: {paused: true}, status: {" + pastDeadline + "}}"), "the change up"},
		"an old replica":    {patchOperator("status: {replicas: 2}"), "with 1 old ones left"},
		"none is updated":   {patchOperator("status: {updatedReplicas: 0}"), "0 are updated"},
		"none is available": {patchOperator("status: {availableReplicas: 0}"), "0 available"},
		"too few":           {patchOperator("{spec: {replicas: 2}, status: {observedGeneration: 9}}"), "of 2 replicas"},
		"scaled to zero": {
			patchOperator(`{spec: {replicas: 0},
 status: {observedGeneration: 9, replicas: 0, updatedReplicas: 0, availableReplicas: 0}}`),
			"scaled to zero",
		},
		"another condition": {
			patchOperator("status: {availableReplicas: 0, conditions: [{reason: ReplicaSetUpdated}]}"), "0 available",
		},
		"a first try to pull":     {putPod(imageA, "ErrImagePull", ""), "the registry, as pod"},
		"a pull with no cause":    {putPod(imageA, "ImagePullBackOff", ""), "the registry, as pod"},
		"a deadline with no pod":  {patchOperator("status: {replicas: 2, " + pastDeadline + "}"), "1 old ones left"},
		"a pod of an older image": {putPod(imageB, "ImagePullBackOff", ""), "0 available"},
		"a pod that is going": {
			putPod(imageA, "ImagePullBackOff", `deletionTimestamp: "2026-10-02T00:00:00Z"`), "0 available",
		},
		"no report from the addon": {patchAddon("status: {conditions: []}"), "it reports nothing"},
		"an addon that is unsure": {
			patchAddon("status: {conditions: [{type: Degraded, status: Unknown, reason: Unsure}]}"), "it reports Unsure",
		},
		"a job for the image": {
			func(f *fleet) { f.putJob("hypershift-install-job-slow", 1, imageA, "active: 1") },
			"mc-1: the install job hypershift-install-job-slow",
		},
		"a job for another image": {
			func(f *fleet) { f.putJob("hypershift-install-job-slow", 1, imageB, "active: 1") },
			"hypershift-install-job-slow, which is for " + imageB.String(),
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRolledOutFleet(t)
			c.arrange(f)
			f.applyUntil(imageA, c.waitingFor)
		})
	}
}

func TestOperatorThatCannotRollOutFailsAtOnce(t *testing.T) {
	// Each key is what the cluster has said, which the error must pass on.
	for cause, c := range map[string]struct {
		code    reason.Code
		arrange func(*fleet)
	}{
		"too slow": {reason.BadImage, func(f *fleet) {
			putPod(imageA, "CrashLoopBackOff", "")(f)
			f.patch(operatorDeployment, "status: {"+pastDeadline+"}")
		}},
		"manifest unknown": {reason.NotWorking, putPod(imageA, "ImagePullBackOff, message: manifest unknown", "")},
		"InvalidImageName": {reason.NotWorking, putPod(imageA, "InvalidImageName", "")},
		"hypershift/operator": {reason.Forbidden, func(f *fleet) {
			f.patch(operatorDeployment, "status: {replicas: 2}")
			f.whileWaiting = func() { f.handle("operator", answerWith(http.StatusForbidden)) }
		}},
	} {
		t.Run(cause, func(t *testing.T) {
			f := newRolledOutFleet(t)
			c.arrange(f)
			expect.Reason(t, f.apply(imageA), c.code, cause, "nightshift rollout undo")
		})
	}
}

func TestStuckPodDoesNotCountOnceEveryReplicaIsAvailable(t *testing.T) {
	f := newRolledOutFleet(t)
	putPod(imageA, "ImagePullBackOff", "")(f)
	f.patch(operatorDeployment, "status: {availableReplicas: 1}")
	tasktest.Equal(t, f.mustApply(imageA).State, rollout.Verified)
}

func TestMirrorsCopyIsTheImage(t *testing.T) {
	f := newRolledOutFleet(t)
	mirrored := imageA
	mirrored.Repository = "mirror.example.com/operator"
	tasktest.Equal(t, f.mustApply(mirrored).State, rollout.Verified)
}

func TestSuccessOfAnEarlierJobIsNoSuccess(t *testing.T) {
	f := newFleet(t)
	f.freeze()
	f.putJob("hypershift-install-job-old", 1, imageB, "succeeded: 1")
	f.applyUntil(imageB, byDefault.String()+" is still running")
}

func TestJobsThatDoNotCount(t *testing.T) {
	f := newRolledOutFleet(t)
	f.putJob("hypershift-install-job-failed-before", -1, imageA, "failed: 1")
	f.putJob("hypershift-install-job-of-another", 1, imageB, "failed: 1")
	f.putJob("someone-elses", 1, imageB, "active: 1")
	tasktest.Equal(t, f.mustApply(imageA).State, rollout.Verified)
}

func TestNewestJobDecides(t *testing.T) {
	for name, c := range map[string]struct{ older, newer, waitingFor string }{
		"a retry succeeded": {older: "failed: 1", newer: "succeeded: 1"},
		"a retry failed":    {older: "succeeded: 1", newer: "failed: 1", waitingFor: "job/hypershift-install-job-z"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRolledOutFleet(t)
			f.putJob("hypershift-install-job-slow", 1, imageA, "active: 1")
			f.whileWaiting = func() {
				f.hosting.Delete("Job")
				// The newest is on the list's last page.
				for i := range 8 {
					f.putJob(fmt.Sprint("hypershift-install-job-", i), i, imageA, c.older)
				}
				f.putJob("hypershift-install-job-z", 20, imageA, c.newer)
				f.putJob("hypershift-install-job-other", 19, imageB, c.older)
			}
			if c.waitingFor == "" {
				tasktest.NoError(t, f.apply(imageA))
			} else {
				f.applyUntil(imageA, c.waitingFor)
			}
		})
	}
}

func TestOfJobsOfOneSecondTheLastWrittenDecides(t *testing.T) {
	for _, names := range [][2]string{{"a", "b"}, {"b", "a"}} {
		t.Run(names[1], func(t *testing.T) {
			f := newRolledOutFleet(t)
			f.putJob("hypershift-install-job-"+names[0], 1, imageA, "succeeded: 1")
			f.putJob("hypershift-install-job-"+names[1], 1, imageA, "failed: 1")
			f.applyUntil(imageA, "job/hypershift-install-job-"+names[1])
		})
	}
}

func TestTheThirdJobThatRanAndFailedBlamesTheImage(t *testing.T) {
	f := newRolledOutFleet(t)
	fail := func(hour int) {
		job := fmt.Sprint("hypershift-install-job-failed-", hour)
		f.putJob(job, hour, imageA, "failed: 1")
		f.hosting.PutYAML(fmt.Sprintf(`{apiVersion: v1, kind: Pod,
 metadata: {namespace: %s, name: %s, labels: {job-name: %[2]s}},
 status: {containerStatuses: [{state: {terminated: {exitCode: 1}}}]}}`, acm.AgentNamespace, job))
	}
	fail(1)
	fail(2)
	f.applyUntil(imageA, "after one that failed")
	fail(3)
	expect.Is(t, f.apply(imageA), rollout.ErrBadImage)
}

func TestARolloutIsNotVerifiedOnceItsJobsAreHidden(t *testing.T) {
	f := newFleet(t)
	f.AllowUnverified = false
	f.whileWaiting = func() {
		f.catchUp()
		f.handle("jobs", answerWith(http.StatusForbidden))
	}
	expect.Reason(t, f.apply(imageA), reason.Forbidden, "install jobs")
}

func TestOperatorMustStayRolledOut(t *testing.T) {
	f := newRolledOutFleet(t)
	f.Settle = time.Hour
	f.applyUntil(imageA, "the operator to stay rolled out for 1h0m0s")
}

// With the shortest time to settle, two good looks in a row verify a rollout. So the number of looks shows whether
// something between the first two made the time start again.
func TestSettlingStartsAgain(t *testing.T) {
	for name, c := range map[string]struct {
		disturb func(*fleet)
		looks   int
	}{
		"not without a cause": {func(*fleet) {}, 2},
		"after an edit that has rolled out": {
			patchOperator("{spec: {minReadySeconds: 1}, status: {observedGeneration: 9}}"), 3,
		},
		"after a replica was unavailable": {func(f *fleet) {
			f.patch(operatorDeployment, "status: {availableReplicas: 0}")
			f.whileWaiting = func() { f.patch(operatorDeployment, "status: {availableReplicas: 1}") }
		}, 4},
		"after an outage of the hub": {func(f *fleet) { f.handle(overridesMap, outage()) }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			f := newRolledOutFleet(t)
			f.Hub = f.hub.Client(overrideToken, impatient)
			f.Settle = time.Nanosecond
			f.whileWaiting = sync.OnceFunc(func() { c.disturb(f) })
			f.mustApply(imageA)
			tasktest.Equal(t, f.looks-2, c.looks) // Two reads come before the wait.
		})
	}
}

func TestSomeoneElsesChangeEndsTheWait(t *testing.T) {
	f := newFleet(t)
	f.whileWaiting = func() {
		f.catchUp()
		f.changeByHand(imageB)
	}
	err := f.apply(imageA)
	expect.Is(t, err, rollout.ErrOverwritten, imageA.String(), imageB.String())
	tasktest.Lacks(t, err.Error(), "nightshift rollout undo")
}

func TestHubAloneReadsItsChangeBack(t *testing.T) {
	f := newFleet(t)
	f.Hosting = nil
	f.handle("configmaps", func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		next.ServeHTTP(w, r)
		f.hub.Delete("ConfigMap")
	})
	expect.Is(t, f.apply(imageA), rollout.ErrOverwritten)
}
