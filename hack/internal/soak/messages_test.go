package soak

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// inbox is what people have been told.
type inbox struct {
	// alarms are the links that were told as broken, and not as mended since.
	alarms map[string]bool
	// told has the rejections and the warnings.
	told         map[string]bool
	lastAlarm    time.Time
	lastReminder map[*component]time.Time
	// lastText may come again if its sender met a fault, until a watcher has ended well.
	lastText   string
	lastSender *run
	// obscuredSince is when the CI cluster last went down, or began to refuse the watcher.
	obscuredSince time.Time
	// blindUntil is when the watcher was last kept from seeing or from speaking.
	blindUntil time.Time
	promoter   *cronJob
}

var namesExpiry = regexp.MustCompile(`[\w-]+ expires at \S+Z`)

func (w *world) observeMessage(c call) {
	text := html.UnescapeString(gjson.GetBytes(c.body, "text").Str)
	isResent := text == w.lastText && w.lastSender.disturbed
	w.lastText, w.lastSender = text, c.run
	about, message, _ := strings.Cut(text, ": ")
	of := w.of(about)
	title, body, _ := strings.Cut(message, "\n")
	event, links, _ := strings.Cut(title, ": ")
	if isResent {
		w.note("TOLD again %s", title)
		if event == "still broken" {
			w.lastAlarm = time.Now()
		}
		return
	}
	w.note("TOLD of %s %s | %s", of.name, title, strings.ReplaceAll(body, "\n", " | "))
	switch {
	case strings.HasSuffix(title, " was rejected"):
		event = "rejected"
		w.checkNew(title)
	case strings.HasSuffix(title, " nightlies were rejected"):
		event = "rejected"
		for _, tag := range strings.Split(body, "\n")[2:] {
			w.checkNew(tag + " was rejected")
		}
	case w.calm:
		w.violated(4, "nothing is wrong, and people were told: %s", text)
	case links == "":
		event = "warning"
		w.checkNew(namesExpiry.FindString(body))
	case event == "held":
	default:
		w.checkLinks(of, event, strings.Split(links, ", "))
	}
	w.counts["messages: "+event]++
	w.after(day, func() { w.followAdvice(of, event, body) })
}

func (w *world) checkNew(what string) {
	if w.told[what] {
		w.violated(4, "this was told twice: %s", what)
	}
	w.told[what] = true
}

func (w *world) checkLinks(of *component, event string, names []string) {
	for _, name := range names {
		link := of.link(name)
		// Only a link that was well can break, and only a broken one can stay so or mend.
		if w.alarms[link] == (event == "broken") {
			w.violated(4, "%s was told as %s, which does not follow from the last message about it", link, event)
		}
		if event == "mended" {
			delete(w.alarms, link)
		} else {
			w.alarms[link] = true
		}
	}
	if event != "mended" {
		w.lastAlarm = time.Now()
	}
	if event != "still broken" {
		return
	}
	if since := time.Since(w.lastReminder[of]); since < day-time.Hour {
		w.violated(4, "a reminder came %s after the last", since)
	}
	w.lastReminder[of] = time.Now()
}

// checkStallsAreTold gives the watcher an hour from a stall's threshold, or from when it could last not see or speak.
func (w *world) checkStallsAreTold() {
	mute := later(w.downUntil["konflux"], w.downUntil["webhook"])
	if w.isBlindInSilence() && time.Since(later(w.obscuredSince, mute)) > 2*time.Hour {
		w.violated(4, "the stream has been out of the watcher's sight since %s, and nobody has been told", w.obscuredSince)
	}
	w.blindUntil = later(w.blindUntil, mute, w.downUntil["ci"])
	if w.isRefused(w.secrets["watcher"]) {
		w.blindUntil = later(w.blindUntil, time.Now())
	}
	if len(w.alarms) > 0 && time.Since(later(w.lastAlarm.Add(day), w.blindUntil, w.downUntil["git"])) > time.Hour {
		w.violated(4, "%v are broken, and there has been no reminder since %s", w.alarms, w.lastAlarm)
	}
	for _, s := range w.stalls() {
		since := later(s.threshold, w.blindUntil)
		if s.needsGit {
			since = later(since, w.downUntil["git"])
		}
		if time.Since(since) > time.Hour && !w.alarms[s.link] && !w.told[s.link] {
			w.violated(4, "%s, and %q should have been told by %s", s.what, s.link, s.threshold.Add(time.Hour))
		}
	}
}

// isBlindInSilence reports whether the watcher cannot see the stream, and has not said so.
func (w *world) isBlindInSilence() bool {
	return (w.isDown("ci") || w.isRefused(w.secrets["watcher"])) && !w.alarms["outage"]
}

func later(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }
