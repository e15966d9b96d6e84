package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	olmsemver "github.com/blang/semver/v4"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/internal/operand"
)

// NextAddon adds the next version of an OCM addon: copies of its newest ACM and MCE bundles, with the image in MCE's.
// dir is the addon's, such as addons/advanced-cluster-management.
func NextAddon(dir string, r Release) (*Edit, error) {
	main, err := newestBundle(filepath.Join(dir, "main"), nil)
	if err != nil {
		return nil, err
	}
	mce, err := newestBundle(filepath.Join(dir, "multicluster-engine"), nil)
	if err != nil {
		return nil, err
	}
	versionFile, current, err := readVersionFile(dir, main.number)
	if err != nil {
		return nil, err
	}
	version := nextVersion(current)
	if r.Version != "" {
		version, err = parseVersion(r.Version)
		if err != nil {
			return nil, err
		}
	}
	if r.isIn(mce.csv) && (r.Version == "" || version.EQ(current)) {
		return &Edit{Replaced: mce.previousImage(), Version: current.String()}, nil
	}
	if err := mustSortAbove(version, current); err != nil {
		return nil, err
	}
	edit := &Edit{Replaced: mce.image(operand.Key), Version: version.String()}

	// ACM's directories are named for the addon's versions, unless VERSION has moved ahead of them.
	number := version
	if !current.EQ(main.number) {
		number = nextVersion(main.number)
	}
	main.setVersion(main.versionAt(number), addonBundleStyle)
	if err := main.finish(); err != nil {
		return nil, err
	}
	edit.copyDir(main.dir, main.sibling(number), main.file)
	if versionFile != nil {
		versionFile.after = strings.Replace(versionFile.before, versionFile.trimmed(), edit.Version, 1)
		edit.rewrite(versionFile)
	}
	// MCE's comes last, since a later run takes it as the sign that all is done.
	if err := r.copyEngineBundle(edit, mce); err != nil {
		return nil, err
	}
	return edit, nil
}

// copyEngineBundle adds the next MCE bundle, with the release's images, to edit.
func (r Release) copyEngineBundle(edit *Edit, mce addonBundle) error {
	number := nextVersion(mce.number)
	extras, err := r.editBundle(edit, mce.dir, mce.csv, mce.versionAt(number), addonBundleStyle)
	if err != nil {
		return err
	}
	changed := []*file{mce.file}
	if extras != nil {
		changed = append(changed, extras)
	}
	edit.copyDir(mce.dir, mce.sibling(number), changed...)
	return nil
}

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

// readVersionFile returns the optional file VERSION, and the higher of its version and that of the newest bundle.
func readVersionFile(dir string, newest olmsemver.Version) (*file, olmsemver.Version, error) {
	f, err := readFile(filepath.Join(dir, "VERSION"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, newest, nil
	}
	if err != nil {
		return nil, newest, err
	}
	version, err := parseVersion(f.trimmed())
	if err != nil {
		return nil, newest, fmt.Errorf("%s: %w", f.path, err)
	}
	if version.GT(newest) {
		return f, version, nil
	}
	return f, newest, nil
}

// MergeRequest is the title and description of an addon's merge request, in Markdown. If log is nil, it says that the
// changelog is unknown.
func (e *Edit) MergeRequest(image Image, log *changelog.Changelog) string {
	text := fmt.Sprintf("Addon %s: update the HyperShift operator\n\n* From: %s\n* To: %s\n",
		e.Version, changelog.Escape(e.Replaced), changelog.Escape(image.String()))
	if image.Nightly != "" {
		text += fmt.Sprintf("* Nightly: %s, Accepted by the release controller\n", changelog.Escape(image.Nightly))
	}
	if log == nil {
		return text + "\nThe changelog is unknown.\n"
	}
	return text + "\n" + log.Markdown()
}
