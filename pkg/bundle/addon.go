package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	olmsemver "github.com/blang/semver/v4"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/internal/operand"
)

// NextAddon adds the next version of an OCM addon: copies of its newest ACM and MCE bundles, with the image in MCE's.
// dir is the addon's, such as addons/advanced-cluster-management.
func NextAddon(dir string, r Release) (*Edit, error) {
	a, err := readAddon(dir)
	if err != nil {
		return nil, err
	}
	next, err := a.nextFor(r)
	if err != nil {
		return nil, err
	}
	edit := &Edit{progress: next, litter: a.litter()}
	if next == nil {
		edit.Replaced, edit.Version = a.mce.previousImage(), a.version.String()
		return edit, nil
	}
	edit.Replaced, edit.Version = a.mce.image(operand.Key), next.Version.String()

	if !next.resumed {
		a.acm.setVersion(a.acm.versionAt(next.ACM), addonBundleStyle)
		if err := a.acm.finish(); err != nil {
			return nil, err
		}
		edit.copyDir(a.acm.dir, a.acm.sibling(next.ACM), a.acm.file)
	}
	if f := a.versionFile; f != nil {
		f.after = strings.Replace(f.before, f.trimmed(), edit.Version, 1)
		edit.rewrite(f)
	}
	// MCE's comes last, since a later run takes it as the sign that all is done.
	if err := r.copyEngineBundle(edit, a.mce, next.MCE); err != nil {
		return nil, err
	}
	return edit, nil
}

// An addon is a directory of managed-tenants-bundles.
type addon struct {
	dir string
	// acm and mce are the newest bundles.
	acm, mce addonBundle
	// versionFile is nil if there is none.
	versionFile *file
	version     olmsemver.Version
}

func readAddon(dir string) (a *addon, err error) {
	a = &addon{dir: dir}
	if a.acm, err = newestBundle(filepath.Join(dir, "main"), nil); err != nil {
		return nil, err
	}
	if a.mce, err = newestBundle(filepath.Join(dir, "multicluster-engine"), nil); err != nil {
		return nil, err
	}
	a.versionFile, a.version, err = readVersionFile(dir, a.acm.number)
	return a, err
}

func (a *addon) litter() []string {
	note := filepath.Join(a.dir, progressName)
	return []string{
		stagingDir(filepath.Dir(a.acm.dir)), stagingDir(filepath.Dir(a.mce.dir)), disk.Temporary(note), note,
	}
}

// nextFor returns the versions to write, or nil if the addon has the release already.
func (a *addon) nextFor(r Release) (*progress, error) {
	earlier, err := readProgress(a.dir)
	if err != nil {
		return nil, err
	}
	resumes := earlier != nil && earlier.isHalfDone(a)
	version := nextVersion(a.version)
	if r.Version != "" {
		if version, err = parseVersion(r.Version); err != nil {
			return nil, err
		}
	}
	switch {
	case resumes && r.Version != "" && !version.EQ(earlier.Version):
		return nil, fmt.Errorf("an earlier run left version %s of %s unfinished: run it again for that version, "+
			"or remove %s and restore VERSION", earlier.Version, a.dir, a.acm.dir)
	case resumes:
		return earlier, nil
	case r.isIn(a.mce.csv) && (r.Version == "" || version.EQ(a.version)):
		return nil, nil
	}
	if err := mustSortAbove(version, a.version); err != nil {
		return nil, err
	}
	next := &progress{
		Version: version, ACM: version, MCE: nextVersion(a.mce.number), path: filepath.Join(a.dir, progressName),
	}
	// ACM's directories are named for the addon's versions, unless VERSION has moved ahead of them.
	if !a.version.EQ(a.acm.number) {
		next.ACM = nextVersion(a.acm.number)
	}
	return next, nil
}

// copyEngineBundle adds the next MCE bundle, with the release's images, to edit.
func (r Release) copyEngineBundle(edit *Edit, mce addonBundle, number olmsemver.Version) error {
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
