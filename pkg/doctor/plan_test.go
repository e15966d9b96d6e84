package doctor_test

import (
	"errors"
	"testing"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// otherPlan adds the plan "other", for the same application. Its admission, if it has one, is also named so.
func otherPlan(target, label string) change {
	return put("ReleasePlan", "other", `spec: {application: hypershift-operator, target: "`+target+`"}`,
		`metadata: {labels: {release.appstudio.openshift.io/releasePlanAdmission: other, `+label+`}}`)
}

// admittedPlan is otherPlan with an admission that maps to destination.
func admittedPlan(destination, label string) change {
	return all(otherPlan("crt-redhat-acm-tenant", label), put("ReleasePlanAdmission", "other", `spec: {
		origin: crt-redhat-acm-tenant, data: {mapping: {components: [{destination-imagestream: "`+destination+`"}]}}}`))
}

func namePlan(name string) change { return func(f *fixture) { f.doctor.Plan = name } }

func nameStream(ref string) change {
	return func(f *fixture) { f.doctor.Source.Imagestream = tasktest.Must(kube.ParseRef(ref)) }
}

func TestPlan(t *testing.T) {
	t.Parallel()
	const ours = "ok: ReleasePlan hypershift-nightly auto-releases"
	const oursIsOff = "broken: ReleasePlan hypershift-nightly has auto-release off"
	annotate := func(value string) change {
		return patch("ReleasePlan", `metadata: {annotations: {release.appstudio.openshift.io/auto-release: "`+value+`"}}`)
	}
	hidden := forbid("/releaseplanadmissions")
	cases{
		"broken: has no ReleasePlan":              {remove("ReleasePlan")},
		"broken: has no ReleasePlan mistyped":     {namePlan("mistyped")},
		"broken: no standing attribution":         {patch("ReleasePlan", `metadata: {labels: null}`)},
		oursIsOff:                                 {annotate("false")},
		"broken: nothing shows that":              {autoReleaseOff, hidden},
		"broken: nothing shows that # by name":    {autoReleaseOff, mapping(), namePlan("hypershift-nightly")},
		"broken: publishes nightlies":             {autoReleaseOff, mapping()},
		"broken: publishes nightlies # no target": {patch("ReleasePlan", `spec: {target: null}`)},
		"broken: other has no target":             {otherPlan("", ""), namePlan("other")},
		"unknown: CEL expression":                 {notReleased, annotate("updatedComponentIs('a')")},
		ours + " # as its expression shows":       {annotate("updatedComponentIs('a')")},

		ours + " # beside an unknown plan":              {otherPlan("elsewhere", "")},
		ours + " # beside one that is off":              {admittedPlan(ourStream, offLabel)},
		ours + " # beside another stream's":             {admittedPlan("a/b", ""), nameStream(ourStream)},
		ours + " # by name":                             {admittedPlan(ourStream, ""), namePlan("hypershift-nightly")},
		ours + " # unseen, beside one that is off":      {hidden, otherPlan("elsewhere", offLabel)},
		ours + " # unseen, beside one without a target": {hidden, otherPlan("", "")},
		oursIsOff + " # beside an unknown plan":         {autoReleaseOff, otherPlan("elsewhere", "")},
		oursIsOff + " # unseen, and one has no target":  {autoReleaseOff, hidden, otherPlan("", "")},
	}.check(t, "plan")
	cases{
		ours + " # without a mapping":    {mapping(), otherPlan("elsewhere", offLabel)},
		ours + " # without an admission": {patch("ReleasePlanAdmission", `spec: {origin: other}`), admittedPlan("", "")},
	}.checkAlone(t, "plan")
}

func TestARemedyDoesNotTurnOnAPlanThatMayPromote(t *testing.T) {
	t.Parallel()
	for want, change := range map[string]change{
		"a plan that promotes must stay off": forbid("/releaseplanadmissions"),
		"remove any annotation of that name": all(),
	} {
		report := tasktest.Must(newFixture(t, autoReleaseOff, change).doctor.Examine(t.Context()))
		tasktest.Contains(t, linkOf(report, "plan").Remedy, want)
	}
}

func TestOfTwoNightlyPlansOneMustBeNamed(t *testing.T) {
	t.Parallel()
	_, err := newFixture(t, admittedPlan("a/b", "")).doctor.Examine(t.Context())
	expect.Is(t, err, konflux.ErrWhichPlan, "hypershift-nightly, other")
	tasktest.Equal(t, errors.Is(err, konflux.ErrWhichPlan), true)
}

func TestAdmission(t *testing.T) {
	t.Parallel()
	const blocked = `metadata: {labels: {release.appstudio.openshift.io/block-releases: "true"}}`
	cases{
		"broken: no ReleasePlanAdmission found":      {patch("ReleasePlanAdmission", `spec: {origin: other}`)},
		"broken: blocks releases":                    {patch("ReleasePlanAdmission", blocked)},
		"broken: [operator], and the Snapshot has":   {mapping(`{name: operator}`)},
		"broken: would test only one":                {secondComponent(ourStream)},
		"broken: not an imagestream":                 {mapping(`{name: hypershift-operator-main}`)},
		"unknown: listing the ReleasePlanAdmissions": {forbid("/releaseplanadmissions")},
		"ok: and maps hypershift-operator-main":      {mapping(`{name: an-unbuilt-one}`, operatorEntry)},
	}.check(t, "admission")
}
