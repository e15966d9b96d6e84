package gate_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/gate"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/expect"
)

const soundConfig = `{
	"name": "h", "as": "Layered", "changelogGeneration": "FromImageReferences",
	"layeredImageEnvVar": "OVERRIDE_HYPERSHIFT_OPERATOR_IMAGE",
	"verify": {"e2e": {"maxRetries": 2, "prowJob": {"name": "periodic-e2e"}}}
}`

// with returns the sound config with a change laid over it. The change is the inside of a YAML flow mapping.
func with(change string) []byte {
	sound := expect.Must(document.Parse([]byte(soundConfig)))
	overlay := expect.Must(document.Parse(expect.Must(kyaml.YAMLToJSON([]byte("{" + change + "}")))))
	return expect.Must(document.Encode(document.Overlay(sound, overlay)))
}

// edited returns the sound config with one piece of its text replaced.
func edited(old, replacement string) []byte {
	return []byte(strings.Replace(soundConfig, old, replacement, 1))
}

// lint fails the test unless there is one finding for each phrase, in order. An empty phrase stands for no finding.
func lint(t *testing.T, linter gate.Linter, config []byte, phrases ...string) []gate.Finding {
	t.Helper()
	findings, err := linter.Lint(config)
	expect.NoError(t, err)
	// The cases have short keys, to be easy to read. TestShortKeys is about those.
	findings = slices.DeleteFunc(findings, isOfShortKey)
	phrases = slices.DeleteFunc(phrases, func(phrase string) bool { return phrase == "" })
	if len(findings) != len(phrases) {
		t.Errorf("got %v, want %q for %.500s", findings, phrases, config)
		return findings
	}
	for i, finding := range findings {
		expect.Contains(t, finding.String(), phrases[i])
	}
	return findings
}

// A rule is a change to the sound config, and a phrase of the one finding that it gives.
type rule struct{ change, want string }

func checkRules(t *testing.T, rules []rule) {
	t.Helper()
	for _, r := range rules {
		lint(t, gate.Linter{}, with(r.change), r.want)
	}
}

func TestStreamRules(t *testing.T) {
	t.Parallel()
	checkRules(t, []rule{
		{``, ""},
		{`MIRRORPREFIX: any-case`, ""},
		{`name: ""`, "error run-time: name"},
		{`as: layered`, "error run-time: to"},
		{`as: layered, to: x`, "warning trap: as"},
		{`as: Integration, to: x`, ""},
		{`as: Stable, to: x`, ""},
		{`expires: 672h`, ""},
		{`expires: null`, ""},
		{`expires: ""`, `error run-time: expires: "" is not a Go duration: write one`},
		{`expires: 28d`, "error run-time: expires"},
		{`layeredImageEnvVar: A-B`, "error run-time: layeredImageEnvVar"},
		{`changelogGeneration: ""`, "warning trap: changelogGeneration"},
		{`changelogGeneration: Git`, "error trap: changelogGeneration"},
		{`referenceMode: private`, "error trap: referenceMode"},
		{`maxUnreadyReleases: -1`, "error trap: maxUnreadyReleases"},
		{`minCreationIntervalSeconds: -1`, "error trap: minCreationIntervalSeconds"},
		{`verify: {e2e: {optional: true}}`, "warning trap: verify: no job blocks"},
		{`verify: {e2e: {disabled: true}}`, "warning trap: verify: no job blocks"},
	})
}

