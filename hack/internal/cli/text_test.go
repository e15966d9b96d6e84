package cli_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const hostile = "x\n::error::forged\r::error::forged \x1b[2J ##[error]forged"

// wantInert fails if the hostile text did not reach the output, or could act there.
func wantInert(t *testing.T, outcome tasktest.Outcome) {
	t.Helper()
	printed := outcome.Stdout + outcome.Log
	tasktest.Contains(t, printed, "forged")
	tasktest.Lacks(t, printed, "\x1b", "\r", "##[")
	for line := range strings.Lines(printed) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") {
			t.Errorf("outside text starts a line in:\n%s", printed)
		}
	}
}

func TestOutsideTextStaysOnItsLine(t *testing.T) {
	t.Parallel()
	s, sample := tasktest.History(t)
	quoted := jsonOf(hostile)
	s.Konflux.Patch("Release", `status: {conditions: [{type: Released, status: "False", reason: Failed,
  message: `+jsonOf(strings.ReplaceAll(hostile, "\n", " "))+`}]}`)
	stream := s.Streams.Get(sandbox.SampleStream)
	for _, tag := range stream.Spec.Tags {
		tag.Annotations["release.openshift.io/skipped"] = hostile
	}
	s.Streams.Put(stream)

	for _, format := range []string{" -o text", " -o json"} {
		wantInert(t, nightshift(t, "", "status"+format+clusters(s)))
		wantInert(t, nightshift(t, "", "doctor --stuck-after 1000000h -n "+sandbox.SampleNamespace+format+clusters(s)))
		wantInert(t, nightshift(t, `{"verify": {`+quoted+`: {}}}`, "gate lint -"+format))
	}
	wantInert(t, nightshift(t, "", "release --dry-run"+konfluxOf(s)+sample.References.Snapshot))
	wantInert(t, nightshift(t, "", "status"+clusters(s), hostile))
	wantInert(t, nightshift(t, "", "rehearse --print-pipelinerun -p", "ociStorage=x\n::error::forged"))
}

func TestInertJSONHoldsTheSameText(t *testing.T) {
	t.Parallel()
	printed := nightshift(t, strings.Replace(overrides, "example.com/cpo:fix", `"a##[b"`, 1),
		"cpo resolve -o json --file - aws 4.20.1").Stdout
	tasktest.Lacks(t, printed, "##[")
	tasktest.Equal(t, gjson.Get(printed, "image").Str, "a##[b")
}

func TestServersWarningsAreShown(t *testing.T) {
	t.Parallel()
	s, _ := tasktest.History(t)
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		w.Header().Set("Warning", `299 - "this token will stop working"`)
		next.ServeHTTP(w, r)
	})
	outcome := nightshift(t, "", "status -o json"+clusters(s))
	outcome.Succeeded(t, "WARNING: ", "this token will stop working")
	tasktest.Equal(t, json.Valid([]byte(outcome.Stdout)), true)
}
