// Package version says which nightshift this is, so that a server's log can.
package version

import (
	"runtime"
	"runtime/debug"
	"slices"
	"sync"
)

const module = "github.com/nightshift/nightshift"

// stamped is set by the linker in the images, which are built without version control so that they are reproducible.
var stamped string

// UserAgent is "nightshift/VERSION (OS/ARCH)".
var UserAgent = sync.OnceValue(func() string {
	return "nightshift/" + number() + " (" + runtime.GOOS + "/" + runtime.GOARCH + ")"
})

func number() string {
	if stamped != "" {
		return stamped
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, m := range slices.Concat(build.Deps, []*debug.Module{&build.Main}) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