func TestVerifyRules(t *testing.T) {
	t.Parallel()
	const job = "prowJob: {name: j}"
	checkRules(t, []rule{
		{`verify: {"": {` + job + `}}`, "error run-time: verify.: the key is empty"},
		{`verify: {a: {prowJob: {}}}`, "error run-time: verify.a: its prowJob has no name"},
		{`verify: {a: {prowJob: {}, disabled: true}}`, "error run-time: verify.a: its prowJob has no name"},
		{`verify: {e2e: {aggregatedProwJob: {prowJob: {}}}}`, ""},
		{`verify: {e2e: {layeredImageEnvVar: 1A}}`, "error run-time: verify.e2e: layeredImageEnvVar"},
		{`verify: {e2e: {upgradeFrom: PreviousMicro}}`, "error run-time: verify.e2e: upgradeFrom"},
		{`verify: {e2e: {upgradeFrom: Previous, upgradeFromRelease: {}}}`, "error presubmit: verify.e2e: it has both"},
		{`verify: {a: {async: true, optional: true, ` + job + `}}`, ""},
		{`verify: {a: {async: true, ` + job + `}}`, "error presubmit: verify.a: an async job"},
		{`verify: {a: {async: true, optional: true, maxRetries: 1, ` + job + `}}`, "an async job"},
		{`verify: {a: {optional: true, aggregatedProwJob: {}, ` + job + `}}`, "cannot be optional"},
		{`verify: {a-4: {` + job + `}}`, "error presubmit: verify.a-4: the key ends in a dash"},
		{`verify: {e2e: {qualifiers: {q: {enabled: true, approval: null}}}}`, ""},
		{`verify: {e2e: {qualifiers: {q: {approval: true}}}}`, "error presubmit: verify.e2e: the qualifier q"},
		{`verify: {e2e: {qualifiers: {q: {approval: false}}}}`, "error presubmit: verify.e2e: the qualifier q"},
		{`verify: {a: {}}`, "error trap: verify.a: it has no prowJob"},
		{`verify: {a: {disabled: true}}`, ""},
		{`verify: {e2e: {maxRetries: -1}}`, "error trap: verify.e2e: maxRetries"},
		{`verify: {A_b: {` + job + `}}`, "warning trap: verify.A_b: the key goes into"},
		{`upgrade: {aws: {}}`, "error trap: upgrade.aws: it has no prowJob"},
		{`upgrade: {aws: {disabled: true}, gcp: {prowJob: {}}}`, ""},
	})
}

const shortKey = "the key is too short"

func isOfShortKey(f gate.Finding) bool { return strings.HasPrefix(f.Message, shortKey) }

func TestShortKeys(t *testing.T) {
	t.Parallel()
	const job = "prowJob: {name: j}"
	for change, want := range map[string]string{
		`verify: {e2e: null, seventeen-letters: {` + job + `}}`:              "error trap: verify.seventeen-letters",
		`verify: {e2e: null, exactly-18-letters: {` + job + `}}`:             "",
		`verify: {e2e: {optional: true}, exactly-18-letters: {` + job + `}}`: "warning trap: verify.e2e: " + shortKey,
		`verify: {e2e: {disabled: true}, exactly-18-letters: {` + job + `}}`: "",
		`as: Stable`: "",
	} {
		config := bytes.Replace(with(change), []byte(`"e2e":null,`), nil, 1)
		findings := expect.Must(gate.Linter{}.Lint(config))
		expect.Equal(t, len(findings), min(len(want), 1))
		expect.Contains(t, fmt.Sprint(findings), want)
	}
}

func TestPeriodicRules(t *testing.T) {
	t.Parallel()
	periodic := func(fields string) string { return `periodic: {a: {prowJob: {name: j}, ` + fields + `}}` }
	const unparsed = "error presubmit: periodic.a: its schedule does not parse"
	checkRules(t, []rule{
		{periodic(`cron: "0 4 * * *"`), ""},
		{periodic(`cron: "0 0 4 * * *"`), ""},
		{periodic(`cron: "@daily", upgradeFrom: PreviousMinus1`), ""},
		{periodic(``), "exactly one of"},
		{periodic(`cron: "@daily", interval: 6h`), "exactly one of"},
		{periodic(`interval: 1d`), unparsed},
		{periodic(`cron: often`), unparsed},
		{periodic(`cron: "CRON_TZ=UTC 0 4 * * *"`), unparsed},
		{periodic(`cron: "TZ=UTC"`), unparsed},
		{periodic(`cron: "TZ=UTC 0 4 * * *"`), "warning trap: periodic.a: Prow puts TZ=UTC before"},
		{periodic(`interval: 6h, upgradeFrom: Previous, upgradeFromRelease: {}`), "it has both"},
		{`periodic: {a: {interval: 6h}}`, "error presubmit: periodic.a: it has no prowJob"},
		{`periodic: {a: {interval: 6h, prowJob: {}}}`, "warning trap: periodic.a: its prowJob has no name"},
		{
			`periodic: {a: {interval: 1h, prowJob: {name: j}}, b: {interval: 6h, prowJob: {name: j}}}`,
			"error presubmit: periodic.b: periodic.a already uses the job j",
		},
	})
}

