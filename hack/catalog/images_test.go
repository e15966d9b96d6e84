package main

import (
	"archive/tar"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	ociv1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/version"
)

func testImages(t *testing.T, c clone) {
	digests := c.must("make -s images")
	for line := range strings.Lines(digests) {
		dir := strings.Fields(line)[1]
		platforms := imagesIn(filepath.Join(c.dir, dir))
		tasktest.Equal(t, len(platforms), 2)
		for _, image := range platforms {
			var size int64
			for _, layer := range tasktest.Must(image.Manifest()).Layers {
				size += layer.Size
			}
			if size > 10_000_000 {
				t.Errorf("%s takes %d bytes", dir, size)
			}
			tasktest.Equal(t, tasktest.Must(image.ConfigFile()).Config.User, "65532:65532")
		}
	}

	// Another directory and another commit give the same binary. One task and one platform show that.
	other := newClone(t)
	other.must("git commit -q --allow-empty -m Another")
	other.must(filepath.Join(c.dir, "bin/catalog") + " images --platforms=linux/amd64")
	layers := func(c clone) []ociv1.Descriptor {
		return tasktest.Must(imagesIn(filepath.Join(c.dir, "dist/images/verify-access"))[0].Manifest()).Layers
	}
	tasktest.Equal(t, layers(other), layers(c))
}

// imagesIn returns the image of each platform in an OCI layout.
func imagesIn(dir string) (platforms []ociv1.Image) {
	outer := tasktest.Must(layout.ImageIndexFromPath(dir))
	index := tasktest.Must(outer.ImageIndex(tasktest.Must(outer.IndexManifest()).Manifests[0].Digest))
	for _, entry := range tasktest.Must(index.IndexManifest()).Manifests {
		platforms = append(platforms, tasktest.Must(index.Image(entry.Digest)))
	}
	return platforms
}

// testPublishedImages looks at what a publish has left. unpacked holds the archive's programs.
func testPublishedImages(t *testing.T, c clone, unpacked string) {
	lock := c.lock()
	tasktest.Contains(t, c.read("tasks/promote-accepted/samples/cronjob.yaml"), lock.Tasks["promote-accepted"].Image)
	tasktest.Contains(t, c.read("pipelines/"+tekton.File(catalog.Nightly)),
		`default: "`+lock.Published.Registry+`/trusted-artifacts"`, `default: "`+lock.Published.GitURL+`"`)
	tasktest.Equal(t, c.must("git add . && make -s generate release-check && git diff"), "")
	c.write("pkg/publish/more.go", "package publish\n")
	stale := c.must("! make -s release-check 2>&1")
	tasktest.Contains(t, stale, "tag-image has changed")
	tasktest.Lacks(t, stale, "verify-access")

	if runtime.GOOS != "linux" {
		t.Skip("the image's program runs only on Linux")
	}
	platform := crane.WithPlatform(&ociv1.Platform{OS: "linux", Architecture: runtime.GOARCH})
	image := tasktest.Must(crane.Pull(lock.Tasks["verify-access"].Image, platform))
	program := extractProgram(t, image)
	labels := tasktest.Must(image.ConfigFile()).Config.Labels
	tasktest.Equal(t, wantVersion(t, program), labels["org.opencontainers.image.version"])
	c.must("cmp " + program + " " + filepath.Join(unpacked, "verify-access"))
}

func (c clone) lock() images.Lock {
	return tasktest.Must(images.ReadLock(filepath.Join(c.dir, images.LockFile)))
}

// extractProgram returns the path of a copy of the one file in an image's last layer.
func extractProgram(t *testing.T, image ociv1.Image) string {
	layers := tasktest.Must(image.Layers())
	layer := tasktest.Must(layers[len(layers)-1].Uncompressed())
	defer layer.Close()
	archive := tar.NewReader(layer)
	program := filepath.Join(t.TempDir(), tasktest.Must(archive.Next()).Name)
	tasktest.NoError(t, os.WriteFile(program, tasktest.Must(io.ReadAll(archive)), 0o700))
	return program
}

// It runs the Containerfile's one RUN instruction in the clone, since no container engine may be installed.
func testContainerfile(t *testing.T, c clone) {
	out := t.TempDir()
	script := regexp.MustCompile(`(?s)\nRUN (.*?)\n\n`).FindStringSubmatch(c.read("images/Containerfile"))[1]
	c.must("TASK=verify-access TARGETARCH=" + runtime.GOARCH + "\n" + strings.ReplaceAll(script, " /out/", " "+out+"/"))
	wantVersion(t, filepath.Join(out, "task"))
}

// wantVersion runs a binary of verify-access, and returns the version that it prints, logs and tells the cluster.
func wantVersion(t *testing.T, program string) string {
	t.Helper()
	printed := tasktest.Command(t, nil, program, "--version")
	stamp := regexp.MustCompile(regexp.QuoteMeta(version.Release) + `\+[0-9a-f]{12}`).FindString(printed)
	tasktest.Equal(t, printed, "verify-access (nightshift "+stamp+")\n")
	s, sample := tasktest.Sample(t)
	var agent atomic.Value
	s.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		agent.Store(r.UserAgent())
		next.ServeHTTP(w, r)
	})
	env := []string{"KUBECONFIG=" + s.WriteFile("kubeconfig", s.Konflux.Kubeconfig(sandbox.AdminToken))}
	outcome := tasktest.RunProgram(t, program, env, tasktest.ReferenceArgs(sample.References)...)
	tasktest.Equal(t, strings.HasPrefix(outcome.Log, printed), true)
	tasktest.Contains(t, agent.Load().(string), "nightshift/"+stamp+" ")
	return stamp
}
