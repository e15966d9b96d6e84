// Package cpo reads and checks HyperShift's control plane operator overrides: the file, compiled into the operator,
// that replaces the control plane operator's image for chosen OpenShift versions.
package cpo

import (
	"io"
	"os"
	"strings"

	yamlv2 "gopkg.in/yaml.v2"
)

// DefaultPath is where HyperShift keeps the file.
const DefaultPath = "hypershift-operator/controlplaneoperator-overrides/assets/overrides.yaml"

// Overrides is the file as an operator of 4.20 or later sees it.
type Overrides struct {
	Platforms struct {
		AWS   *Platform `yaml:"aws"`
		Azure *Platform `yaml:"azure"`
	} `yaml:"platforms"`
}

// Platform is one platform's section.
type Platform struct {
	Overrides []Entry  `yaml:"overrides"`
	Testing   *Testing `yaml:"testing"`
}

// Entry replaces the image for one exact version.
type Entry struct {
	Version string `yaml:"version"`
	Image   string `yaml:"cpoImage"`
}

// Testing names the releases that HyperShift's e2e suite uses under TEST_CPO_OVERRIDE=1. Without RunTests it then
// runs nothing for the platform.
type Testing struct {
	Latest   string `yaml:"latest"`
	Previous string `yaml:"previous"`
	RunTests bool   `yaml:"runTests"`
}

var platformNames = []string{"aws", "azure"}

// Load reads the file with the operator's own library, so it drops what the operator drops. An error means that the
// operator would panic as it starts, or that the file is past the limits of size and expansion.
func Load(file []byte) (*Overrides, error) {
	if _, err := readLayout(file); pastALimit(err) {
		return nil, err
	}
	return decode(file)
}

// ReadFile returns a file's bytes as they are, for Load or Check. If the file is too large for them, it reads
// only enough for them to refuse it.
func ReadFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxFileSize+1))
}

func decode(file []byte) (*Overrides, error) {
	overrides := new(Overrides)
	if err := yamlv2.Unmarshal(file, overrides); err != nil {
		return nil, err
	}
	return overrides, nil
}

// Platform returns the section of a platform, whose name may be in any case. One that is absent is empty.
func (o *Overrides) Platform(name string) Platform {
	var section *Platform
	switch strings.ToLower(name) {
	case "aws":
		section = o.Platforms.AWS
	case "azure":
		section = o.Platforms.Azure
	}
	if section == nil {
		return Platform{}
	}
	return *section
}

// images maps each version to its image. The last entry wins, and one with no image cancels those before it.
func (p Platform) images() map[string]string {
	images := map[string]string{}
	for _, entry := range p.Overrides {
		if entry.Image == "" {
			delete(images, entry.Version)
		} else {
			images[entry.Version] = entry.Image
		}
	}
	return images
}

// allImages returns the images of every platform, as a set.
func (o *Overrides) allImages() map[string]bool {
	all := map[string]bool{}
	for _, platform := range platformNames {
		for _, image := range o.Platform(platform).images() {
			all[image] = true
		}
	}
	return all
}

func (p Platform) testing() Testing {
	if p.Testing == nil {
		return Testing{}
	}
	return *p.Testing
}
