package main

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/crane"
	ociv1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/exit"
	"github.com/nightshift/nightshift/pkg/version"
)

// references returns all that a lock pins.
func references(lock images.Lock) []string {
	all := append(slices.Collect(maps.Values(lock.Pipelines)), lock.Catalog)
	for _, pin := range lock.Tasks {
		all = append(all, pin.Image, pin.Bundle)
	}
	return all
}

func (y toy) pullCatalog(ref string) (images.Lock, error) {
	client := tasktest.Must(registry.New(tasktest.Quick, task.FindRegistryLogins()))
	return images.PullCatalog(y.t.Context(), client, tasktest.Must(registry.ParseReference(strings.TrimSpace(ref))))
}

func TestPublish(t *testing.T) {
	y := newToy(t)
	out := t.TempDir()
	first := y.run(t.Context(), "publish", "--version=v1.2.0", "--out="+out)
	first.Succeeded(t, "Compiling the tasks for "+hostPlatform, "[1/7] Pushed",
		"[7/7] Pushed "+y.registry+":catalog-1.2.0-")
	tasktest.Equal(t, strings.Count(first.Log, "unsigned"), 1)
	tasktest.Equal(t, y.changes(), "")

	tasktest.Equal(t, y.must("publish", "--version=1.2.0"), first.Stdout)
	tasktest.Equal(t, y.read(images.LockFile), y.read(filepath.Join(out, images.LockFile)))
	lock := y.lock()
	tasktest.Equal(t, first.Stdout, lock.Catalog+"\n")
	var tags []string
	for _, ref := range references(lock) {
		parts := registry.Split(ref)
		tasktest.Equal(t, parts.Repository, y.registry)
		tasktest.Equal(t, tasktest.Must(crane.Digest(y.registry+":"+parts.Tag, login)), parts.Digest)
		tags = append(tags, parts.Tag)
	}
	tasktest.Equal(t, slices.Sorted(slices.Values(tasktest.Must(crane.ListTags(y.registry, login)))),
		slices.Sorted(slices.Values(tags)))

	pin := lock.Tasks["greet-world"]
	tasktest.Contains(t, y.read("tasks/greet-world/greet-world.yaml"), pin.Image)
	tasktest.Contains(t, y.read("tasks/greet-world/samples/pod.yaml"), pin.Image)
	tasktest.Contains(t, y.read(toyPipeline),
		`default: "`+y.registry+`/trusted-artifacts"`, `version: "1.2.0"`, "# This comment stays.")
	tasktest.Contains(t, y.read(toyAdmission), y.sandbox.Git.URL+"/toy")
	tasktest.Lacks(t, y.read(images.LockFile)+first.Log, "user:token")

	pulled := tasktest.Must(y.pullCatalog(first.Stdout))
	tasktest.Equal(t, pulled.Release, version.Release)
	lock.Catalog, lock.Published = "", nil
	tasktest.Equal(t, pulled, lock)
	for _, other := range []string{pin.Image, pin.Bundle} {
		_, err := y.pullCatalog(other)
		tasktest.Equal(t, errors.Is(err, images.ErrNotACatalog), true)
	}
}

func TestTheLabelsSayWhereAnImageCameFrom(t *testing.T) {
	y := newToy(t)
	labels := func() map[string]string {
		y.must("publish")
		platform := crane.WithPlatform(tasktest.Must(ociv1.ParsePlatform(hostPlatform)))
		image := tasktest.Must(crane.Pull(y.lock().Tasks["wave"].Image, login, platform))
		return tasktest.Must(image.ConfigFile()).Config.Labels
	}
	const prefix = "org.opencontainers.image."
	commit, first := strings.TrimSpace(y.git("rev-parse HEAD")), labels()
	tasktest.Equal(t, first[prefix+"source"], y.sandbox.Git.URL+"/toy")
	tasktest.Equal(t, first[prefix+"revision"], commit)
	tasktest.Contains(t, first[prefix+"version"], version.Release+"+")

	y.write("pkg/hand/hand_test.go", "package hand\n")
	y.commit()
	tasktest.Equal(t, labels(), first)
	y.write("pkg/hand/more.go", "package hand\n")
	changed := labels()
	tasktest.Equal(t, changed[prefix+"revision"], commit+"-dirty")
	tasktest.Lacks(t, changed[prefix+"version"], first[prefix+"version"])
}

