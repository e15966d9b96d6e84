package bundle

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	olmsemver "github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/internal/operand"
)

// A csv is a bundle's ClusterServiceVersion.
type csv struct {
	*yamlFile
	name    string
	version olmsemver.Version
}

var skipRangePath = []string{"metadata", "annotations", "olm.skipRange"}

// envPath is the path of a variable's value, in any container of any Deployment.
func envPath(name string) []string {
	return []string{
		"spec", "install", "spec", "deployments", "*",
		"spec", "template", "spec", "containers", "*",
		"env", "name=" + name, "value",
	}
}

// parseVersion reads a version as OLM does, and refuses one that cannot be part of a name.
func parseVersion(text string) (olmsemver.Version, error) {
	version, err := olmsemver.Parse(strings.TrimPrefix(text, "v"))
	if err != nil || len(validation.IsDNS1123Subdomain(version.String())) > 0 {
		return version, fmt.Errorf("%q is not a version such as 2.10.6 or 2.10.6-1, in lower case and without a +", text)
	}
	return version, nil
}

// nextVersion returns the next build: 2.10.6-2 after 2.10.6-1. After 2.10.5 comes 2.10.6-1, because 2.10.5-1 would sort
// below it.
func nextVersion(v olmsemver.Version) olmsemver.Version {
	firstBuild := olmsemver.PRVersion{IsNum: true, VersionNum: 1}
	v.Pre = slices.Clone(v.Pre)
	last := len(v.Pre) - 1
	switch {
	case len(v.Pre) == 0:
		v.Patch++
		v.Pre = append(v.Pre, firstBuild)
	case v.Pre[last].IsNum:
		v.Pre[last].VersionNum++
	default:
		v.Pre = append(v.Pre, firstBuild)
	}
	return v
}

func mustSortAbove(version, old olmsemver.Version) error {
	if version.LTE(old) {
		return fmt.Errorf("version %s does not sort above %s, so OLM would not upgrade to it: the next is %s",
			version, old, nextVersion(old))
	}
	return nil
}

var csvKind = regexp.MustCompile(`(?m)^(\x{feff}|\s*")?kind"?:\s*["']?ClusterServiceVersion\b`)

func readCSV(bundleDir string) (*csv, error) {
	dir := filepath.Join(bundleDir, "manifests")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%s is not a bundle: %w", bundleDir, err)
	}
	var paths []string
	for _, entry := range entries {
		if disk.IsTemporary(entry.Name()) {
			continue
		}
		f, err := readFile(filepath.Join(dir, entry.Name()))
		// A file that cannot be read matters only if its name says that it is the CSV.
		if err != nil && strings.Contains(entry.Name(), "clusterserviceversion") {
			return nil, err
		}
		if err == nil && csvKind.MatchString(f.before) {
			paths = append(paths, f.path)
		}
	}
	if len(paths) != 1 {
		return nil, fmt.Errorf("%s has %d ClusterServiceVersions, and must have one", dir, len(paths))
	}
	y, err := readYAML(paths[0])
	if err != nil {
		return nil, err
	}
	version, err := parseVersion(valueAt(y.root, "spec", "version"))
	if err != nil {
		return nil, fmt.Errorf("%s: spec.version: %w", y.path, err)
	}
	return &csv{yamlFile: y, name: valueAt(y.root, "metadata", "name"), version: version}, nil
}

func (c *csv) image(key string) string { return valueAt(c.root, envPath(operand.Variable(key))...) }

// setImage changes the variable, which takes effect, and the related image, which gets mirrored.
func (c *csv) setImage(key string, image Image) {
	c.set(image.String(), envPath(operand.Variable(key))...)
	c.set(image.String(), "spec", "relatedImages", "name="+key, "image")
}

var (
	upperBound    = regexp.MustCompile(`<=?\s*\S+$`)
	versionInName = regexp.MustCompile(`\d+\.\d+\.\d+.*?(\.clusterserviceversion|\.csv)?\.(ya?ml|json)$`)
)

// renamed puts a version in a file's name, if that has one.
func renamed(name string, version olmsemver.Version) string {
	return versionInName.ReplaceAllString(name, version.String()+"${1}.${2}")
}

// A bundleStyle says which conventions a bundle follows.
type bundleStyle int

const (
	// A standalone bundle keeps spec.replaces, and its operator always has the bundle's version.
	standaloneBundleStyle bundleStyle = iota
	// An addon's bundle upgrades by olm.skipRange alone where it can, and may have a version that its operator lacks.
	addonBundleStyle
)

// setVersion gives the CSV a new version, and a way for OLM to upgrade to it from the old one.
func (c *csv) setVersion(version olmsemver.Version, style bundleStyle) {
	prefix, found := strings.CutSuffix(c.name, c.version.String())
	if !found {
		c.fail("its name %q does not end in its version, %s", c.name, c.version)
	}
	c.newName = renamed(c.newName, version)
	c.set(prefix+version.String(), "metadata", "name")
	c.set(version.String(), "spec", "version")

	operatorVersion := valueAt(c.root, envPath("OPERATOR_VERSION")...)
	followsBundle := style == standaloneBundleStyle || operatorVersion == c.version.String()
	if operatorVersion != "" && followsBundle {
		c.set(version.String(), envPath("OPERATOR_VERSION")...)
	}

	coversOld := c.widenSkipRange(version)
	hasReplaces := len(find(c.root, "spec", "replaces")) > 0
	switch {
	case hasReplaces && coversOld && style == addonBundleStyle:
		c.removeFromSpec("replaces")
	case hasReplaces:
		c.set(c.name, "spec", "replaces")
	case !coversOld:
		c.addToSpec("replaces", c.name, "version")
	}
}

// widenSkipRange makes olm.skipRange, if there is one, end below version. It reports whether the range then covers the
// old version.
func (c *csv) widenSkipRange(version olmsemver.Version) (coversOld bool) {
	old := strings.TrimSpace(valueAt(c.root, skipRangePath...))
	if old == "" {
		return false
	}
	widened := upperBound.ReplaceAllLiteralString(old, "<"+version.String())
	inRange, err := olmsemver.ParseRange(widened)
	if err != nil || inRange(version) {
		c.fail("its olm.skipRange is %q, and must be a range that ends in an upper bound", old)
		return false
	}
	c.set(widened, skipRangePath...)
	return inRange(c.version)
}
