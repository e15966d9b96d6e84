package main

import (
	"os"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const module = "github.com/nightshift/nightshift"

// worksWithoutACheckout returns the version of the command in dir.
func worksWithoutACheckout(c clone, dir string) string {
	c.env = append(c.env, "PATH="+dir+":"+os.Getenv("PATH"))
	c.dir = c.t.TempDir()
	tasktest.Contains(c.t, c.must("nightshift rehearse"), "Would publish", "0.1.86-148-g")
	tasktest.Contains(c.t, c.must("nightshift completion bash && nightshift __complete rehearse --print"), "__start_nightshift", "--print-pipelinerun")
	return c.must("nightshift version")
}

func TestArchive(t *testing.T) {
	c, unpacked := newClone(t), t.TempDir()
	c.must("make -s dist && tar -xzf dist/nightshift-*.tar.gz --strip-components=1 -C " + unpacked)
	tasktest.Contains(t, worksWithoutACheckout(c, unpacked), "catalog ")
}

func TestGoInstall(t *testing.T) {
	if !tasktest.Long() {
		t.Skip("it unpacks every dependency anew: set NIGHTSHIFT_LONG_TESTS")
	}
	c, bin := newClone(t), t.TempDir()
	c.must("git tag v0.9.9 && git config --global url.file://$PWD.insteadOf https://" + module)
	// The module comes from the clone and its dependencies from the module cache, so no host is asked.
	c.must("export GOPROXY=file://$GOMODCACHE/cache/download GOMODCACHE=" + t.TempDir() + " GOBIN=" + bin + " GOPRIVATE=" + module +
		" GOSUMDB=off GIT_ALLOW_PROTOCOL=file; cd $GOBIN; go install -modcacherw " + module + "/hack/nightshift@v0.9.9 " + module + "/tasks/...@v0.9.9")
	tasktest.Contains(t, worksWithoutACheckout(c, bin), "nightshift v0.9.9")
}
