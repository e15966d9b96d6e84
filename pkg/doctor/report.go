package doctor

import (
	"fmt"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/words"
)

// State is how one link of the chain stands.
type State string

// Waiting will pass without anyone's help. Unknown could not be seen, and may be broken.
const (
	OK      State = "ok"
	Waiting State = "waiting"
	Broken  State = "broken"
	Unknown State = "unknown"
)

// Link is one step on the way to a nightly.
type Link struct {
	Name    string `json:"name"`
	State   State  `json:"state"`
	Message string `json:"message"`
	// Remedy is set for a broken link.
	Remedy string `json:"remedy,omitempty"`
}

// Report is the chain, in order.
type Report []Link

// First returns the first link in a state, or nil.
func (r Report) First(state State) *Link {
	if i := slices.IndexFunc(r, func(l Link) bool { return l.State == state }); i >= 0 {
		return &r[i]
	}
	return nil
}

// These make a link that has no name yet. Its text stays on one line, whatever the cluster's objects hold.

func ok(format string, args ...any) Link      { return newLink(OK, format, args...) }
func waiting(format string, args ...any) Link { return newLink(Waiting, format, args...) }
func broken(format string, args ...any) Link  { return newLink(Broken, format, args...) }
func unknown(format string, args ...any) Link { return newLink(Unknown, format, args...) }

func unknownWithout(what string) Link { return unknown("cannot be checked without the %s", what) }

func newLink(state State, format string, args ...any) Link {
	return Link{State: state, Message: words.OneLine(fmt.Sprintf(format, args...))}
}

func (l Link) withRemedy(format string, args ...any) Link {
	l.Remedy = words.OneLine(fmt.Sprintf(format, args...))
	return l
}

func (l Link) named(name string) Link {
	l.Name = name
	return l
}
