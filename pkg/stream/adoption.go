package stream

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// Hold is what keeps the controller from adopting.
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

// NextAdoption applies the controller's two gates for a Layered stream.
func (s *Stream) NextAdoption(now time.Time) Adoption {
	switch {
	case s.Imagestream == nil:
		return Adoption{Hold: HoldUnknown, Message: "unknown without the CI cluster"}
	case s.Config.Name == "" || s.Config.EndOfLife:
		return Adoption{Hold: Unwatched, Message: "never: the imagestream's release.openshift.io/config is missing, unreadable or has endOfLife"}
	}
	next := Adoption{Hold: NotHeld}
	var unready []string
	var unknown int
	var arrived time.Time
	for _, n := range s.Nightlies {
		if _, kept := n.Annotations[prefix+"keep"]; n.Ignored || kept && n.State != Candidate {
			continue
		}
		if end := n.Adopted.Add(time.Duration(s.Config.MinCreationIntervalSeconds) * time.Second); !n.Adopted.IsZero() && end.After(next.NotBefore) {
			next.NotBefore = end
		}
		switch {
		case n.State == Verifying:
			unready = append(unready, n.Tag)
		case n.State == Unknown:
			unknown++
		case n.State == Candidate && cmp.Or(n.Arrived.Compare(arrived), strings.Compare(n.Tag, next.Candidate)) > 0:
			next.Candidate, arrived = n.Tag, n.Arrived
		}
	}
	cooldown := "not before " + next.NotBefore.UTC().Format(time.RFC3339) + " (minCreationIntervalSeconds)"
	switch limit := s.Config.MaxUnreadyReleases; {
	case limit > 0 && len(unready) >= limit:
		next.Hold, next.Message = Unready, fmt.Sprintf("after a verdict on %s (maxUnreadyReleases is %d)", words.List(unready), limit)
	case limit > 0 && len(unready)+unknown >= limit:
		next.Hold, next.Message = HoldUnknown, "unknown, as some verdicts are"
	case now.Before(next.NotBefore):
		next.Hold, next.Message = CoolingDown, cooldown
	case next.Candidate == "":
		next.Message = "as soon as a candidate arrives"
	default:
		next.Message = "now"
	}
	if next.Hold != CoolingDown && now.Before(next.NotBefore) {
		next.Message += ", and " + cooldown
	}
	return next
}