func TestPublishRules(t *testing.T) {
	t.Parallel()
	konflux := func(key, more string) string {
		const fields = "namespace: a, releasePlan: b, secretName: c, cliImage: d"
		return fmt.Sprintf("publish: {%s: {konfluxRelease: {%s, %s}}}", key, fields, more)
	}
	checkRules(t, []rule{
		{`publish: {"": {}}`, "error run-time: publish.: the key is empty"},
		{`publish: {a: {tagRef: {}}}`, "error run-time: publish.a: tagRef has no name"},
		{`publish: {a: {tagRef: {name: latest}}}`, `error trap: publish.a: tagRef keeps putting the tag "latest"`},
		{`publish: {a: {tagRef: {name: latest}, disabled: true}}`, ""},
		{`publish: {a: {tagRef: {name: latest}}}, as: Stable`, ""},
		{`publish: {a: {imageStreamRef: {}}}`, "error run-time: publish.a: imageStreamRef has no name"},
		{`publish: {a: {externalRegistry: {registry: r}}}`, "needs registry and secretName, and lacks secretName"},
		{`publish: {a: {externalRegistry: {secretName: s}}}`, "needs registry and secretName, and lacks registry"},
		{`publish: {a: {tagRef: {name: t}, imageStreamRef: {name: s}}}, as: Stable`, "only the first"},
		{`publish: {a: {imageStreamRef: {name: s}, externalRegistry: {registry: r, secretName: s}}}`, "only the first"},
		{konflux("a", `data: {v: ["${RELEASE_TAG}", 1]}`), ""},
		{konflux("a", `data: null`), ""},
		{konflux("a", `data: {v: "${TAG}"}`), "uses ${TAG}"},
		{konflux("a", `data: [1]`), "must be an object"},
		{konflux("a", "") + ", as: Integration, to: x", "needs a Stable or Layered stream"},
		{konflux("a.b", ""), "DNS label"},
		{konflux(strings.Repeat("a", 47), ""), ""},
		{konflux(strings.Repeat("a", 48), ""), "at most 47 characters"},
	})
	lint(t, gate.Linter{}, with(`publish: {a: {konfluxRelease: {}}}`),
		"lacks cliImage", "lacks namespace", "lacks releasePlan", "lacks secretName")
	repeated := bytes.Replace(with(konflux("a", `data: {v: 1}`)), []byte(`"v":1`), []byte(`"v":1,"v":2`), 1)
	lint(t, gate.Linter{}, repeated, `duplicate field "publish.a.konfluxRelease.data.v"`)
}

