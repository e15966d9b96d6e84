package stream

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/releasecontroller"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// Hold says why the controller does not adopt a candidate now.
type Hold string

// With NotHeld the controller takes the next candidate at once.
const (
	NotHeld     Hold = "none"
	Unwatched   Hold = "unwatched"
	Unready     Hold = "unready"
	CoolingDown Hold = "cooldown"
	HoldUnknown Hold = "unknown"
)

// Adoption says when the controller can next adopt a candidate.
type Adoption struct {
	Hold Hold `json:"hold"`
	// NotBefore is the end of the latest cooldown, which may have passed.
	NotBefore time.Time `json:"notBefore,omitzero"`
	// Candidate is the tag that it would take: the last to have arrived.
	Candidate string `json:"candidate,omitempty"`
	Message   string `json:"message"`
}

// NextAdoption says when the controller can next adopt a candidate of a Layered stream. It waits while too many
// nightlies have no verdict, and for some time after each adoption.
func (s *Stream) NextAdoption(now time.Time) Adoption {
	if s.Imagestream == nil {
		return Adoption{Hold: HoldUnknown, Message: "unknown without the CI cluster"}
	}
	if s.Config.Name == "" || s.Config.EndOfLife {
		const never = "never: the imagestream's " + releasecontroller.ConfigKey + " is missing, unreadable or has endOfLife"
		return Adoption{Hold: Unwatched, Message: never}
	}
	next := Adoption{Hold: NotHeld, Candidate: s.nextCandidate()}
	interval := time.Duration(s.Config.MinCreationIntervalSeconds) * time.Second
	var unready, unknown []string
	for _, n := range s.Nightlies {
		_, kept := n.Annotations[releasecontroller.KeepKey]
		if kept || n.Ignored {
			continue
		}
		if !n.Adopted.IsZero() && n.Adopted.Add(interval).After(next.NotBefore) {
			next.NotBefore = n.Adopted.Add(interval)
		}
		switch {
		case n.State == Verifying, n.State == Importing && !n.Adopted.IsZero():
			unready = append(unready, n.Tag)
		case n.State == Unknown:
			unknown = append(unknown, n.Tag)
		}
	}

	limit := s.Config.MaxUnreadyReleases
	coolingDown := now.Before(next.NotBefore)
	cooldown := "not before " + next.NotBefore.UTC().Format(time.RFC3339) + " (minCreationIntervalSeconds)"
	switch {
	case limit > 0 && len(unready) >= limit:
		next.Hold = Unready
		next.Message = fmt.Sprintf("after a verdict on %s (maxUnreadyReleases is %d)", words.List(unready), limit)
	case limit > 0 && len(unready)+len(unknown) >= limit:
		next.Hold, next.Message = HoldUnknown, "unknown, as some verdicts are"
	case coolingDown:
		next.Hold, next.Message = CoolingDown, cooldown
	case next.Candidate == "":
		next.Message = "as soon as a candidate arrives"
	default:
		next.Message = "now"
	}
	if coolingDown && next.Hold != CoolingDown {
		next.Message += ", and " + cooldown
	}
	return next
}

// nextCandidate chooses as the controller does: the last to arrive, and of equals the greater name.
func (s *Stream) nextCandidate() string {
	candidates := s.In(Candidate)
	if len(candidates) == 0 {
		return ""
	}
	return slices.MaxFunc(candidates, func(a, b *Nightly) int {
		return cmp.Or(a.Arrived.Compare(b.Arrived), strings.Compare(a.Tag, b.Tag))
	}).Tag
}
