// Package gate lints a release controller's config. The controller and its presubmit apply different rules, so a
// config can merge and then stop its stream; and some mistakes pass both.
package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"
)

const maxConfig = 16 << 10

// The rules' groups.
const (
	// RunTime findings make the controller ignore the stream.
	RunTime = "run-time"
	// Presubmit findings fail the pull request.
	Presubmit = "presubmit"
	// Trap findings are caught by neither.
	Trap = "trap"
	// Change findings are against a base, and Job findings against openshift/release.
	Change = "change"
	Job    = "job"
)

// Finding is one thing that is wrong with a config.
type Finding struct {
	// Severity is error or warning.
	Severity string `json:"severity"`
	Group    string `json:"group"`
	// Path is where it is, such as verify.e2e-aks.
	Path    string `json:"path"`
	Message string `json:"message"`
}

func (f Finding) String() string {
	return fmt.Sprintf("%s %s: %s", f.Severity, f.Group, strings.TrimPrefix(f.Path+": "+f.Message, ": "))
}

const noProwJob = "it has no prowJob, which crashes the controller"

// StopsController reports whether the stream stands still until the finding is mended.
func (f Finding) StopsController() bool {
	return f.Severity == "error" && f.Group == RunTime || f.Message == noProwJob
}

// Linter lints configs. The zero value looks at the config alone.
type Linter struct {
	// Base, unless it is nil, is the config before the change.
	Base []byte
	// ReleaseRepo, unless it is nil, is a checkout of openshift/release.
	ReleaseRepo fs.FS
}

type lint struct {
	config
	findings []Finding
}

func (l *lint) errorIf(wrong bool, group, path, format string, args ...any) {
	if wrong {
		l.findings = append(l.findings, Finding{"error", group, path, fmt.Sprintf(format, args...)})
	}
}

func (l *lint) warnIf(wrong bool, group, path, format string, args ...any) {
	if wrong {
		l.findings = append(l.findings, Finding{"warning", group, path, fmt.Sprintf(format, args...)})
	}
}

// Lint returns the findings, errors first. An error means that the base or the checkout could not be read.
func (linter Linter) Lint(text []byte) ([]Finding, error) {
	l := &lint{findings: []Finding{}}
	if !l.read(text) {
		return l.findings, nil
	}
	l.checkStream()
	for key, entry := range sorted(l.Verify) {
		l.checkVerify(key, entry)
	}
	l.checkPeriodics()
	for key, entry := range sorted(l.Publish) {
		l.checkPublish(key, entry)
	}
	if linter.Base != nil {
		if err := l.checkChange(linter.Base); err != nil {
			return nil, err
		}
	}
	if linter.ReleaseRepo != nil {
		if err := l.checkJobs(linter.ReleaseRepo); err != nil {
			return nil, fmt.Errorf("reading the checkout of openshift/release: %w", err)
		}
	}
	slices.SortStableFunc(l.findings, func(a, b Finding) int { return strings.Compare(a.Severity, b.Severity) })
	return l.findings, nil
}

func (l *lint) read(text []byte) bool {
	if bytes.HasPrefix(text, []byte("\ufeff")) || bytes.IndexByte(text, 0) >= 0 {
		l.errorIf(true, RunTime, "", "the file has a byte order mark or is in UTF-16, which the controller cannot parse: save it as plain UTF-8")
		return false
	}
	if err := json.Unmarshal(text, &l.config); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("line %d: %w", 1+bytes.Count(text[:syntax.Offset], []byte("\n")), err)
		} else if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("line %d: a %s stands where a %s belongs", 1+bytes.Count(text[:wrong.Offset], []byte("\n")), wrong.Value, wrong.Type.Kind())
		}
		l.errorIf(true, RunTime, "", "the controller cannot parse it: %v", err)
		return false
	}
	var compact bytes.Buffer
	_ = json.Compact(&compact, text)
	l.errorIf(compact.Len() > maxConfig, RunTime, "", "release config must be less than 16k, and this has %d bytes without its white space", compact.Len())
	l.warnIf(compact.Len() <= maxConfig && len(text) > maxConfig, RunTime, "", "it has %d bytes, and fits the limit of 16k only if it is annotated without its white space", len(text))

	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	err := strict.Decode(new(config))
	l.errorIf(err != nil, Presubmit, "", "%s, which the controller would ignore", strings.TrimPrefix(fmt.Sprint(err), "json: "))
	repeats, _ := kjson.UnmarshalStrict(text, new(any), kjson.DisallowDuplicateFields)
	for _, repeat := range repeats {
		l.errorIf(true, Trap, "", "%v: the later one wins, so keep one", repeat)
	}
	return true
}

func (l *lint) checkChange(text []byte) error {
	var base config
	if err := json.Unmarshal(text, &base); err != nil && len(bytes.TrimSpace(text)) > 0 {
		return fmt.Errorf("reading the base: %w", err)
	}
	for key, entry := range sorted(l.Verify) {
		old, existed := base.Verify[key]
		// Under its old key another job is new all the same.
		existed = existed && reflect.DeepEqual(old.ProwJob, entry.ProwJob)
		l.warnIf(entry.blocks() && !existed, Change, "verify."+key, `a new job should start with "optional": true, and block only once it has proved stable`)
		l.warnIf(entry.blocks() && (!existed || !old.blocks()) && entry.MaxRetries == 0, Change, "verify."+key,
			`it now blocks and has no retries, so one flake rejects a nightly: add "maxRetries": 2`)
	}
	return nil
}

func sorted[T any](entries map[string]T) iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			if !yield(key, entries[key]) {
				return
			}
		}
	}
}
