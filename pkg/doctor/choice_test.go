package doctor_test

import (
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/sandbox"
)

func TestPromotionWaitsForEveryGate(t *testing.T) {
	t.Parallel()
	setUp := all(promotionPlan("hypershift-accepted"), secondStream, patch("Snapshot", `spec: {components: [
	  {name: hypershift-operator-main}, {name: second, containerImage: "example.com/second@sha256:0"}]}`))
	byController := editStream(func(is *imagev1.ImageStream) {
		const entry = `{"publish": {"prod": {"konfluxRelease": {"namespace": "` + sandbox.SampleNamespace +
			`", "releasePlan": "hypershift-accepted"}}},`
		is.Annotations["release.openshift.io/config"] = strings.Replace(sandbox.SampleConfig, "{", entry, 1)
	})
	impatient := func(f *fixture) { f.doctor.StaleAfter = 24 * time.Hour }
	cases{
		"ok: no nightly may ship yet":                       {setUp},
		"broken: no Snapshot that holds it can be promoted": {setUp, impatient},
		"broken: does not wait for the other components":    {setUp, byController},
	}.checkAlone(t, "promotion")
}

func TestWhatMayNotShipIsNotExpectedToBePromoted(t *testing.T) {
	t.Parallel()
	unmerged := editStream(func(is *imagev1.ImageStream) {
		for _, tag := range is.Spec.Tags {
			if strings.HasPrefix(tag.Name, "0.1.86-118-") {
				tag.Annotations["nightshift.hypershift.openshift.io/revision"] = strings.Repeat("1", 40)
			}
		}
	})
	cases{
		"unknown: its Release has expired": {promotionPlan("hypershift-accepted"), marked("98"), unmerged},
	}.checkAlone(t, "promotion")
}
