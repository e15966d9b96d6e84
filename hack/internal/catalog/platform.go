package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A Platform is what Go builds for.
type Platform struct{ OS, Architecture string }

func (p Platform) String() string { return p.OS + "/" + p.Architecture }

// Env has Go's variables for it. The levels are Go's defaults, named so that the environment cannot change a digest.
func (p Platform) Env() []string {
	return []string{"GOOS=" + p.OS, "GOARCH=" + p.Architecture, "GOAMD64=v1", "GOARM64=v8.0"}
}

// ParsePlatforms reads a list with commas or spaces. Each platform must be of one of the systems.
func ParsePlatforms(list string, systems ...string) (platforms []Platform, _ error) {
	for text := range strings.FieldsSeq(strings.ReplaceAll(list, ",", " ")) {
		system, architecture, _ := strings.Cut(text, "/")
		if !slices.Contains(systems, system) || architecture == "" {
			return nil, fmt.Errorf("%q is not a platform such as linux/arm64", text)
		}
		platforms = append(platforms, Platform{system, architecture})
	}
	if len(platforms) == 0 {
		return nil, errors.New("no platform was named")
	}
	return platforms, nil
}
