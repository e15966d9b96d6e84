package gate_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/gate"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	findings, _ := gate.Linter{}.Lint([]byte(`{"name": "hypershift", "as": "Stable", "expires": "28d"}`))
	for _, finding := range findings {
		fmt.Println(finding)
	}
	// Output:
	// error run-time: expires: "28d" is not a Go duration, which has no days: write 672h for 28
	// warning trap: verify: no job blocks, so every tag is Accepted even if all its jobs fail
}

// with lays a change, in YAML, over a sound config.
func with(change string) []byte {
	base := tasktest.Must(document.Parse([]byte(`{"name": "h", "as": "Layered", "changelogGeneration": "FromImageReferences",
		"layeredImageEnvVar": "OVERRIDE_HYPERSHIFT_OPERATOR_IMAGE", "verify": {"e2e": {"maxRetries": 2, "prowJob": {"name": "periodic-e2e"}}}}`)))
	return tasktest.Must(document.Encode(document.Overlay(base, tasktest.Must(document.Parse(tasktest.Must(kyaml.YAMLToJSON([]byte("{"+change+"}"))))))))
}

func lint(t *testing.T, linter gate.Linter, config []byte, want ...string) {
	t.Helper()
	findings, err := linter.Lint(config)
	tasktest.NoError(t, err)
	if want = slices.DeleteFunc(want, func(w string) bool { return w == "" }); len(findings) != len(want) {
		t.Fatalf("got %v, want %q for %s", findings, want, config)
	}
	for i, finding := range findings {
		tasktest.Contains(t, finding.String(), want[i])
	}
}

func TestRules(t *testing.T) {
	const konflux = "konfluxRelease: {namespace: a, releasePlan: b, secretName: c, cliImage: d"
	for change, want := range map[string]string{
		``:                                            "",
		`MIRRORPREFIX: any-case`:                      "",
		`name: ""`:                                    "error run-time: name",
		`as: layered`:                                 "error run-time: to",
		`as: layered, to: x`:                          "warning trap: as",
		`expires: 672`:                                "a number stands where a string belongs",
		`layeredImageEnvVar: A-B`:                     "not a variable's name",
		`changelogGeneration: ""`:                     "has no changelogs",
		`maxUnreadyReleases: -1`:                      "negative",
		`verify: {e2e: {optinal: true}}`:              `error presubmit: unknown field "optinal"`,
		"message: " + strings.Repeat("x", 17000):      "less than 16k",
		`verify: {e2e: {optional: true}}`:             "no job blocks",
		`verify: {e2e: {async: true}}`:                "async job must be optional",
		`verify: {e2e: {upgradeFrom: PreviousMicro}}`: "error run-time: verify.e2e: upgradeFrom",
		`verify: {e2e: {upgradeFrom: Previous, upgradeFromRelease: {}}}`:           "both upgradeFrom",
		`verify: {e2e: {qualifiers: {q: {approval: true}}}}`:                       "may not set approval",
		`verify: {a: {optional: true, aggregatedProwJob: {}, prowJob: {name: j}}}`: "cannot be optional",
		`verify: {a-4: {prowJob: {name: j}}}`:                                      "retry count",
		`verify: {A_b: {prowJob: {name: j}}}`:                                      "only lower-case",
		`verify: {a: {}}`:                                                          "crashes the controller",
		`verify: {a: {disabled: true}}`:                                            "",
		`verify: {a: {prowJob: {}}}`:                                               "has no name",
		`periodic: {a: {}}`:                                                        "exactly one of",
		`periodic: {a: {cron: often}}`:                                             "does not parse",
		`periodic: {a: {cron: "0 4 * * *", prowJob: {name: j}}, b: {interval: 6h, prowJob: {name: j}}}`: "already uses",
		`publish: {a: {tagRef: {}}}`:                                    "tagRef has no name",
		`publish: {a: {externalRegistry: {registry: r}}}`:               "needs registry and secretName",
		`publish: {a: {tagRef: {name: t}, imageStreamRef: {name: s}}}`:  "only the first",
		`publish: {a: {` + konflux + `, data: {v: "${RELEASE_TAG}"}}}}`: "",
		`publish: {a: {` + konflux + `, data: {v: "${TAG}"}}}}`:         "uses ${TAG}",
		`publish: {a.b: {` + konflux + `}}}`:                            "DNS label",
	} {
		lint(t, gate.Linter{}, with(change), want)
	}
	lint(t, gate.Linter{}, append([]byte("\ufeff"), with("")...), "byte order mark")
	lint(t, gate.Linter{}, []byte("{\r\n\"name\": \"a\",\r\n}"), "line 3")
	lint(t, gate.Linter{}, bytes.Replace(with(""), []byte(`"verify":{`), []byte(`"verify":{"e2e":{},`), 1), `duplicate field "verify.e2e"`)
}

