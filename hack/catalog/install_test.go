package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/version"
)

// worksWithoutACheckout tries the command in dir, and returns the version that it prints.
func worksWithoutACheckout(c clone, dir string) string {
	c.env = slices.Concat(c.env, []string{"PATH=" + dir + ":" + os.Getenv("PATH")})
	c.dir = c.t.TempDir()
	tasktest.Contains(c.t, c.must("nightshift rehearse"), "Would publish", "0.1.86-148-g")
	tasktest.Contains(c.t, c.must("nightshift completion bash"), "__start_nightshift")
	tasktest.Contains(c.t, c.must("nightshift __complete rehearse --print"), "--print-pipelinerun")
	tasktest.Equal(c.t, c.must("nightshift --version"), c.must("nightshift version"))
	return c.must("nightshift version")
}

func testArchive(t *testing.T, c clone) {
	unpacked := t.TempDir()
	c.must("make -s dist && tar -xzf dist/nightshift-*.tar.gz --strip-components=1 -C " + unpacked)
	tasktest.Contains(t, worksWithoutACheckout(c, unpacked), "nightshift "+version.Release+"+")
	wantVersion(t, filepath.Join(unpacked, "verify-access"))
}

func testGoInstall(t *testing.T, c clone) {
	bin := t.TempDir()
	c.must("git tag v0.9.9 && git config --global url.file://$PWD.insteadOf https://" + module)
	// The module comes from the clone and its dependencies from the module cache, so no host is asked.
	installer := c
	installer.dir = bin
	installer.env = slices.Concat(c.env, []string{
		"GOPRIVATE=" + module, "GIT_ALLOW_PROTOCOL=file", "GOSUMDB=off",
		"GOPROXY=file://" + goEnv("GOMODCACHE") + "/cache/download", "GOMODCACHE=" + t.TempDir(), "GOBIN=" + bin,
	})
	installer.must("go install -modcacherw -ldflags='-s -w' " +
		module + "/hack/nightshift@v0.9.9 " + module + "/tasks/...@v0.9.9")
	tasktest.Contains(t, worksWithoutACheckout(c, bin), "nightshift "+version.Release+"+v0.9.9")
}
