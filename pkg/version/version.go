// Package version says which nightshift this is.
package version

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
)

// Release is the number of the release that these sources are, or lead up to.
const Release = "0.2.0"

// Module is the path of nightshift's Go module.
const Module = "github.com/nightshift/nightshift"

// stamped is set by the linker in what make builds. That is built without version control, so that the same sources
// give the same binary.
var stamped string

// String returns a release number, a plus sign, and what tells this build's sources from others: their hash, or else
// the module's version. If Go has recorded neither, it ends in +devel.
var String = sync.OnceValue(func() string {
	if stamped != "" {
		return stamped
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range slices.Concat(build.Deps, []*debug.Module{&build.Main}) {
			if m.Path == Module && m.Version != "" && m.Version != "(devel)" {
				return Release + "+" + strings.ReplaceAll(m.Version, "+", ".")
			}
		}
	}
	return Release + "+devel"
})

// UserAgent is "nightshift/VERSION (OS/ARCH)".
func UserAgent() string {
	return "nightshift/" + String() + " (" + runtime.GOOS + "/" + runtime.GOARCH + ")"
}
