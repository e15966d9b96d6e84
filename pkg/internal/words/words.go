// Package words helps to write messages that people can act on.
package words

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/duration"
)

// Nearest returns the candidate that is the fewest edits from word, ignoring case, and whether it is near enough to
// be what was meant.
func Nearest(word string, candidates []string) (nearest string, likely bool) {
	const longest = 253 // no name is longer, and the distance costs the product of the lengths
	typed := strings.ToLower(word[:min(len(word), longest)])
	best := -1
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate[:min(len(candidate), longest)])
		distance := levenshtein.ComputeDistance(typed, lower)
		if best < 0 || distance < best {
			best, nearest = distance, candidate
			likely = distance <= max(len(typed), len(lower))/3 || strings.HasPrefix(lower, typed+"-") ||
				strings.HasPrefix(typed, lower+"-")
		}
	}
	return nearest, likely
}

var separators = strings.NewReplacer("-", "", "_", "", ".", "", " ", "")

// Misspelling returns the name that word is a typo of, or "" if it is another word. It is stricter than Nearest, for
// where other words are allowed: case and separators aside, at most a third of the name's letters may be wrong.
func Misspelling(word string, names []string) string {
	typed := separators.Replace(strings.ToLower(word))
	for _, name := range names {
		plain := separators.Replace(name)
		allowed := len(plain) / 3
		if len(typed) <= len(plain)+allowed && levenshtein.ComputeDistance(typed, plain) <= allowed {
			return name
		}
	}
	return ""
}

// List joins items with commas. Past the first twenty it only counts.
func List(items []string) string {
	const most = 20
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Count returns "1 thing" or "n things".
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// OneLine turns line breaks into spaces, and so other control characters and the marks that reverse text.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Zl, unicode.Zp, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, text)
}

// Ago says how long before now something was, as kubectl would.
func Ago(then, now time.Time) string { return duration.HumanDuration(max(now.Sub(then), 0)) + " ago" }

// ErrorLine returns what follows the last "ERROR: " in a task's log, or else its last line.
func ErrorLine(log string) string {
	lines := strings.Split(strings.TrimSpace(log), "\n")
	for _, line := range slices.Backward(lines) {
		if cause, found := strings.CutPrefix(line, "ERROR: "); found {
			return strings.TrimSpace(cause)
		}
	}
	return lines[len(lines)-1]
}

var outage = regexp.MustCompile(`toomanyrequests|Too Many Requests|Internal Server Error|Bad Gateway|` +
	`Service Unavailable|Gateway Time-?out|connection reset|connection refused|i/o timeout|TLS handshake timeout`)

// DescribesOutage reports whether another program, such as a kubelet, says that a registry answered 429 or 5xx, or
// did not answer.
func DescribesOutage(message string) bool { return outage.MatchString(message) }
