package bundle

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	olmsemver "github.com/blang/semver/v4"

	"github.com/nightshift/nightshift/pkg/internal/operand"
)

// Release is what goes into a new version of MCE.
type Release struct {
	Operator Image
	// CLI, if it is set, moves hypershift_cli too.
	CLI *Image
	// Version is the bundle's, or the addon's. NextAddon chooses the next if it is "".
	Version string
}

// A keyedImage is an image with its name in a bundle.
type keyedImage struct {
	key   string
	image Image
}

func (r Release) images() []keyedImage {
	if r.CLI == nil {
		return []keyedImage{{operand.Key, r.Operator}}
	}
	return []keyedImage{{cliKey, *r.CLI}, {operand.Key, r.Operator}}
}

// isIn reports whether a CSV has the release's images already.
func (r Release) isIn(c *csv) bool {
	for _, wanted := range r.images() {
		if c.image(wanted.key) != wanted.image.String() {
			return false
		}
	}
	return true
}

// Next turns the MCE bundle in dir into the next one.
func Next(dir string, r Release) (*Edit, error) {
	version, err := parseVersion(r.Version)
	if err != nil {
		return nil, err
	}
	c, err := readCSV(dir)
	if err != nil {
		return nil, err
	}
	edit := &Edit{Replaced: c.image(operand.Key), Version: version.String()}
	// A repeated run finishes whatever the last one left.
	repeated := version.EQ(c.version) && r.isIn(c)
	if err := mustSortAbove(version, c.version); err != nil && !repeated {
		return nil, err
	}
	extras, err := r.editBundle(edit, dir, c, version, standaloneBundleStyle)
	if err != nil {
		return nil, err
	}
	if extras == nil {
		edit.warn("the bundle has no directory extras, so only its ClusterServiceVersion names the image")
	} else {
		edit.rewrite(extras)
	}
	edit.rewrite(c.file)
	if version.Major != c.version.Major || version.Minor != c.version.Minor {
		warnOfOldChannel(edit, dir, c.version)
	}
	return edit, nil
}

func warnOfOldChannel(edit *Edit, dir string, old olmsemver.Version) {
	annotations, err := readYAML(filepath.Join(dir, "metadata", "annotations.yaml"))
	if err != nil {
		return // The warning is only advice.
	}
	channels := valueAt(annotations.root, "annotations", "operators.operatorframework.io.bundle.channels.v1")
	edit.warn("the version leaves %d.%d, but the bundle's channel is still %s", old.Major, old.Minor, channels)
}

// editBundle gives the CSV c the release's images and a version. It returns the bundle's image manifest, changed in the
// same way, or nil if the bundle has none.
func (r Release) editBundle(
	edit *Edit, dir string, c *csv, version olmsemver.Version, style bundleStyle,
) (*file, error) {
	for _, wanted := range r.images() {
		c.setImage(wanted.key, wanted.image)
	}
	if version.EQ(c.version) {
		c.newName = renamed(c.newName, version) // The last run may have stopped before its last step.
	} else {
		c.setVersion(version, style)
	}
	if err := c.finish(); err != nil {
		return nil, err
	}
	if len(find(c.root, "spec", "skips", "*")) > 0 {
		edit.warn("spec.skips stays as it was for %s: see that it still holds", c.version)
	}
	if c.image(cliKey) != "" && r.CLI == nil {
		edit.warn("%s is built from the same repository, and stays as it is: --cli-image moves it too", cliKey)
	}
	return r.editExtras(filepath.Join(dir, "extras"), c.version, version)
}

// editExtras returns the changed image manifest in dir, or nil if there is no such directory.
func (r Release) editExtras(dir string, old, version olmsemver.Version) (*file, error) {
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	name, newName, err := findExtras(entries, old, version)
	if err != nil {
		return nil, fmt.Errorf("%s %w", dir, err)
	}
	m, err := readManifest(filepath.Join(dir, name))
	if err != nil {
		return nil, err
	}
	for _, wanted := range r.images() {
		if _, err := m.point(wanted.key, wanted.image); err != nil {
			return nil, err
		}
	}
	m.newName = newName
	return m.file, nil
}

// findExtras returns the image manifest's name, and the name that it is to have. The manifest is named for the old
// version, or for the new one if an earlier run has renamed it. Since MCE 5.0 its name leaves the build number out, so
// the builds of one version share it.
func findExtras(entries []fs.DirEntry, old, version olmsemver.Version) (name, newName string, err error) {
	among := func(names ...string) (found []string) {
		for _, entry := range entries {
			if slices.Contains(names, entry.Name()) {
				found = append(found, entry.Name())
			}
		}
		return found
	}
	oldName, newName := old.String()+".json", version.String()+".json"
	found, expected := among(oldName, newName), oldName+" and "+newName
	if len(found) == 0 && len(old.Pre) > 0 {
		oldName, newName = old.FinalizeVersion()+".json", version.FinalizeVersion()+".json"
		found = among(oldName, newName)
		expected += ", or of those names without the build number"
	}
	if len(found) != 1 {
		return "", "", fmt.Errorf("has %d of %s, and must have one", len(found), expected)
	}
	return found[0], newName, nil
}