func TestReading(t *testing.T) {
	t.Parallel()
	const unparsed = "error run-time: the controller cannot parse it: "
	for _, c := range []struct {
		config []byte
		want   string
	}{
		{[]byte("\ufeff" + soundConfig), "byte order mark"},
		{[]byte("{\x00}\x00"), "UTF-16"},
		{[]byte("{\r\n\"name\": \"a\",\r\n}"), unparsed + "line 3"},
		{[]byte("[]"), unparsed + "line 1"},
		{nil, unparsed + "line 1"},
		{with(`name: {}`), "stands where a string belongs"},
		{with(`expires: 672`), "a number stands where a string belongs"},
		{with(`verify: {e2e: {qualifiers: {q: {failureLabels: [a, 1]}}}}`), "a number stands where a string belongs"},
		{append([]byte("\n"), edited(`2,`, `"2",`)...), unparsed + "line 5: a string stands where"},
		{with("message: " + strings.Repeat("x", 17000)), "error run-time: release config must be less than 16k"},
		{edited("{", "{"+strings.Repeat(" ", 17000)), "warning run-time: it has 17"},
		{with(`verify: {e2e: {optinal: true}}`), `error presubmit: unknown field "optinal"`},
		{with(`verify: {e2e: {launch: {}}}`), `error presubmit: unknown field "launch"`},
		{with(`verify: {e2e: {upgradeFromRelease: {prerelease: {version_bounds: {lower: a}}}}}`), ""},
		{edited(`"verify": {`, `"verify": {"e2e": {}, `), `error trap: duplicate field "verify.e2e"`},
		{edited(`"name"`, `"Name": "other", "name"`), `error trap: duplicate field "name"`},
	} {
		lint(t, gate.Linter{}, c.config, c.want)
	}
}

func TestEveryUnknownFieldIsReported(t *testing.T) {
	t.Parallel()
	config := with(`a: 1, verify: {e2e: {a: 1, qualifiers: {q: {notifications: {jira: {escalations: [{b: 1}]}}}}}}`)
	lint(t, gate.Linter{}, config,
		`error presubmit: unknown field "a", which the controller would ignore: it is at the top level`,
		`error presubmit: unknown field "a", which the controller would ignore: it is in verify.e2e`,
		`error presubmit: unknown field "b"`)
}

func TestErrorsComeFirst(t *testing.T) {
	t.Parallel()
	lint(t, gate.Linter{}, with(`changelogGeneration: "", verify: {a: {}}`), "error trap", "warning trap")
}

func TestStopsController(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		config []byte
		stops  bool
	}{
		{with(`expires: ""`), true},
		{with(`verify: {a: {}}`), true},
		{with(`periodic: {a: {interval: 6h}}`), true},
		{with(`periodic: {a: {interval: 6h, prowJob: {}}}`), false},
		{with(`unknown: 1`), false},
		{edited("{", "{"+strings.Repeat(" ", 17000)), false},
	} {
		for _, base := range [][]byte{nil, c.config} {
			finding := slices.DeleteFunc(expect.Must(gate.Linter{Base: base}.Lint(c.config)), isOfShortKey)[0]
			if finding.StopsController() != c.stops {
				t.Errorf("StopsController is %t for %s", !c.stops, finding)
			}
		}
	}
}

func TestRealConfigsHaveNoError(t *testing.T) {
	t.Parallel()
	files := expect.Must(filepath.Glob(expect.PublicData(t, "release-configs/*.json")))
	expect.Equal(t, len(files) > 0, true)
	for _, file := range files {
		findings := expect.Must(gate.Linter{}.Lint(expect.ReadFile(t, file)))
		expect.Lacks(t, fmt.Sprint(findings), "error ")
	}
}

func FuzzLint(f *testing.F) {
	f.Add(with(`periodic: {a: {cron: "TZ=UTC 1 2 3 4 5"}}, publish: {a: {konfluxRelease: {data: {}}}}`))
	f.Add(with(`periodic: {a: {cron: "TZ=UTC"}}, hide: [1]`))
	f.Fuzz(func(t *testing.T, config []byte) {
		if len(expect.Must(gate.Linter{}.Lint(config))) == 0 && !json.Valid(config) {
			t.Error("broken JSON passed")
		}
		if len(bytes.TrimSpace(config)) == 0 {
			return // An empty base is no file.
		}
		for _, finding := range expect.Must(gate.Linter{Base: config}.Lint(config)) {
			if finding.Severity == "error" {
				t.Errorf("nothing changed, and there is the finding %s", finding)
			}
		}
	})
}
