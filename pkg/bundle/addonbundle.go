package bundle

import (
	"fmt"
	"os"
	"path/filepath"

	olmsemver "github.com/blang/semver/v4"

	"github.com/nightshift/nightshift/pkg/internal/operand"
)

// An addonBundle's directory has a number that need not be its CSV's version.
type addonBundle struct {
	*csv
	dir    string
	number olmsemver.Version
}

func (b addonBundle) sibling(number olmsemver.Version) string {
	return filepath.Join(filepath.Dir(b.dir), number.String())
}

// versionAt returns the version for the CSV in the copy of b that has this number.
func (b addonBundle) versionAt(number olmsemver.Version) olmsemver.Version {
	if b.version.EQ(b.number) {
		return number
	}
	return nextVersion(b.version)
}

// previousImage returns the image of the bundle before b, or b's own if that cannot be read.
func (b addonBundle) previousImage() string {
	previous, err := newestBundle(filepath.Dir(b.dir), &b.number)
	if err != nil {
		return b.image(operand.Key)
	}
	return previous.image(operand.Key)
}

// newestBundle reads the bundle in parent that has the highest number. If below is set, the number must be lower.
func newestBundle(parent string, below *olmsemver.Version) (newest addonBundle, err error) {
	entries, err := os.ReadDir(parent)
	if err != nil {
		return newest, fmt.Errorf("this is not an addon of managed-tenants-bundles: %w", err)
	}
	for _, entry := range entries {
		number, err := olmsemver.Parse(entry.Name())
		if err != nil || !entry.IsDir() {
			continue
		}
		if below != nil && number.GTE(*below) {
			continue
		}
		if newest.dir == "" || number.GT(newest.number) {
			newest = addonBundle{dir: filepath.Join(parent, entry.Name()), number: number}
		}
	}
	if newest.dir == "" {
		return newest, fmt.Errorf("%s has no directory that is named for a version", parent)
	}
	newest.csv, err = readCSV(newest.dir)
	return newest, err
}
