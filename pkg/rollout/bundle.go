package rollout

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	olmsemver "github.com/blang/semver/v4"
)

// Release is what goes into a new version of MCE.
type Release struct {
	Operator Image
	// CLI, if it is set, moves hypershift_cli too.
	CLI *Image
	// Version is the bundle's, or the addon's. Addon chooses the next if it is "".
	Version string
}

func (r Release) images() map[string]Image {
	if r.CLI == nil {
		return map[string]Image{operatorKey: r.Operator}
	}
	return map[string]Image{operatorKey: r.Operator, cliKey: *r.CLI}
}

func (r Release) isIn(c *csv) bool {
	return c.image(operatorKey) == r.Operator.String() && (r.CLI == nil || c.image(cliKey) == r.CLI.String())
}

// Bundle turns the MCE bundle in dir into the next one.
func Bundle(dir string, r Release) (*Edit, error) {
	version, err := parseVersion(r.Version)
	if err != nil {
		return nil, err
	}
	c, err := readCSV(dir)
	if err != nil {
		return nil, err
	}
	edit := &Edit{Replaced: c.image(operatorKey), Version: version.String()}
	// A repeated run finishes whatever the last one left.
	repeated := version.EQ(c.version) && r.isIn(c)
	if err := mustSortAbove(version, c.version); err != nil && !repeated {
		return nil, err
	}
	extras, err := r.editBundle(edit, dir, c, version, false)
	if err != nil {
		return nil, err
	}
	if extras == nil {
		edit.warn("the bundle has no directory extras, so only its ClusterServiceVersion names the image")
	} else {
		edit.rewrite(extras)
	}
	edit.rewrite(c.file)
	if annotations, err := readYAML(filepath.Join(dir, "metadata", "annotations.yaml")); err == nil {
		channels := valueAt(annotations.root, "annotations", "operators.operatorframework.io.bundle.channels.v1")
		if version.Major != c.version.Major || version.Minor != c.version.Minor {
			edit.warn("the version leaves %d.%d, but the bundle's channel is still %s", c.version.Major, c.version.Minor, channels)
		}
	}
	return edit, nil
}

// editBundle changes c, and returns the bundle's image manifest if it has one.
func (r Release) editBundle(edit *Edit, dir string, c *csv, version olmsemver.Version, byRange bool) (*file, error) {
	for _, key := range slices.Sorted(maps.Keys(r.images())) {
		c.setImage(key, r.images()[key])
	}
	if version.EQ(c.version) {
		c.newName = renamed(c.newName, version) // The last run may have stopped before its last step.
	} else {
		c.setVersion(version, byRange)
	}
	if len(find(c.root, "spec", "skips", "*")) > 0 {
		edit.warn("spec.skips stays as it was for %s: see that it still holds", c.version)
	}
	if err := c.finish(); err != nil {
		return nil, err
	}
	if cli := c.image(cliKey); cli != "" && r.CLI == nil {
		edit.warn("%s is built from the same repository, and stays as it is: --cli-image moves it too", cliKey)
	}
	entries, err := os.ReadDir(filepath.Join(dir, "extras"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e fs.DirEntry) bool {
		return e.Name() != c.version.String()+".json" && e.Name() != version.String()+".json"
	})
	if len(entries) != 1 {
		return nil, fmt.Errorf("%s has %d of %s.json and %s.json, and must have one", filepath.Join(dir, "extras"), len(entries), c.version, version)
	}
	m, err := readManifest(filepath.Join(dir, "extras", entries[0].Name()))
	if err != nil {
		return nil, err
	}
	for _, key := range slices.Sorted(maps.Keys(r.images())) {
		if _, err := m.point(key, r.images()[key]); err != nil {
			return nil, err
		}
	}
	m.newName = version.String() + ".json"
	return m.file, nil
}
