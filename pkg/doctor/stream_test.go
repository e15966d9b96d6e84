package doctor_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/publish"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func config(text string) change {
	return editStream(func(is *imagev1.ImageStream) { is.Annotations["release.openshift.io/config"] = text })
}

// addTag adds a candidate that arrived just now.
func addTag(name string) change {
	return editStream(func(is *imagev1.ImageStream) {
		arrival := imagev1.TagEvent{Created: metav1.NewTime(sandbox.SampleNow)}
		is.Spec.Tags = append(is.Spec.Tags, imagev1.TagReference{Name: name})
		is.Status.Tags = append(is.Status.Tags, imagev1.NamedTagEventList{Tag: name, Items: []imagev1.TagEvent{arrival}})
	})
}

// notImported takes the image from the newest tag, and gives it these conditions.
func notImported(conditions ...imagev1.TagEventCondition) change {
	return editStream(func(is *imagev1.ImageStream) {
		isNewest := func(tag imagev1.NamedTagEventList) bool { return strings.HasSuffix(tag.Tag, "-174000") }
		newest := &is.Status.Tags[slices.IndexFunc(is.Status.Tags, isNewest)]
		newest.Items, newest.Conditions = nil, conditions
	})
}

// verdicts gives every ReleasePayload this condition.
func verdicts(condition string) change {
	return func(f *fixture) { f.CI.Patch("ReleasePayload", conditions(`{type: `+condition+`, status: "True"}`)) }
}

func byControllerAlone(f *fixture) {
	all(withoutCI, forbid("/releaseplanadmissions"))(f)
	f.doctor.Source.Controller, f.doctor.Source.Name = f.Controller.URL, "hypershift"
}

var (
	importing = all(notImported(), func(f *fixture) {
		f.Streams.SetImporter(func(string) (string, error) { return "", sandbox.ErrStillImporting })
	})
	importFailed = notImported(imagev1.TagEventCondition{Type: imagev1.ImportSuccess, Status: corev1.ConditionFalse})
	full         = editStream(func(is *imagev1.ImageStream) { is.Annotations["padding"] = strings.Repeat("x", 1536<<10) })
	rejected     = verdicts("PayloadRejected")
)

func TestStream(t *testing.T) {
	t.Parallel()
	const layered = `{"name": "hypershift", "as": "Layered", `
	const missing = "broken: hypershift/mistyped does not exist"
	mistyped := mapping(`{name: hypershift-operator-main, destination-imagestream: hypershift/mistyped}`)
	private := editStream(func(is *imagev1.ImageStream) { is.Status.PublicDockerImageRepository = "" })
	cases{
		missing:                                {mistyped},
		missing + " # by the Secret's account": {mistyped, withoutCI},
		missing + " # though it was named":     {nameStream("hypershift/mistyped")},

		"broken: no release controller watches":                {config("")},
		"broken: no release controller watches # first of two": {config(""), secondStream},
		"broken: stops the release controller":                 {config(layered + `"expires": "28d"}`)},
		"broken: endOfLife":                                    {config(layered + `"endOfLife": true}`)},
		"broken: no public address":                            {private},
		"broken: is full":                                      {full},

		"ok: watches # despite a lesser flaw": {config(layered + `"maxUnreadyReleases": 1, "changelogGeneration": "x"}`)},
		"ok: watches # the first of two":      {secondStream, remove("Release")},

		"unknown: Forbidden":                 {withoutCI, token(sandbox.AdminToken), nameStream("a/b"), forbid("/b")},
		"unknown: without the CI cluster":    {byControllerAlone},
		"unknown: name it with --ci-context": {withoutCI, func(f *fixture) { f.doctor.Offline = true }},
	}.check(t, "stream")
	cases{
		"unknown: name it with --ci-context # as the Secret's is bad": {withoutCI, token("old")},
		"ok: watches " + ourStream + " # which is not a destination": {
			secondComponent("a/b"), mapping(`{name: hypershift-operator-main, destination-imagestream: a/a}`,
				`{name: second, destination-imagestream: a/b}`), nameStream(ourStream),
		},
	}.checkAlone(t, "stream")
}

func TestTags(t *testing.T) {
	t.Parallel()
	const noneSince = "broken: no tag has come since"
	partlySkipped := all(skippedOurs, recorded(publish.Outcome{Tags: []publish.Tag{{Imagestream: ourStream}}}))
	cases{
		"broken: latest is not semver":    {addTag("latest")},
		"broken: the import failed":       {dropTags(5)},
		"broken: is still being imported": {importing},
		"broken: is still being imported # though it was adopted": {importing, func(f *fixture) {
			tags := f.Streams.Get(sandbox.SampleStream).Spec.Tags
			newest := slices.IndexFunc(tags, func(tag imagev1.TagReference) bool { return strings.Contains(tag.Name, "-148-") })
			f.Controller.Adopt(tags[newest].Name, sandbox.SampleNow, sandbox.JobsRunning)
		}},
		"broken: but the stream has no tag":   {dropTags(7)},
		noneSince:                             {dropTags(1)},
		noneSince + " # skipped elsewhere":    {dropTags(1), recorded(publish.Outcome{Skipped: skippedIn("a/b")})},
		noneSince + " # skipped only in part": {dropTags(1), partlySkipped},

		"waiting: is being imported":               {importing, later(-10 * time.Minute)},
		"waiting: the stream has no tag":           {dropTags(7), running},
		"waiting: the stream has no tag # skipped": {dropTags(7), skippedOurs},

		"ok: the newest is 0.1.86-142 # skipped": {dropTags(1), skippedOurs},
		"ok: the newest is 0.1.86-142 # skipped here, and tagged elsewhere": {
			dropTags(1), skippedOurs, recorded(publish.Outcome{Tags: []publish.Tag{{Imagestream: "a/b"}}}),
		},
		"ok: the newest is next":                {addTag("next")},
		"ok: made 20m ago # by a slower clock":  {patch("Release", madeAt("17:45"))},
		"ok: the newest is 1.0.0 # a later one": {dropTags(1), addTag("1.0.0")},
		"unknown: without the imagestream":      {byControllerAlone},
	}.check(t, "tags")
	cases{
		"broken: is not imported, as the stream is full":   {importing, full, later(-10 * time.Minute)},
		"unknown: without the imagestream # a missing one": {nameStream("hypershift/mistyped")},
	}.checkAlone(t, "tags")
}

