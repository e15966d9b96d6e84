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
func (s *state) noteLinks(report doctor.Report, now time.Time, outageAfter time.Duration, page string) {
	if s.Broken == nil {
		s.Broken = map[string]time.Time{}
	}
	outage := s.outage(report, now, outageAfter, page)
	if outage.State != doctor.Broken && isDistorted(report) {
		return
	}
	s.shareOut(report)
	var broke, still, mended []doctor.Link
	for _, link := range slices.Concat(report, s.departed(report), doctor.Report{outage}) {
		since, wasBroken := s.Broken[s.key(link)]
		switch {
		case link.State == doctor.Broken && !wasBroken:
			s.Broken[s.key(link)] = now
			broke = append(broke, link)
		case wasBroken && hasMended(link, report):
			delete(s.Broken, s.key(link))
			mended = append(mended, link)
		case wasBroken && (link.State == doctor.Broken || link.OutOfSight):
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

// isDistorted reports whether a cluster could not be read. Each link is judged by what the others found, so any may
// then seem to break or to mend. No link depends on freshness, which is unknown when git is down.
func isDistorted(report doctor.Report) bool {
	isFreshness := func(link doctor.Link) bool { return link.Name == "freshness" }
	return slices.DeleteFunc(slices.Clone(report), isFreshness).Obscured() != nil
}

// hasMended takes a link that was broken. One that cannot be seen may still be. But Konflux archives builds and
// Releases, so the links that lead to a nightly also count as mended once the newest commit has one.
func hasMended(link doctor.Link, report doctor.Report) bool {
	if link.State != doctor.Unknown {
		return link.State != doctor.Broken
	}
	isStale := func(other doctor.Link) bool {
		return other.Name == "freshness" && other.State != doctor.OK && (link.Stream == "" || link.Stream == other.Stream)
	}
	return link.OutOfSight && link.Name != "promotion" && !slices.ContainsFunc(report, isStale)
}

// outage returns a link that is broken once something has been impossible to check for long enough.
func (s *state) outage(report doctor.Report, now time.Time, after time.Duration, page string) doctor.Link {
	link := doctor.Link{Name: outageLink, State: doctor.OK, Message: "everything can be checked again"}
	cause := report.Obscured()
	if cause == nil {
		s.Obscured = time.Time{}
		return link
	}
	s.Obscured = cmp.Or(s.Obscured, now)
	if now.Sub(s.Obscured) >= after {
		link.State, link.URL = doctor.Broken, page
		var causes []string
		for _, other := range report {
			if other == *cause || (other.State == doctor.Unknown && !other.OutOfSight && !other.Consequence) {
				causes = append(causes, "the link "+other.Label()+" cannot be checked: "+other.Message)
			}
		}
		link.Message = strings.Join(causes, "; ")
		link.Remedy = "see whether that server is down; if it refuses, mend the rights or the credential of watch-stream"
	}
	return link
}

// noteWarnings queues each warning once. Its text has the time of expiry, so a new credential gets a new one.
func (s *state) noteWarnings(report doctor.Report) {
	const remembered = 50
	for _, link := range report {
		for _, warning := range link.Warnings() {
			// The command after the colon may change while the credential stays the same.
			subject, _, _ := strings.Cut(warning, ": ")
			if !slices.ContainsFunc(s.Warnings, func(told string) bool { return strings.HasPrefix(told, subject) }) {
				s.Warnings = append(s.Warnings, warning)
				s.queue(message{Event: warningEvent, Title: "a credential is about to expire", Lines: []string{warning}})
			}
		}
	}
	s.Warnings = s.Warnings[max(len(s.Warnings)-remembered, 0):]
}

// noteRejections returns the rejected nightlies that have not been told, oldest first. At the first look, those from
// before the newest Accepted one are old news.
func (s *state) noteRejections(seen doctor.Seen) (untold []*stream.Nightly) {
	name, nightlies := seen.Source.Imagestream.String(), seen.Stream
	if len(nightlies.Unseen) > 0 {
		return nil
	}
	told, rejected := s.rejectedIn(name), []string{}
	firstLook, oldNews := told == nil, false
	for i := range nightlies.Nightlies {
		n := &nightlies.Nightlies[i]
		known := slices.Contains(told, n.Tag)
		oldNews = oldNews || (firstLook && n.State == stream.Accepted)
		if !nightlies.IsMeant(n) || (n.State != stream.Rejected && !known) {
			continue
		}
		rejected = append(rejected, n.Tag)
		if !known && !oldNews {
			untold = append(untold, n)
		}
	}
	s.setRejectedIn(name, rejected)
	slices.Reverse(untold)
	return untold
}
