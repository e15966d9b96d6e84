package rollout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	olmsemver "github.com/blang/semver/v4"

	"github.com/nightshift/nightshift/pkg/changelog"
)

// Addon adds the next version of an OCM addon: copies of its newest ACM and MCE bundles, with the image in MCE's. dir
// is the addon's, such as addons/advanced-cluster-management.
func Addon(dir string, r Release) (*Edit, error) {
	main, err := newestBundle(filepath.Join(dir, "main"), nil)
	if err != nil {
		return nil, err
	}
	mce, err := newestBundle(filepath.Join(dir, mcePackage), nil)
	if err != nil {
		return nil, err
	}
	versionFile, current, err := readVersionFile(dir, main.number)
	if err != nil {
		return nil, err
	}
	edit, version := &Edit{Replaced: mce.image(operatorKey), Version: current.String()}, nextVersion(current)
	if r.Version != "" {
		if version, err = parseVersion(r.Version); err != nil {
			return nil, err
		}
	}
	if r.isIn(mce.csv) && (r.Version == "" || version.EQ(current)) {
		if before, err := newestBundle(filepath.Dir(mce.dir), &mce.number); err == nil {
			edit.Replaced = before.image(operatorKey)
		}
		return edit, nil
	}
	if err := mustSortAbove(version, current); err != nil {
		return nil, err
	}
	edit.Version = version.String()

	number := nextVersion(main.number)
	if current.EQ(main.number) {
		number = version
	}
	main.setVersion(main.versionAt(number), true)
	if err := main.finish(); err != nil {
		return nil, err
	}
	edit.copyDir(main.dir, main.sibling(number), main.file)
	if versionFile != nil {
		versionFile.after = strings.Replace(versionFile.before, strings.TrimSpace(strings.TrimPrefix(versionFile.before, bom)), edit.Version, 1)
		edit.rewrite(versionFile)
	}

	// MCE's comes last, since a later run takes it as the sign that all is done.
	number = nextVersion(mce.number)
	extras, err := r.editBundle(edit, mce.dir, mce.csv, mce.versionAt(number), true)
	if err != nil {
		return nil, err
	}
	edit.copyDir(mce.dir, mce.sibling(number), slices.DeleteFunc([]*file{mce.file, extras}, func(f *file) bool { return f == nil })...)
	return edit, nil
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

func (b addonBundle) versionAt(number olmsemver.Version) olmsemver.Version {
	if b.version.EQ(b.number) {
		return number
	}
	return nextVersion(b.version)
}

// newestBundle looks only below a number, unless that is nil.
func newestBundle(parent string, below *olmsemver.Version) (newest addonBundle, err error) {
	entries, err := os.ReadDir(parent)
	if err != nil {
		return newest, fmt.Errorf("this is not an addon of managed-tenants-bundles: %w", err)
	}
	for _, entry := range entries {
		number, err := olmsemver.Parse(entry.Name())
		if err == nil && entry.IsDir() && (below == nil || number.LT(*below)) && (newest.dir == "" || number.GT(newest.number)) {
			newest.dir, newest.number = filepath.Join(parent, entry.Name()), number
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
	} else if err != nil {
		return nil, newest, err
	}
	version, err := parseVersion(strings.TrimSpace(strings.TrimPrefix(f.before, bom)))
	if err != nil {
		return nil, newest, fmt.Errorf("%s: %w", f.path, err)
	}
	return f, slices.MaxFunc([]olmsemver.Version{version, newest}, olmsemver.Version.Compare), nil
}

// MergeRequest is the title and description of an addon's merge request, in Markdown. If log is nil, it says that the
// changelog is unknown.
func (e *Edit) MergeRequest(image Image, log *changelog.Changelog) string {
	text := fmt.Sprintf("Addon %s: update the HyperShift operator\n\n* From: %s\n* To: %s\n", e.Version, changelog.Escape(e.Replaced), changelog.Escape(image.String()))
	if image.Nightly != "" {
		text += fmt.Sprintf("* Nightly: %s, Accepted by the release controller\n", changelog.Escape(image.Nightly))
	}
	if log == nil {
		return text + "\nThe changelog is unknown.\n"
	}
	return text + "\n" + log.Markdown()
}
