package gate_test

import (
	"testing"
	"testing/fstest"

	"github.com/nightshift/nightshift/pkg/gate"
	"github.com/nightshift/nightshift/pkg/internal/expect"
)

const (
	jobsFile  = "ci-operator/jobs/o/r/o-r-main-periodics.yaml"
	periodics = `periodics:
- &e2e
  name: periodic-e2e
  cluster: build01
  extra_refs: [{org: o, repo: r, base_ref: main}]
  spec: {containers: [{args: [--target=e2e, --variant=v]}]}
- {<<: *e2e, name: periodic-twin}
- {<<: *e2e, name: on-default, cluster: default}
- {<<: *e2e, name: no-test, spec: {containers: [{args: [--target=gone, --variant=v]}]}}
- {<<: *e2e, name: no-config, spec: {}}
- {name: no-refs, cluster: build01}
- {name: unplaced}
`
)

// checkout returns a small openshift/release, in which the job periodic-e2e runs a test with these steps.
func checkout(steps string) fstest.MapFS {
	const registry = "ci-operator/step-registry/"
	files := fstest.MapFS{}
	for name, text := range map[string]string{
		jobsFile: periodics,
		"ci-operator/jobs/other/other-periodics.yaml": "[a file that names none of the jobs is not parsed",
		"ci-operator/jobs/o/r/o-r-presubmits.yaml":    "[nor is a file of presubmits, though it names periodic-e2e",
		"ci-operator/config/o/r/o-r-main__v.yaml":     "tests: [{as: other}, {as: e2e, steps: {" + steps + "}}]",

		registry + "w-workflow.yaml":     "workflow: {steps: {pre: [{ref: cluster}, {chain: outer}]}}",
		registry + "late-workflow.yaml":  "workflow: {steps: {test: [{chain: outer}]}}",
		registry + "multi-workflow.yaml": "workflow: {steps: {pre: [{chain: outer}], env: {HO_MULTI: true}}}",
		registry + "o/outer-chain.yaml":  "chain: {steps: [{chain: outer}, {ref: hypershift-install}]}",
		registry + "m/multi-chain.yaml":  `chain: {steps: [{chain: outer}], env: [{name: HO_MULTI, default: "true"}]}`,
		registry + "broken-chain.yaml":   "chain: {steps: [{chain: gone}]}",
	} {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

func TestAJobMustInstallTheNightly(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ steps, want string }{
		{`workflow: w`, ""},
		{`workflow: late`, ""},
		{`workflow: w, pre: [{ref: cluster}]`, "error job: verify.e2e: it does not install through"},
		{`workflow: late, test: []`, "error job: verify.e2e: it does not install through"},
		{`workflow: gone`, "unknown: the step registry has no workflow gone"},
		{`pre: [{chain: broken}]`, "unknown: the step registry has no chain gone"},
		{`pre: [{chain: multi}]`, "warning job: verify.e2e: its test sets HO_MULTI"},
		{`workflow: multi`, "sets HO_MULTI"},
		{`pre: [{chain: multi}], env: {HO_MULTI: "false"}`, ""},
		{`workflow: w, env: {INSTALL_FROM_LATEST: "true"}`, "sets INSTALL_FROM_LATEST"},
		{`workflow: w, env: {OVERRIDE_HYPERSHIFT_OPERATOR_IMAGE: old}`, "error job: verify.e2e: its test sets OVERRIDE"},
	} {
		lint(t, gate.Linter{ReleaseRepo: checkout(c.steps)}, with(""), c.want)
	}
}

func TestAJobMustLaunch(t *testing.T) {
	t.Parallel()
	linter := gate.Linter{ReleaseRepo: checkout("workflow: w")}
	verify := func(job string) string { return `verify: {e2e: {prowJob: {name: ` + job + `}}}` }
	periodic := func(job string) string { return `periodic: {a: {interval: 24h, prowJob: {name: ` + job + `}}}` }
	aggregator := func(job string) string { return `verify: {e2e: {aggregatedProwJob: {prowJob: {name: ` + job + `}}}}` }
	for _, r := range []rule{
		{verify("periodic"), "error job: verify.e2e: Prow has no periodic job periodic; if it blocks"},
		{verify("on-default"), "error job: verify.e2e: the cluster of the job on-default is unset or default"},
		{verify("unplaced") + ", as: Stable", "error job: verify.e2e: the cluster of the job unplaced"},
		{verify("no-test"), `o-r-main__v.yaml has no test "gone"`},
		{verify("no-config"), "o-r-main.yaml: file does not exist"},
		{verify("no-refs"), "has no extra_refs"},
		{verify("no-refs") + ", as: Stable", ""},
		{`verify: {a: {disabled: true, prowJob: {name: gone}}}`, ""},
		{`layeredImageEnvVar: ""`, "error job: verify.e2e: it gets the image in LAYERED_IMAGE_LATEST"},
		{`verify: {e2e: {layeredImageEnvVar: OTHER}}`, "it gets the image in OTHER"},
		{periodic("no-refs"), ""},
		{periodic("gone"), "error job: periodic.a: Prow has no periodic job gone"},
		{periodic("unplaced"), "error job: periodic.a: the cluster"},
		{aggregator("no-refs"), ""},
		{aggregator(`""`), ""},
		{aggregator("gone"), "error job: verify.e2e.aggregatedProwJob: Prow has no periodic job gone"},
		{aggregator("on-default"), "error job: verify.e2e.aggregatedProwJob: the cluster"},
		{`upgrade: {a: {prowJob: {name: gone}}}`, ""},
		{`upgrade: {a: {}}, as: Stable`, "it has no prowJob"},
		{`upgrade: {a: {prowJob: {name: gone}, disabled: true}}, as: Stable`, ""},
		{`upgrade: {a: {prowJob: {name: gone}}}, as: Stable`, "error job: upgrade.a: Prow has no periodic job gone"},
	} {
		lint(t, linter, with(r.change), r.want)
	}
	lint(t, linter, with(periodic(`""`)), "Prow has no periodic job without a name", "so it never runs")
}

func TestACheckoutThatCannotBeRead(t *testing.T) {
	t.Parallel()
	_, err := gate.Linter{ReleaseRepo: fstest.MapFS{}}.Lint(with(""))
	expect.ErrorContains(t, err, "reading the checkout of openshift/release", "ci-operator/jobs")

	_, err = gate.Linter{ReleaseRepo: fstest.MapFS{jobsFile: {Data: []byte("[periodic-e2e")}}}.Lint(with(""))
	expect.ErrorContains(t, err, jobsFile)
}
