package notify

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

const (
	// More rejections of a stream than this, waiting at once, are told in one message.
	mostRejections = 3
	// Past this many messages, those that a later one repeats make room, so that the ConfigMap does not fill up.
	mostMessages = 50
	// mostTags is how many names fit in the message about a backlog.
	mostTags = 40
)

// queue drops a message only if a later one repeats it.
func (s *state) queue(m message) {
	if m.Stream == s.Stream {
		m.Stream = ""
	}
	s.Outbox = append(s.Outbox, m.shortened())
	s.joinRejections(m.Stream)
	for i := 0; i < len(s.Outbox) && len(s.Outbox) > mostMessages; {
		if slices.ContainsFunc(s.Outbox[i+1:], s.Outbox[i].isRepeatedBy) {
			s.Outbox = slices.Delete(s.Outbox, i, i+1)
		} else {
			i++
		}
	}
}

// isRepeatedBy reports whether the same links have broken, or mended, once more.
func (m message) isRepeatedBy(later message) bool {
	return (m.Event == brokenEvent || m.Event == mendedEvent) && m.Title == later.Title && m.Stream == later.Stream
}

// joinRejections replaces a stream's backlog of rejections by one message, at the end of the outbox.
func (s *state) joinRejections(stream string) {
	isOurs := func(m message) bool { return m.Event == rejectedEvent && m.Stream == stream }
	joined := message{Event: rejectedEvent, Stream: stream}
	for _, m := range slices.Backward(s.Outbox) {
		switch {
		case !isOurs(m):
		case len(m.Tags) > 0:
			joined.Count, joined.Tags = joined.Count+m.Count, append(joined.Tags, m.Tags...)
		default: // An earlier release stored it, with the tag as the first word of its title.
			tag, _, _ := strings.Cut(m.Title, " ")
			joined.Count, joined.Tags = joined.Count+1, append(joined.Tags, tag)
		}
	}
	if joined.Count <= mostRejections {
		return
	}
	joined.Tags = joined.Tags[:min(len(joined.Tags), mostTags)]
	joined.Title = fmt.Sprintf("%d nightlies were rejected", joined.Count)
	see := "See: nightshift status " + cmp.Or(stream, s.Stream) + ":" + joined.Tags[0]
	joined.Lines = append([]string{see, "Newest first:"}, joined.Tags...)
	if more := joined.Count - len(joined.Tags); more > 0 {
		joined.Lines = append(joined.Lines, fmt.Sprintf("... and %d older", more))
	}
	s.Outbox = append(slices.DeleteFunc(s.Outbox, isOurs), joined.shortened())
}