func TestTheLockRemembers(t *testing.T) {
	y := newToy(t)
	storage := y.sandbox.Registry.Host + "/private"
	printed := y.must("publish", "--oci-storage="+storage, "--version=1.2.0")
	y.commit()
	unsetenv(t, "REGISTRY", "PLATFORMS")
	y.git("remote set-url origin " + y.sandbox.Git.URL + "/fork")
	y.git("checkout -qb topic")
	tasktest.Equal(t, y.must("publish"), printed)
	tasktest.Equal(t, y.changes(), "")

	// For another registry, what was given stays, and what was only a default is worked out again.
	y.must("publish", "--registry="+y.registry+"/moved")
	tasktest.Equal(t, *y.lock().Published, images.Publication{
		Registry: y.registry + "/moved", Platforms: hostPlatform, GitURL: y.sandbox.Git.URL + "/fork", GitRevision: "topic",
		Storage: storage, Defaulted: []string{"TASK_GIT_URL", "TASK_GIT_REVISION"},
	})
}

func TestALockFromBeforeOneRepository(t *testing.T) {
	y := newToy(t)
	digest := "@sha256:" + strings.Repeat("a", 64)
	image, storage := y.registry+"/wave:0.1.0-aaaaaaaaaa"+digest, y.sandbox.Registry.Host+"/private"
	y.write(images.LockFile, "version: 0.1.0\ntasks:\n  wave: {image: '"+image+"', interface: 'sha256:b', bundle: '"+
		y.registry+"/task-wave:0.1.0-aaaaaaaaaa"+digest+"'}\n")
	y.replace(toyPipeline, "default: empty", "default: "+storage)
	y.must("generate")
	tasktest.Contains(t, y.read("tasks/wave/wave.yaml"), image)
	y.refuses("wave has changed since its image was pinned", "release-check")

	unsetenv(t, "REGISTRY")
	tasktest.Contains(t, y.must("publish"), y.registry+":catalog-"+version.Release+"-")
	tasktest.Contains(t, y.read(toyPipeline), storage)
}

func TestPublishForAGitTag(t *testing.T) {
	y := newToy(t)
	y.git("tag stable")
	y.git("branch 1.2")
	for revision, works := range map[string]bool{
		"1.2": true, "later-branch": true, strings.Repeat("a", 40): true,
		"stable": false, "v1.3.0": false, "refs/tags/next": false, "abc1234": false,
	} {
		out := t.TempDir()
		outcome := y.run(t.Context(), "publish", "--git-revision="+revision, "--out="+out)
		outcome.Succeeded(t)
		tasktest.Equal(t, strings.Contains(outcome.Log, "fails every Release"), !works)
		tasktest.Equal(t, strings.Contains(y.read(filepath.Join(out, toyAdmission)), "@sha256:"), !works)
	}
}

// Each run is stopped at its nth manifest. The rerun finishes, and gives what an undisturbed one does.
func TestStoppedWhilePushing(t *testing.T) {
	y := newToy(t)
	var left atomic.Int32
	var stop atomic.Pointer[context.CancelFunc]
	y.sandbox.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method == http.MethodHead && strings.Contains(r.URL.Path, "-"+version.Release+"-") && left.Add(-1) == 0 {
			(*stop.Load())()
		}
		next.ServeHTTP(w, r)
	})
	for _, n := range []int32{1, 4, 7} {
		ctx, cancel := context.WithCancel(t.Context())
		stop.Store(&cancel)
		left.Store(n)
		y.wantStopped(y.run(ctx, "publish"))
	}
	y.must("publish")
	y.must("release-check")
}

// From another file system Go would copy a binary into place, and would take one that a kill cut short as up to date.
func TestBinariesAreLinkedBesideTheirCache(t *testing.T) {
	y := newToy(t)
	t.Setenv("GOTMPDIR", filepath.Join(t.TempDir(), "absent"))
	y.must("publish")
}

func TestAnOutageAtTheLastPushChangesNoFile(t *testing.T) {
	y := newToy(t)
	var down atomic.Bool
	down.Store(true)
	y.sandbox.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if down.Load() && strings.Contains(r.URL.Path, "/manifests/catalog-") {
			sandbox.ServerError.Inflict(w, r, next)
			return
		}
		next.ServeHTTP(w, r)
	})
	y.wantStopped(y.run(t.Context(), "publish"))
	down.Store(false)
	tasktest.Must(y.pullCatalog(y.must("publish")))
}

func TestAFileThatCannotBeWrittenChangesNoOther(t *testing.T) {
	y := newToy(t)
	tasktest.NoError(t, os.MkdirAll("tasks/wave/wave.yaml", 0o700))
	tasktest.Equal(t, y.run(t.Context(), "publish").Code, exit.Failed)
	tasktest.Equal(t, y.changes(), "")
}