func TestAgainstABase(t *testing.T) {
	linter := gate.Linter{Base: with(`verify: {old: {optional: true, prowJob: {name: j}}}`)}
	lint(t, linter, with(`verify: {new: {optional: true, prowJob: {name: k}}}`))
	lint(t, linter, with(`verify: {new: {prowJob: {name: k}}}`), "should start with", "has no retries")
	lint(t, linter, with(`verify: {old: {prowJob: {name: j}}}`), "has no retries")
	lint(t, linter, with(`verify: {old: {maxRetries: 2, prowJob: {name: j}}}`))
}

func TestAgainstTheReleaseRepo(t *testing.T) {
	repo := func(steps string) gate.Linter {
		return gate.Linter{ReleaseRepo: os.DirFS(tasktest.Dir(t, map[string]string{
			"ci-operator/jobs/o/r/o-r-main-periodics.yaml": `periodics: [{name: periodic-e2e, extra_refs: [{org: o, repo: r, base_ref: main}],
 spec: {containers: [{args: [--target=e2e, --variant=v]}]}}]`,
			"ci-operator/config/o/r/o-r-main__v.yaml":      "tests: [{as: other}, {as: e2e, steps: {" + steps + "}}]",
			"ci-operator/step-registry/w/w-workflow.yaml":  "workflow: {steps: {pre: [{ref: cluster}, {chain: outer}]}}",
			"ci-operator/step-registry/o/outer-chain.yaml": "chain: {steps: [{chain: outer}, {ref: hypershift-install}]}",
			"ci-operator/step-registry/m/multi-chain.yaml": `chain: {steps: [{chain: outer}], env: [{name: HO_MULTI, default: "true"}]}`,
		}))}
	}
	for steps, want := range map[string]string{
		`workflow: w`:                                                 "",
		`workflow: w, pre: [{ref: cluster}]`:                          "does not install through",
		`workflow: gone`:                                              "unknown: the step registry has no workflow gone",
		`pre: [{chain: multi}]`:                                       "sets HO_MULTI",
		`pre: [{chain: multi}], env: {HO_MULTI: "false"}`:             "",
		`workflow: w, env: {INSTALL_FROM_LATEST: "true"}`:             "sets INSTALL_FROM_LATEST",
		`workflow: w, env: {OVERRIDE_HYPERSHIFT_OPERATOR_IMAGE: old}`: "error job",
	} {
		lint(t, repo(steps), with(""), want)
	}
	lint(t, repo("workflow: w"), with(`verify: {e2e: {prowJob: {name: periodic}}}`), "Prow has no periodic job periodic;")
	lint(t, repo("workflow: w"), with(`periodic: {daily: {interval: 24h, prowJob: {name: gone}}}`), "periodic.daily: Prow has no periodic job gone")
}

func TestRealConfigsHaveNoError(t *testing.T) {
	files := tasktest.Must(filepath.Glob(tasktest.PublicData(t, "release-configs/*.json")))
	tasktest.Equal(t, len(files) > 0, true)
	for _, file := range files {
		tasktest.Lacks(t, fmt.Sprint(tasktest.Must(gate.Linter{}.Lint(tasktest.ReadFile(t, file)))), "error ")
	}
}

func FuzzLint(f *testing.F) {
	f.Add(with(`periodic: {a: {cron: "TZ=UTC 1 2 3 4 5"}}, publish: {a: {konfluxRelease: {data: {}}}}`))
	f.Add(with(`periodic: {a: {cron: "TZ=UTC"}}`))
	f.Fuzz(func(t *testing.T, config []byte) {
		if findings, _ := (gate.Linter{}).Lint(config); !json.Valid(config) && len(findings) == 0 {
			t.Error("broken JSON passed")
		}
	})
}
