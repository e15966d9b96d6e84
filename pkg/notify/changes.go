package notify

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/stream"
)

const (
	// outageLink stands, among the broken links, for all those that cannot be checked.
	outageLink  = "outage"
	remindAfter = 24 * time.Hour
)

// noteLinks queues a message for the links that have broken, one for those that have mended, and the daily reminder.
func (s *state) noteLinks(report doctor.Links, now time.Time, outageAfter time.Duration, page string) {
	if s.Broken == nil {
		s.Broken = map[string]time.Time{}
	}
	outage := s.outage(report, now, outageAfter, page)
	if outage.State != doctor.Broken && clusterUnreadable(report) {
		return
	}
	s.splitOldKeys(report)
	var broke, still, mended []doctor.Link
	for _, link := range slices.Concat(report, s.removedStreams(report), doctor.Links{outage}) {
		since, wasBroken := s.Broken[s.key(link)]
		switch {
		case link.State == doctor.Broken && !wasBroken:
			s.Broken[s.key(link)] = now
			broke = append(broke, link)
		case wasBroken && hasMended(link, report):
			delete(s.Broken, s.key(link))
			mended = append(mended, link)
		case wasBroken && (link.State == doctor.Broken || link.Expected):
			link.Message += " (broken since " + since.Format(time.RFC3339) + ")"
			still = append(still, link)
		}
	}
	s.queueLinks(mendedEvent, "mended", mended)
	if len(still) > 0 && now.Sub(s.Alarmed) >= remindAfter {
		// Reminders do not pile up behind a dead webhook.
		s.Outbox = slices.DeleteFunc(s.Outbox, func(m message) bool { return m.Event == reminderEvent })
		s.queueLinks(reminderEvent, "still broken", still)
		s.Alarmed = now
	}
	s.queueLinks(brokenEvent, "broken", broke)
	if len(broke) > 0 && len(still) == 0 {
		s.Alarmed = now
	}
}

// clusterUnreadable reports whether a cluster could not be read. Each link is judged by what the others found, so any
// may then seem to break or to mend. No link depends on freshness, which is unknown when git is down.
func clusterUnreadable(report doctor.Links) bool {
	isFreshness := func(link doctor.Link) bool { return link.Name == doctor.LinkFreshness }
	return slices.DeleteFunc(slices.Clone(report), isFreshness).FirstUnchecked() != nil
}

// hasMended takes a link that was broken. An unknown one may be broken still. But Konflux archives builds and
// Releases, so the links that lead to a nightly also count as mended once the newest commit has one.
func hasMended(link doctor.Link, report doctor.Links) bool {
	if link.State != doctor.Unknown {
		return link.State != doctor.Broken
	}
	isStale := func(other doctor.Link) bool {
		sameStream := link.Stream == "" || link.Stream == other.Stream
		return other.Name == doctor.LinkFreshness && other.State != doctor.OK && sameStream
	}
	return link.Expected && link.Name != doctor.LinkPromotion && !slices.ContainsFunc(report, isStale)
}

// outage returns a link that is broken once something has been impossible to check for long enough.
func (s *state) outage(report doctor.Links, now time.Time, after time.Duration, page string) doctor.Link {
	link := doctor.Link{Name: outageLink, State: doctor.OK, Message: "everything can be checked again"}
	cause := report.FirstUnchecked()
	if cause == nil {
		s.UncheckedSince = time.Time{}
		return link
	}
	s.UncheckedSince = cmp.Or(s.UncheckedSince, now)
	if now.Sub(s.UncheckedSince) >= after {
		link.State, link.URL = doctor.Broken, page
		var causes []string
		for _, other := range report {
			if other.Label() == cause.Label() || (other.State == doctor.Unknown && !other.Expected && !other.Consequence) {
				causes = append(causes, "the link "+other.Label()+" cannot be checked: "+other.Message)
			}
		}
		link.Message = strings.Join(causes, "; ")
		link.Remedy = "check whether that server is down; if it refuses, fix the rights or the credential of watch-stream"
	}
	return link
}

// noteWarnings queues a warning once for each secret and time of expiry, so a new credential gets a new one.
func (s *state) noteWarnings(report doctor.Links) {
	const remembered = 50
	for _, link := range report {
		for _, warning := range link.Warnings {
			// The state holds the lines that were sent. Only their secret and their time count, whatever the wording.
			isSame := func(told string) bool {
				return slices.Contains(strings.Fields(told), warning.Secret.String()) &&
					strings.Contains(told, warning.Expires.UTC().Format(time.RFC3339))
			}
			if !slices.ContainsFunc(s.Warnings, isSame) {
				s.Warnings = append(s.Warnings, warning.Text)
				s.queue(message{Event: warningEvent, Title: "a credential is about to expire", Lines: []string{warning.Text}})
			}
		}
	}
	s.Warnings = s.Warnings[max(len(s.Warnings)-remembered, 0):]
}

// noteRejections returns the rejected nightlies that have not been told, oldest first. At the first look, those from
// before the newest Accepted one are not reported.
func (s *state) noteRejections(seen doctor.Seen) (untold []*stream.Nightly) {
	name, nightlies := seen.Source.Imagestream.String(), seen.Stream
	if len(nightlies.Unseen) > 0 {
		return nil
	}
	told, rejected := s.rejectedIn(name), []string{}
	firstLook, beforeAccepted := told == nil, false
	for i := range nightlies.Nightlies {
		n := &nightlies.Nightlies[i]
		known := slices.Contains(told, n.Tag)
		beforeAccepted = beforeAccepted || (firstLook && n.State == stream.Accepted)
		if !nightlies.MatchesComponent(n) || (n.State != stream.Rejected && !known) {
			continue
		}
		rejected = append(rejected, n.Tag)
		if !known && !beforeAccepted {
			untold = append(untold, n)
		}
	}
	s.setRejectedIn(name, rejected)
	slices.Reverse(untold)
	return untold
}
