package notify

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/doctor"
)

// key is a link's name. For a stream other than the watcher's own, a space and that stream follow.
func (s *state) key(link doctor.Link) string {
	if link.Stream == "" || link.Stream == s.Stream {
		return link.Name
	}
	return link.Name + " " + link.Stream
}

func (s *state) rejectedIn(stream string) []string {
	if stream == s.Stream {
		return s.Rejected
	}
	return s.Others[stream]
}

func (s *state) setRejectedIn(stream string, tags []string) {
	if stream == s.Stream {
		s.Rejected = tags
		return
	}
	if s.Others == nil {
		s.Others = map[string][]string{}
	}
	s.Others[stream] = tags
}

// queueLinks queues one message for each stream that the links are about.
func (s *state) queueLinks(event, what string, links []doctor.Link) {
	var streams []string
	byStream := map[string][]doctor.Link{}
	for _, link := range links {
		stream := cmp.Or(link.Stream, s.Stream)
		if byStream[stream] == nil {
			streams = append(streams, stream)
		}
		byStream[stream] = append(byStream[stream], link)
	}
	for _, stream := range streams {
		m := aboutLinks(event, what, byStream[stream])
		m.Stream = stream
		s.queue(m)
	}
}

// splitOldKeys converts a stored state in which the links build, snapshot and stream each stood for every component.
// A break that was reported under the bare name moves to the stream that has it, and is not reported again.
func (s *state) splitOldKeys(report doctor.Links) {
	if s.Split {
		return
	}
	for _, link := range report {
		s.Split = s.Split || link.Stream != ""
		since, wasTold := s.Broken[link.Name]
		isOwnBroken := slices.ContainsFunc(report, func(own doctor.Link) bool {
			return s.key(own) == link.Name && own.State == doctor.Broken
		})
		stoodForAll := slices.Contains([]string{doctor.LinkBuild, doctor.LinkSnapshot, doctor.LinkStream}, link.Name)
		if stoodForAll && wasTold && link.State == doctor.Broken && !isOwnBroken {
			delete(s.Broken, link.Name)
			s.Broken[s.key(link)] = since
		}
	}
}

// removedStreams returns, as mended, the broken links of streams that the admission no longer names.
func (s *state) removedStreams(report doctor.Links) (links doctor.Links) {
	isAdmitted := func(l doctor.Link) bool { return l.Name == doctor.LinkAdmission && l.State == doctor.OK }
	if !slices.ContainsFunc(report, isAdmitted) {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(s.Broken)) {
		name, stream, isOther := strings.Cut(key, " ")
		if isOther && !slices.ContainsFunc(report, func(l doctor.Link) bool { return l.Stream == stream }) {
			links = append(links, doctor.Link{
				Name: name, Stream: stream, State: doctor.OK, Message: "nothing is published to this stream any more",
			})
		}
	}
	return links
}