func TestCadence(t *testing.T) {
	t.Parallel()
	cases{
		"waiting: 1 candidate waiting, 1 skipped in the last day": nil,
		"waiting: not before 2026-10-02T20:00":                    {rejected},
		"waiting: about to be adopted # after the cooldown":       {rejected, later(125 * time.Minute)},
		"waiting: about to be adopted # having just arrived": {
			rejected, dropTags(3), addTag("1.0.0"), later(5 * time.Minute),
		},
		"waiting: about to be adopted # after a verdict that has just come": {rejected, later(3 * time.Hour),
			func(f *fixture) {
				f.CI.Patch("ReleasePayload", `status: {conditions: [
				  {type: PayloadRejected, status: "True", lastTransitionTime: "2026-10-02T20:59:00Z"}]}`)
			},
		},
		"broken: has not adopted":               {rejected, later(3 * time.Hour)},
		"ok: the stream is quiet":               {dropTags(3), remove("Release")},
		"ok: the stream is quiet # for a day":   {dropTags(2), remove("Release"), later(24 * time.Hour)},
		"ok: faster than they are verified":     {dropTags(1), remove("Release")},
		"unknown: the next adoption is unknown": {forbid("/releasepayloads")},
		"unknown: without the imagestream":      {byControllerAlone},
	}.check(t, "cadence")
	cases{"unknown: without the stream's config": {config("")}}.checkAlone(t, "cadence")
}

func TestVerification(t *testing.T) {
	t.Parallel()
	const stuck = "broken: 13h ago, and still has no verdict; blocking jobs not passed: "
	noBlockingJobs := func(f *fixture) {
		f.CI.Patch("ReleasePayload", `{spec: {payloadVerificationConfig: null}, status: {blockingJobResults: null}}`)
	}
	jobs := func(f *fixture) {
		f.CI.Patch("ReleasePayload", `status: {informingJobResults: [{ciConfigurationName: a-informing}],
			blockingJobResults: [{ciConfigurationName: b-passed, state: Success}, {ciConfigurationName: c-pending}]}`)
	}
	cases{
		"waiting: was adopted 120m ago":             nil,
		"waiting: is verifying # by the controller": {byControllerAlone},
		stuck + "release-5.1-e2e-aks":               {later(11 * time.Hour)},
		"broken: 45h ago, and still has no verdict; blocking jobs not passed: c-pending": {
			verdicts("PayloadCreated"), jobs,
		},
		stuck + "unknown # as none is blocking": {later(11 * time.Hour), noBlockingJobs},
		"broken: could not make a payload":      {verdicts("PayloadFailed")},
		"ok: the last verdict was Rejected":     {rejected},
		"ok: Accepted, for 0.1.86-118":          {dropTags(4), remove("Release")},
		"ok: nothing has been adopted # under this name": {
			config(`{"name": "renamed", "as": "Layered", "maxUnreadyReleases": 1}`), later(-10 * time.Minute),
		},
		"unknown: Forbidden # to the Secret's account":   {withoutCI},
		"unknown: name the CI cluster with --ci-context": {withoutCI},
	}.check(t, "verification")
}

func TestAStuckTagOfAnImageThatHasPassedIsNotWithdrawn(t *testing.T) {
	t.Parallel()
	oneImage := editStream(func(s *imagev1.ImageStream) {
		for i := range s.Spec.Tags {
			s.Spec.Tags[i].From = s.Spec.Tags[0].From
		}
		for _, history := range s.Status.Tags {
			for i := range history.Items {
				_, history.Items[i].Image, _ = strings.Cut(s.Spec.Tags[0].From.Name, "@")
			}
		}
	})
	remedy := func(changes ...change) string {
		report := tasktest.Must(newFixture(t, append(changes, later(11*time.Hour))...).doctor.Examine(t.Context()))
		return linkOf(report, "verification").Remedy
	}
	tasktest.Contains(t, remedy(), "nightshift withdraw", "--reason stuck")
	tasktest.Contains(t, remedy(oneImage), "oc patch -n hypershift releasepayload 0.1.86-142", `"override": "Accepted"`)
	tasktest.Lacks(t, remedy(oneImage), "withdraw")
}
