package mapping

import (
	"bytes"
	"os/exec"
	"testing"
	"time"

	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestDatesAgreeWithGNUDate(t *testing.T) {
	t.Parallel()
	date := tasktest.Witness(t, "date")
	if version, _ := exec.Command(date, "--version").Output(); !bytes.Contains(version, []byte("GNU")) {
		t.Skip("date is not GNU's")
	}
	const format = "%Y %y %C %m %d %e %j %H %I %k %l %M %S %N %s %F %T %R %D %a %A %b %B %h %p %P " +
		"%u %w %U %V %W %G %g %q %z %Z %-d %-m %-H %% x2006Jan"
	// The dates cross a new year, at different hours of the day.
	first := time.Date(2026, time.December, 27, 0, 4, 5, 0, time.UTC)
	for i, layout := range dateLayouts {
		text := first.Add(time.Duration(i) * 29 * time.Hour).Format(layout)
		ours := tasktest.Must(formatDate(format, tasktest.Must(parseDate(text))))
		tasktest.Equal(t, ours+"\n", tasktest.Command(t, []string{"TZ=UTC"}, date, "-d", text, "+"+format))
	}
}

func FuzzExpand(f *testing.F) {
	f.Add("v{{ labels.a }}", "{{labels.a}}", "%Y")
	f.Add("{{ release_timestamp }}-{{git_short_sha}}", "", "%-")
	f.Fuzz(func(t *testing.T, template, label, format string) {
		image := &registry.Image{Labels: map[string]string{"a": label}}
		c := component{image: image, defaults: defaults{TimestampFormat: format}}
		if tag, err := c.expand(t.Context(), template, ""); err == nil && !validTag.MatchString(tag) {
			t.Errorf("got the tag %q", tag)
		}
	})
}
