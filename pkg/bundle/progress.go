package bundle

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	olmsemver "github.com/blang/semver/v4"

	"github.com/nightshift/nightshift/pkg/internal/disk"
)

const progressName = ".nightshift-unfinished.json"

// A progress is a note that lies in an addon's directory while its next version is written. That takes three steps:
// ACM's bundle, VERSION and MCE's bundle. Without the note, a run that was killed after the first would look like a
// finished one for another image.
type progress struct {
	// Version is the addon's new version. ACM and MCE are the names of the new directories.
	Version olmsemver.Version `json:"version"`
	ACM     olmsemver.Version `json:"acm"`
	MCE     olmsemver.Version `json:"mce"`

	path string
	// resumed is set if an earlier run saved the note.
	resumed bool
}

// readProgress returns nil if the addon in dir has no note.
func readProgress(dir string) (*progress, error) {
	f, err := readFile(filepath.Join(dir, progressName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	p := &progress{path: f.path, resumed: true}
	if err := json.Unmarshal([]byte(f.trimmed()), p); err != nil {
		return nil, fmt.Errorf("%s is damaged (%w): remove it, and any version that lacks its MCE bundle", f.path, err)
	}
	return p, nil
}

func (p *progress) save() error {
	text, _ := json.Marshal(p)
	if err := disk.Replace(p.path, append(text, '\n'), 0o666); err != nil {
		return fmt.Errorf("writing %s: %w", p.path, err)
	}
	return nil
}

// isHalfDone reports whether the addon has the note's ACM bundle and lacks its MCE bundle. Otherwise the note's run
// wrote nothing or everything, or the addon has moved on since.
func (p *progress) isHalfDone(a *addon) bool {
	return a.acm.number.EQ(p.ACM) && a.mce.number.LT(p.MCE) && a.version.LTE(p.Version)
}
