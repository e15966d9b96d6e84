package rollout

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	olmsemver "github.com/blang/semver/v4"
	"k8s.io/apimachinery/pkg/util/validation"
)

// A csv is a bundle's ClusterServiceVersion.
type csv struct {
	*yamlFile
	name    string
	version olmsemver.Version
}

var skipRangePath = []string{"metadata", "annotations", "olm.skipRange"}

func envPath(name string) []string {
	return []string{"spec", "install", "spec", "deployments", "*", "spec", "template", "spec", "containers", "*", "env", "name=" + name, "value"}
}

// parseVersion reads a version as OLM does, and refuses one that cannot be part of a name.
func parseVersion(text string) (olmsemver.Version, error) {
	version, err := olmsemver.Parse(strings.TrimPrefix(text, "v"))
	if err != nil || len(validation.IsDNS1123Subdomain(version.String())) > 0 {
		return version, fmt.Errorf("%q is not a version such as 2.10.6 or 2.10.6-1, in lower case and without a +", text)
	}
	return version, nil
}

// nextVersion counts builds after a dash. 2.10.5-1 would sort below 2.10.5.
func nextVersion(v olmsemver.Version) olmsemver.Version {
	v.Pre = slices.Clone(v.Pre)
	if n := len(v.Pre); n > 0 && v.Pre[n-1].IsNum {
		v.Pre[n-1].VersionNum++
		return v
	} else if n == 0 {
		v.Patch++
	}
	v.Pre = append(v.Pre, olmsemver.PRVersion{IsNum: true, VersionNum: 1})
	return v
}

func mustSortAbove(version, old olmsemver.Version) error {
	if version.LTE(old) {
		return fmt.Errorf("version %s does not sort above %s, so OLM would not upgrade to it: the next is %s", version, old, nextVersion(old))
	}
	return nil
}

var csvKind = regexp.MustCompile(`(?m)^(\x{feff}|\s*")?kind"?:\s*["']?ClusterServiceVersion\b`)

func readCSV(bundle string) (*csv, error) {
	dir := filepath.Join(bundle, "manifests")
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, fmt.Errorf("%s is not a bundle: %w", bundle, err)
	}
	var paths []string
	for _, entry := range entries {
		if f, err := readFile(filepath.Join(dir, entry.Name())); err != nil && strings.Contains(entry.Name(), "clusterserviceversion") {
			return nil, err
		} else if err == nil && csvKind.MatchString(f.before) {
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
	c := &csv{yamlFile: y, name: valueAt(y.root, "metadata", "name")}
	if c.version, err = parseVersion(valueAt(y.root, "spec", "version")); err != nil {
		return nil, fmt.Errorf("%s: spec.version: %w", y.path, err)
	}
	return c, nil
}

func (c *csv) image(key string) string { return valueAt(c.root, envPath(operandVariable(key))...) }

// setImage changes the variable, which takes effect, and the related image, which gets mirrored.
func (c *csv) setImage(key string, image Image) {
	c.set(image.String(), envPath(operandVariable(key))...)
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

// setVersion also gives the CSV an edge from the old version. With byRange, that is the range alone where it can be.
func (c *csv) setVersion(version olmsemver.Version, byRange bool) {
	prefix, found := strings.CutSuffix(c.name, c.version.String())
	if !found {
		c.fail("its name %q does not end in its version, %s", c.name, c.version)
	}
	c.newName = renamed(c.newName, version)
	c.set(prefix+version.String(), "metadata", "name")
	c.set(version.String(), "spec", "version")
	// An addon's bundle may have a version of its own, which its operator does not share.
	if own := valueAt(c.root, envPath("OPERATOR_VERSION")...); own == c.version.String() || own != "" && !byRange {
		c.set(version.String(), envPath("OPERATOR_VERSION")...)
	}
	skipsOld := false
	if old := strings.TrimSpace(valueAt(c.root, skipRangePath...)); old != "" {
		widened := upperBound.ReplaceAllLiteralString(old, "<"+version.String())
		inRange, err := olmsemver.ParseRange(widened)
		if err != nil || inRange(version) {
			c.fail("its olm.skipRange is %q, and must be a range that ends in an upper bound", old)
			return
		}
		c.set(widened, skipRangePath...)
		skipsOld = inRange(c.version)
	}
	switch replaces := len(find(c.root, "spec", "replaces")) > 0; {
	case replaces && skipsOld && byRange:
		c.removeFromSpec("replaces")
	case replaces:
		c.set(c.name, "spec", "replaces")
	case !skipsOld:
		c.addToSpec("replaces", c.name, "version")
	}
}
