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
	time.RFC3339, "2006-01-02T15:04:05", "2006-01-02T15:04:05Z0700", "2006-01-02T15:04Z07:00", "2006-01-02T15:04", time.DateOnly, "20060102",
	time.DateTime, "2006-01-02 15:04:05Z07:00", "2006-01-02 15:04:05 Z0700", "2006-01-02 15:04:05 UTC",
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

// gnuExtras are the conversions of GNU date that the library lacks.
var gnuExtras = func() strftime.SpecificationSet {
	set := strftime.NewSpecificationSet()
	for letter, text := range map[byte]func(time.Time) string{
		's': func(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) },
		'N': func(t time.Time) string { return fmt.Sprintf("%09d", t.Nanosecond()) },
		'P': func(t time.Time) string { return t.Format("pm") },
		'q': func(t time.Time) string { return strconv.Itoa((int(t.Month()) + 2) / 3) },
	} {
		_ = set.Set(letter, strftime.AppendFunc(func(out []byte, t time.Time) []byte { return append(out, text(t)...) }))
	}
	return set
}()

func formatDate(format string, at time.Time) (string, error) {
	text, err := strftime.Format(format, at.UTC(), strftime.WithSpecificationSet(gnuExtras))
	if err != nil {
		return "", fmt.Errorf("timestampFormat %q has a conversion that is not supported: %w", format, err)
	}
	return text, nil
}
