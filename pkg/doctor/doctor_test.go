package doctor_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestTheSampleIsHealthy(t *testing.T) {
	t.Parallel()
	report := tasktest.Must(newFixture(t).doctor.Examine(t.Context()))
	tasktest.Equal(t, linkOf(report, "kubeconfig").Message, "the secret hypershift-ci-cluster-credentials can tag")
	tasktest.Equal(t, linkOf(report, "stream").Message, "a release controller watches "+ourStream)
	var got []string
	for _, link := range report.Links {
		got = append(got, link.Name+" "+string(link.State))
	}
	tasktest.Equal(t, got, []string{
		"build ok", "snapshot ok", "plan ok", "admission ok", "release ok", "pipeline ok", "kubeconfig ok", "stream ok",
		"tags ok", "cadence waiting", "verification waiting", "freshness ok", "acceptance ok", "room ok", "promotion ok",
	})
}

func TestWhatCannotBeSeenIsUnknown(t *testing.T) {
	t.Parallel()
	f := newFixture(t)
	f.doctor.Konflux = f.Konflux.Client("stranger", tasktest.Quick)
	report := tasktest.Must(f.doctor.Examine(t.Context()))
	for _, link := range report.Links {
		tasktest.Equal(t, link.State, doctor.Unknown)
	}
	tasktest.Contains(t, linkOf(report, "plan").Message, "listing the ReleasePlans", "Unauthorized")
	tasktest.Contains(t, linkOf(report, "stream").Message, "name them with --ci-context and --stream")
}

func TestRequiredFields(t *testing.T) {
	_, err := doctor.Doctor{}.Examine(t.Context())
	tasktest.ErrorContains(t, err, "doctor.Doctor lacks required fields: Konflux, Namespace")
}

func TestAStoppedExaminationIsAnError(t *testing.T) {
	t.Parallel()
	ctx, stop := context.WithCancel(t.Context())
	stop()
	_, err := newFixture(t).doctor.Examine(ctx)
	tasktest.Equal(t, errors.Is(err, context.Canceled), true)
}

func TestOutsideTextStaysOnItsLine(t *testing.T) {
	t.Parallel()
	f := newFixture(t, addTag("a\n::error::b"))
	link := tasktest.Must(f.doctor.Examine(t.Context())).First(doctor.Broken)
	tasktest.Contains(t, link.Message, "a ::error::b")
	tasktest.Contains(t, link.Remedy, "a ::error::b")
}

func TestWithoutNowTheRealClockIsUsed(t *testing.T) {
	t.Parallel()
	f := newFixture(t, taggerToken(expiring(time.Now().Add(-5*time.Hour))))
	f.doctor.Now = nil
	tasktest.Contains(t, linkOf(tasktest.Must(f.doctor.Examine(t.Context())), "kubeconfig").Message, "expired 5h")
}
