package doctor

import (
	"fmt"
	"net/url"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/scrub"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/stream"
)

// State is how one link of the chain stands.
type State string

// A Waiting link needs no action. An Unknown one could not be checked, and may be broken.
const (
	OK      State = "ok"
	Waiting State = "waiting"
	Broken  State = "broken"
	Unknown State = "unknown"
)

// The names of the links, in order. The watcher stores them, and tells the exported ones apart.
const (
	LinkBuild        = "build"
	LinkSnapshot     = "snapshot"
	LinkPlan         = "plan"
	LinkAdmission    = "admission"
	linkRelease      = "release"
	linkPipeline     = "pipeline"
	linkKubeconfig   = "kubeconfig"
	LinkStream       = "stream"
	linkTags         = "tags"
	linkCadence      = "cadence"
	linkVerification = "verification"
	LinkFreshness    = "freshness"
	linkAcceptance   = "acceptance"
	linkRoom         = "room"
	LinkPromotion    = "promotion"
)

// Link is one step on the way to a nightly.
type Link struct {
	Name string `json:"name"`
	// Stream is the imagestream that the link is about. It is set only in a report of several.
	Stream  string `json:"stream,omitempty"`
	State   State  `json:"state"`
	Message string `json:"message"`
	// Remedy is set for a broken link.
	Remedy string `json:"remedy,omitempty"`
	// URL is a page to open. It is set for a broken link.
	URL string `json:"url,omitempty"`
	// Expected is set for an unknown link if a healthy stream also lacks this information, such as an archived build.
	Expected bool     `json:"outOfSight,omitempty"`
	Warnings Warnings `json:"warning,omitempty"`
	// Held is set only for the link promotion.
	Held []Held `json:"held,omitempty"`
	// Consequence is set for a link that is unknown only because another is.
	Consequence bool `json:"-"`
}

// Label is the link's name, and its stream if it has one.
func (l Link) Label() string {
	if l.Stream == "" {
		return l.Name
	}
	return l.Name + " of " + l.Stream
}

// Report is what Examine found.
type Report struct {
	Links
	// Streams are those that could be read.
	Streams []Seen
}

// Seen is a stream as the doctor saw it.
type Seen struct {
	Source stream.Source
	Stream *stream.Stream
}

// Links are the chain, in order.
type Links []Link

// First returns the first link in a state, or nil.
func (r Links) First(state State) *Link {
	if i := slices.IndexFunc(r, func(l Link) bool { return l.State == state }); i >= 0 {
		return &r[i]
	}
	return nil
}

// FirstUnchecked returns the first check that could not run, or nil. It ignores expected gaps, and prefers a cause to
// its consequences.
func (r Links) FirstUnchecked() *Link {
	var fallback *Link
	for i, link := range r {
		switch {
		case link.State != Unknown || link.Expected:
		case !link.Consequence:
			return &r[i]
		case fallback == nil:
			fallback = &r[i]
		}
	}
	return fallback
}

// These make a link that has no name yet. Its text stays on one line, whatever the cluster's objects hold.

func ok(format string, args ...any) Link      { return newLink(OK, format, args...) }
func waiting(format string, args ...any) Link { return newLink(Waiting, format, args...) }
func broken(format string, args ...any) Link  { return newLink(Broken, format, args...) }
func unknown(format string, args ...any) Link { return newLink(Unknown, format, args...) }

func unknownWithout(what string) Link { return consequence("cannot be checked without the %s", what) }

func consequence(format string, args ...any) Link {
	link := unknown(format, args...)
	link.Consequence = true
	return link
}

func expectedGap(format string, args ...any) Link {
	link := unknown(format, args...)
	link.Expected = true
	return link
}

func newLink(state State, format string, args ...any) Link {
	return Link{State: state, Message: words.OneLine(fmt.Sprintf(format, args...))}
}

func (l Link) withRemedy(format string, args ...any) Link {
	l.Remedy = words.OneLine(fmt.Sprintf(format, args...))
	return l
}

// withURL takes only a web address, since it comes from an object that others may write.
func (l Link) withURL(address string) Link {
	parsed, err := url.Parse(scrub.Text(address))
	if err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http") {
		l.URL = parsed.String()
	}
	return l
}

// orURL gives a broken link that has no page the first of these that is one.
func (l Link) orURL(addresses ...string) Link {
	for _, address := range addresses {
		if l.State == Broken && l.URL == "" {
			l = l.withURL(address)
		}
	}
	return l
}

func (l Link) withWarnings(warnings Warnings) Link {
	l.Warnings = slices.Concat(l.Warnings, warnings)
	return l
}

func (l Link) named(name string) Link {
	l.Name = name
	return l
}
