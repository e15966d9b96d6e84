package notify

import (
	"strings"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// The events that a message can be about.
const (
	brokenEvent   = "broken"
	mendedEvent   = "mended"
	reminderEvent = "reminder"
	warningEvent  = "warning"
	heldEvent     = "held"
	rejectedEvent = "rejected"
)

// A message is plain text, most of which comes from outside.
type message struct {
	Event string   `json:"event"`
	Title string   `json:"title"`
	Lines []string `json:"lines"`
	// Stream is set if the message is about another stream than the watcher's own.
	Stream string `json:"stream,omitempty"`
	// Count and Tags are set for rejections, so that several can be joined. Tags are the newest, newest first.
	Count int      `json:"count,omitempty"`
	Tags  []string `json:"tags,omitempty"`
}

func aboutLinks(event, what string, links []doctor.Link) message {
	m := message{Event: event}
	var names []string
	for _, link := range links {
		names = append(names, link.Name)
		m.Lines = append(m.Lines, link.Name+": "+link.Message)
		if link.State == doctor.Broken {
			m.Lines = append(m.Lines, "Remedy: "+link.Remedy, "See: "+link.URL)
		}
	}
	m.Title = what + ": " + strings.Join(names, ", ")
	return m
}

// Slack takes 3,000 characters in one section of a message. These limits count bytes after escaping, and leave room
// for the stream's name and the title.
const (
	longestLine  = 700
	longestBody  = 2400
	longestTitle = 250
)

// Slack reads what is between < and > as a command, such as <!channel>.
var slackText = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// shortened returns a message that fits Slack. It keeps the first lines, and says how many it has left out.
func (m message) shortened() message {
	short := m
	short.Title, short.Lines = shorten(m.Title, longestTitle), nil
	size := 0
	for i, line := range m.Lines {
		line = shorten(line, longestLine)
		size += len(slackText.Replace(line)) + 1
		if size > longestBody {
			short.Lines = append(short.Lines, "... and "+words.Count(len(m.Lines)-i, "more line"))
			break
		}
		short.Lines = append(short.Lines, line)
	}
	return short
}

// shorten cuts out the middle of a line that is too long once it is escaped, since an error ends with what to do.
func shorten(line string, limit int) string {
	line = words.OneLine(line)
	short := line
	for keep := limit / 2; len(slackText.Replace(short)) > limit; keep = keep * 9 / 10 {
		if 2*keep < len(line) {
			short = strings.ToValidUTF8(line[:keep]+" [...] "+line[len(line)-keep:], "")
		}
	}
	return short
}

func (m message) text(stream string) string {
	return strings.Join(append([]string{stream + ": " + m.Title}, m.Lines...), "\n")
}

func (m message) forSlack(stream string) any {
	return struct {
		Text     string `json:"text"`
		Markdown bool   `json:"mrkdwn"`
		Unfurl   bool   `json:"unfurl_links"`
	}{Text: slackText.Replace(m.text(stream))}
}

func (m message) withReport(stream string, report doctor.Links) any {
	return struct {
		Event       string       `json:"event"`
		Stream      string       `json:"stream"`
		Text        string       `json:"text"`
		Links       doctor.Links `json:"links"`
		FirstBroken *doctor.Link `json:"firstBroken"`
	}{m.Event, stream, m.text(stream), report, report.First(doctor.Broken)}
}
