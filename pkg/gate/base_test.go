package gate_test

import (
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/gate"
	"github.com/nightshift/nightshift/pkg/internal/expect"
)

const excused = "(the base has it too, so it is only a warning)"

func TestAJobThatBeginsToBlock(t *testing.T) {
	t.Parallel()
	linter := gate.Linter{Base: with(`verify: {old: {optional: true, prowJob: {name: j}}}`)}
	lint(t, linter, with(`verify: {new: {optional: true, prowJob: {name: k}}}`))
	lint(t, linter, with(`verify: {new: {prowJob: {name: k}}}`), "should start with", "has no retries")
	lint(t, linter, with(`verify: {old: {prowJob: {name: j}}}`), "warning change: verify.old: it now blocks")
	lint(t, linter, with(`verify: {old: {maxRetries: 2, prowJob: {name: j}}}`))
	lint(t, linter, with(`verify: {e2e: {maxRetries: 0}}`))
	lint(t, linter, with(`verify: {e2e: {prowJob: {name: other}}}`), "should start with")
	lint(t, gate.Linter{Base: []byte{}}, with(`name: ""`), "error run-time: name", "should start with")
}

func TestOnlyWhatTheChangeBringsInIsAnError(t *testing.T) {
	t.Parallel()
	const (
		job       = "prowJob: {name: j}, maxRetries: 2"
		everyHour = "{interval: 1h, prowJob: {name: j}}"
	)
	long := strings.Repeat("x", 17000)
	for name, c := range map[string]struct {
		base, changed string
		want          []string
	}{
		"an old error":   {`expires: 28d`, `expires: 28d, hide: true`, []string{excused}},
		"an old warning": {`changelogGeneration: ""`, `changelogGeneration: ""`, []string{"(the base has it too)"}},
		"a mended error": {`expires: 28d`, ``, nil},
		"another value":  {`expires: 28d`, `expires: 29d`, []string{"error run-time: expires"}},
		"another size":   {"message: " + long, "message: longer" + long, []string{excused}},
		"a new unknown field after an old one": {
			`a: 1`, `a: 1, b: 1`, []string{`error presubmit: unknown field "b"`, `warning presubmit: unknown field "a"`},
		},
		"an old unknown field in a new place": {
			`a: 1`, `verify: {e2e: {a: 1}}`, []string{`error presubmit: unknown field "a"`},
		},
		"an old flaw once more": {
			`verify: {e2e: {qualifiers: {q: {notifications: {jira: {escalations: [{a: 1}]}}}}}}`,
			`verify: {e2e: {qualifiers: {q: {notifications: {jira: {escalations: [{a: 1}, {a: 1}]}}}}}}`,
			[]string{"error presubmit", excused},
		},
		"a new wrong type after an old one":   {`hide: 1`, `hide: 1, to: 1`, []string{"error run-time"}},
		"an old wrong type in a new place":    {`message: 1`, `to: 1`, []string{"error run-time"}},
		"a new flaw behind an old wrong type": {`hide: 1`, `hide: 1, name: ""`, []string{"error run-time: name", excused}},
		"one of three repeats removed": {
			`periodic: {a: ` + everyHour + `, b: ` + everyHour + `, c: ` + everyHour + `}`,
			`periodic: {b: ` + everyHour + `, c: ` + everyHour + `}`,
			[]string{excused},
		},
		"an entry that newly blocks": {
			`verify: {a-1: {optional: true, x: 1, ` + job + `}}`, `verify: {a-1: {x: 1, ` + job + `}}`,
			[]string{"error presubmit: unknown field", "error presubmit: verify.a-1"},
		},
		"an entry that stops blocking": {
			`verify: {a-1: {` + job + `}}`, `verify: {a-1: {optional: true, ` + job + `}}`, []string{excused},
		},
		"a newly enabled job": {
			`verify: {a-1: {optional: true, disabled: true, ` + job + `}}`, `verify: {a-1: {optional: true, ` + job + `}}`,
			[]string{"error presubmit"},
		},
		"a newly enabled upgrade": {
			`upgrade: {a: {disabled: true, x: 1, prowJob: {}}}`, `upgrade: {a: {x: 1, prowJob: {}}}`,
			[]string{"error presubmit"},
		},
		"a newly enabled publish step": {
			`publish: {a: {disabled: true, imageStreamRef: {}}}`, `publish: {a: {imageStreamRef: {}}}`,
			[]string{"error run-time"},
		},
		"a stream that stays ended":     {`endOfLife: true, to: 1`, `endOfLife: true, to: 1`, []string{excused}},
		"a stream that returns to life": {`endOfLife: true, expires: 28d`, `expires: 28d`, []string{"error run-time"}},
	} {
		t.Run(name, func(t *testing.T) {
			for _, finding := range lint(t, gate.Linter{Base: with(c.base)}, with(c.changed), c.want...) {
				expect.Equal(t, finding.Severity == "warning", strings.Contains(finding.Message, "the base has it too"))
			}
		})
	}
}

func TestABaseThatCannotBeParsed(t *testing.T) {
	t.Parallel()
	trailingComma := edited(`"periodic-e2e"`, `"periodic-e2e",`)
	linter := gate.Linter{Base: trailingComma}
	lint(t, linter, with(""), "warning change: the base cannot be parsed")
	lint(t, linter, with(`name: ""`), "error run-time: name", "the base cannot be parsed")
	lint(t, linter, append([]byte("\n\n"), trailingComma...), excused, "was not checked")
	lint(t, linter, []byte("{"), "error run-time")

	wrongType := edited(`2,`, `"2",`)
	lint(t, gate.Linter{Base: wrongType}, with(""))
	lint(t, gate.Linter{Base: wrongType}, append([]byte("\n\n"), wrongType...), excused)

	marked := func(config []byte) []byte { return append([]byte("\ufeff"), config...) }
	lint(t, gate.Linter{Base: marked(with(""))}, with(""))
	lint(t, gate.Linter{Base: marked(with(""))}, marked(with(`name: ""`)), "error run-time: name", excused)
}

func TestOldFlawsOfJobs(t *testing.T) {
	t.Parallel()
	const informing = `verify: {a: {optional: true, prowJob: {name: unplaced}}}, as: Stable`
	linter := gate.Linter{Base: with(informing), ReleaseRepo: checkout("workflow: w")}
	lint(t, linter, with(informing+", hide: true"), excused)
	lint(t, linter, with(`verify: {a: {maxRetries: 2, prowJob: {name: unplaced}}}, as: Stable`), "error job: verify.a")

	aggregated := func(fields string) []byte {
		return with(`verify: {e2e: {aggregatedProwJob: {prowJob: {name: gone}}, ` + fields + `}}`)
	}
	linter.Base = aggregated("optional: true")
	lint(t, linter, aggregated(""), "error job: verify.e2e.aggregatedProwJob")

	// Both jobs run the same test, so their findings have the same words.
	linter = gate.Linter{Base: with(""), ReleaseRepo: checkout("pre: [{ref: cluster}]")}
	lint(t, linter, with("hide: true"), excused)
	lint(t, linter, with(`verify: {e2e: {prowJob: {name: periodic-twin}}}`),
		"error job: verify.e2e: it does not install", "should start with")
}
