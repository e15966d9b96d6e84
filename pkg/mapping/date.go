package mapping

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/lestrrat-go/strftime"
)

// The forms that build tools write, of the many that GNU date reads. A time without an offset is in UTC.
var dateLayouts = []string{
	// ISO 8601
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", "2006-01-02T15:04",
	time.DateOnly, "20060102",
	// The same with a space
	time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC",
	// RFC 2822, and date's own output
	time.RFC1123Z, "Mon, 02 Jan 2006 15:04:05 GMT", "Mon Jan _2 15:04:05 UTC 2006",
}

func parseDate(text string) (time.Time, error) {
	for _, layout := range dateLayouts {
		if at, err := time.Parse(layout, strings.TrimSpace(text)); err == nil {
			return at, nil
		}
	}
	return time.Time{}, fmt.Errorf("the image's build date %q is not in a known form, such as 2026-10-02T16:30:00Z", text)
}

var conversions = gnuConversions()

// gnuConversions returns the library's conversions, and those of GNU date that it lacks.
func gnuConversions() strftime.SpecificationSet {
	set := strftime.NewSpecificationSet()
	add := func(letter byte, format func(time.Time) string) {
		appendTo := func(out []byte, t time.Time) []byte { return append(out, format(t)...) }
		_ = set.Set(letter, strftime.AppendFunc(appendTo)) // Only a read-only set refuses.
	}
	add('s', func(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) })
	add('N', func(t time.Time) string { return fmt.Sprintf("%09d", t.Nanosecond()) })
	add('P', func(t time.Time) string { return t.Format("pm") })
	add('q', func(t time.Time) string { return strconv.Itoa((int(t.Month()) + 2) / 3) }) // the quarter
	return set
}

func formatDate(format string, at time.Time) (string, error) {
	text, err := strftime.Format(format, at.UTC(), strftime.WithSpecificationSet(conversions))
	if err != nil {
		return "", fmt.Errorf("timestampFormat %q has a conversion that is not supported: %w", format, err)
	}
	return text, nil
}
