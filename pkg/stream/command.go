package stream

import (
	"github.com/nightshift/nightshift/pkg/internal/scrub"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// Command returns a line of nightshift that works on one of this stream's nightlies as it is printed, whatever the
// reader's default stream. verb is all that comes before the tag. For the whole stream, tag is "".
func (s *Stream) Command(verb, tag string) string {
	source, line := s.source, "nightshift "+verb
	switch {
	case source.CI != nil && tag == "":
		line += " --stream " + source.Imagestream.String() + source.Flags
	case source.CI != nil:
		line += " " + words.ForShell(source.Imagestream.String()+":"+tag) + source.Flags
	case tag != "":
		line += " " + words.ForShell(tag)
	}
	if source.Controller != "" && verb != "withdraw" && verb != "prune" {
		line += " --controller " + words.ForShell(scrub.Text(source.Controller)) +
			" --controller-stream " + words.ForShell(source.streamName(s))
	}
	return line
}
