package reason

import (
	"errors"
	"fmt"
	"testing"

	"github.com/nightshift/nightshift/pkg/network"
)

func TestTheOutermostReasonCounts(t *testing.T) {
	backedOut := New(BackedOut, "was backed out")
	wrapped := fmt.Errorf("mc-1: %w", backedOut)
	harm := With(wrapped, Reason{Code: Harm, Subject: "mc-1"})
	for err, want := range map[error]Reason{
		errors.New("plain"): {},
		wrapped:             {Code: BackedOut},
		harm:                {Code: Harm, Subject: "mc-1"},
	} {
		if got := Of(err); got != want {
			t.Errorf("%q has the reason %+v, want %+v", err, got, want)
		}
	}
	if !errors.Is(harm, backedOut) || harm.Error() != wrapped.Error() {
		t.Errorf("a reason changed the error to %q", harm)
	}
}

func TestACodeHidesNeitherAnOutageNorACause(t *testing.T) {
	refused := SecretRefused.Errorf("ci", "expired")
	for err, want := range map[error]Reason{
		nil:                 {},
		errors.New("plain"): {Code: BadImage, Subject: "a"},
		network.Unavailable(errors.New("no answer")): {},
		refused: {Code: SecretRefused, Subject: "ci"},
	} {
		if got := Of(BadImage.About("a", err)); got != want {
			t.Errorf("%v has the reason %+v, want %+v", err, got, want)
		}
	}
}

func TestADefaultYieldsToEveryOtherReasonAndToAnOutage(t *testing.T) {
	missing := NotFound.Default("repo", errors.New("no manifest"))
	for err, want := range map[error]Reason{
		missing:                                 {Code: NotFound, Subject: "repo"},
		BadData.Default("", missing):            {Code: NotFound, Subject: "repo"},
		BadImage.About("a", missing):            {Code: BadImage, Subject: "a"},
		errors.Join(missing, New(Held, "held")): {Code: Held},
		network.Unavailable(missing):            {},
	} {
		if got := Of(err); got != want {
			t.Errorf("%q has the reason %+v, want %+v", err, got, want)
		}
	}
}
