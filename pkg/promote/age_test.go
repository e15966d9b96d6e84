package promote_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/promote"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/withdraw"
)

// wantNoAlarm asks doctor, which must agree with the promoter that nothing is left to do, however long it waits.
func (f *twoGates) wantNoAlarm() {
	f.t.Helper()
	f.Streams.Watch(kube.Ref{Namespace: "hypershift", Name: "scratch"}, "")
	f.Konflux.Patch("Release", "status: "+succeeded)
	examiner := doctor.Doctor{
		Konflux: f.job.Konflux, Namespace: "tenant", Source: f.job.Source, NoSecrets: true,
		Now: func() time.Time { return time.Now().Add(96 * time.Hour) },
	}
	for _, link := range tasktest.Must(examiner.Examine(f.t.Context())).Links {
		if link.Name == "promotion" {
			if link.State != doctor.OK {
				f.t.Errorf("the link promotion is %s: %s", link.State, link.Message)
			}
			return
		}
	}
	f.t.Error("there is no link promotion")
}

func TestAnOldCommitThatAPersonReleasesHidesNoNewerSnapshot(t *testing.T) {
	for name, befall := range map[string]func(f *twoGates, newer, older string){
		"both pass before the promoter looks": func(f *twoGates, newer, older string) { f.accept(newer, older) },
		"the older is promoted first": func(f *twoGates, newer, older string) {
			f.accept(older)
			f.wantPromotion("older")
			f.accept(newer)
		},
		"the newer passes when it is tested again": func(f *twoGates, _, older string) {
			again, _ := f.publish("newer", 2, 0)
			f.accept(older, again)
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newTwoGates(t)
			f.accept(f.publish("first", 0, 0))
			f.wantPromotion("first")
			newer, _ := f.publish("newer", 2, 0)
			f.byHand = true
			older, _ := f.publish("older", 1, 0)
			befall(f, newer, older)
			f.wantPromotion("newer")
		})
	}
}

func TestOnlyAnImageThatAPersonBroughtNeedsGitToBePlaced(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("first", 0, 0))
	f.byHand = true
	f.accept(f.publish("by-hand", 1, 1))
	f.wantPromotion("by-hand")
	f.refuse(http.MethodGet, "/info/refs")
	_ = f.wantRefused("is of an old commit")

	f.Intercept(nil)
	f.byHand = false
	f.accept(f.publish("automated", 2, 1))
	f.wantPromotion("automated")
	f.refuse(http.MethodGet, "/info/refs")
	f.wantPromotion("")
}

func TestAnOldCommitThatWasForcedHidesNoNewerSnapshot(t *testing.T) {
	f := newTwoGates(t)
	newer, cli := f.publish("newer", 2, 0)
	f.outOfOrder = true
	older, _ := f.publish("older", 1, 0)
	f.accept(older, cli)
	f.wantPromotion("older")
	f.accept(newer)
	f.wantPromotion("newer")
}

func TestAnOldCommitThatIsPassedOverIsNoAlarm(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("newer", 2, 0))
	f.wantPromotion("newer")
	f.byHand = true
	f.accept(f.publish("older", 1, 0))
	f.wantPromotion("")
	f.wantNoAlarm()
}

// promoteOutOfOrder promotes the oldest commit, and then the newest, which arrived before it, and returns its tag.
func (f *twoGates) promoteOutOfOrder() string {
	newest, cli := f.publish("newest", 2, 0)
	f.byHand = true
	oldest, _ := f.publish("oldest", 0, 0)
	f.accept(oldest, cli)
	f.wantPromotion("oldest")
	f.accept(newest)
	f.wantPromotion("newest")
	return newest
}

func TestAnotherComponentsNewImageDoesNotTakePromotionBack(t *testing.T) {
	f := newTwoGates(t)
	f.promoteOutOfOrder()
	f.accept(f.publish("middle", 1, 1))
	f.wantPromotion("")
}

func TestAWithdrawalDoesNotTakePromotionBack(t *testing.T) {
	f := newTwoGates(t)
	newest := f.promoteOutOfOrder()
	f.accept(f.publish("middle", 1, 0))
	tasktest.Must(withdraw.Job{Source: f.job.Source, Tag: newest, Reason: "it is bad"}.Run(t.Context()))
	f.wantPromotion("")
	f.wantNoAlarm()
}

func TestASnapshotThatGoesBackInOneComponentHidesNoOther(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("first", 2, 0))
	f.wantPromotion("first")
	f.accept(f.publish("good", 2, 1))
	f.byHand = true
	f.accept(f.publish("mixed", 1, 2))
	f.wantPromotion("good")
}

func TestAPromotedImageStillCountsWhenItIsWithdrawn(t *testing.T) {
	f := newTwoGates(t)
	operator, cli := f.publish("first", 2, 0)
	f.accept(operator, cli)
	f.wantPromotion("first")
	f.Controller.Override(operator, "Rejected", "it is bad")
	f.accept(f.publish("fixed", 3, 1))
	f.byHand = true
	f.accept(f.publish("mixed", 1, 2))
	f.wantPromotion("fixed")
}

func TestASnapshotThatGoesBackHidesNoneThatLacksATag(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("first", 2, 0))
	f.wantPromotion("first")
	f.addSnapshot("good", 2, 1)
	f.accept(f.tag(cliStream, "good", "cli", 1))
	f.byHand = true
	f.accept(f.publish("mixed", 1, 2))
	f.wantPromotion("good")
}

func TestASnapshotThatGoesBackIsNamedAndIsNoAlarm(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("first", 2, 0))
	f.wantPromotion("first")
	f.byHand = true
	operator, cli := f.publish("mixed", 1, 1)
	f.accept(operator, cli)
	tasktest.Equal(t, f.run(), promote.Outcome{Tag: operator})
	f.wantNoAlarm()
}

// tag-image cannot annotate an old commit if the newer one is tagged between its last look and its write.
func TestAnOldCommitWithNoAnnotationDoesNotStopLaterPromotions(t *testing.T) {
	f := newTwoGates(t)
	newer, cli := f.publish("newer", 2, 0)
	older, _ := f.publish("older", 1, 0)
	f.accept(older, cli)
	f.wantPromotion("older")
	f.accept(newer)
	f.accept(f.publish("next", 2, 1))
	f.wantPromotion("next")
}
