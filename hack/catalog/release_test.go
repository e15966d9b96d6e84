package main

import (
	"debug/buildinfo"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/version"
)

func TestRelease(t *testing.T) {
	y := newToy(t)
	y.write("dist/release/assets/left-over", "")
	printed := y.must("release", "--version=v1.2.0-rc.1")
	tasktest.Equal(t, y.read("dist/release/assets/catalog.txt"), printed)
	tasktest.Equal(t, y.read("dist/release/notes.md"),
		"The catalog is `"+strings.TrimSpace(printed)+"`.\n\n### Gains\n\n- It waves.\n")
	t.Chdir("dist/release/assets")
	checked := tasktest.Command(t, nil, "sha256sum", "--check", "checksums.txt")
	tasktest.Equal(t, strings.Count(checked, ": OK"), len(tasktest.Must(os.ReadDir(".")))-1)
	for _, platform := range []string{"linux-amd64", "linux-arm64", "darwin-amd64", "darwin-arm64"} {
		name, unpacked := "nightshift-1.2.0-rc.1-"+platform, t.TempDir()
		tasktest.Command(t, nil, "tar", "-C", unpacked, "-xzf", name+".tar.gz")
		system, architecture, _ := strings.Cut(platform, "-")
		for _, program := range []string{"nightshift", "wave"} {
			built := tasktest.Must(buildinfo.ReadFile(filepath.Join(unpacked, name, program)))
			tasktest.Contains(t, built.String(), "GOOS="+system, "GOARCH="+architecture)
		}
	}
}

func TestTheChangelogsNewestSectionIsOfThisRelease(t *testing.T) {
	section, err := catalog.ChangelogSection(workingTree, version.Release)
	tasktest.NoError(t, err)
	_, newest, _ := strings.Cut(string(tasktest.ReadFile(t, workingTree.Path("CHANGELOG.md"))), "\n## ")
	tasktest.Contains(t, strings.Split(newest, "\n## ")[0], section)
}

// testReleaseWorkflow runs the workflow's last make target on the real tasks, with the workflow's variables.
func testReleaseWorkflow(t *testing.T, c clone) {
	s, key := tasktest.Sandbox(t), newSigningKey(t)
	var workflow struct {
		Jobs map[string]struct {
			Steps []struct {
				Run string            `json:"run"`
				Env map[string]string `json:"env"`
			} `json:"steps"`
		} `json:"jobs"`
	}
	text := tasktest.ReadFile(t, workingTree.Path(".github/workflows/release.yaml"))
	tasktest.NoError(t, kyaml.Unmarshal(text, &workflow))
	onGitHub := strings.NewReplacer(
		"${{ vars.REGISTRY }}", s.Registry.Host+"/team/nightshift", "${{ github.ref_name }}", "v"+version.Release,
		"${{ github.event.repository.default_branch }}", "main", "${{ secrets.COSIGN_PASSWORD }}", "made-up",
		"${{ secrets.COSIGN_PRIVATE_KEY }}", string(tasktest.ReadFile(t, key.private())))
	c.env = slices.Concat(c.env, key.forPublishing(), []string{
		"PLATFORMS=" + hostPlatform, "ARCHIVES=" + runtime.GOOS + "/" + runtime.GOARCH,
		"TASK_GIT_URL=" + s.Git.URL + "/nightshift",
	})
	var targets []string
	for _, step := range workflow.Jobs["release"].Steps {
		if target, isMake := strings.CutPrefix(step.Run, "make "); isMake {
			targets = append(targets, target)
			for name, value := range step.Env {
				c.env = append(c.env, name+"="+onGitHub.Replace(value))
			}
		}
	}
	tasktest.Equal(t, targets, []string{"test", "release"})
	c.must("make -s release")
	tasktest.Lacks(t, c.read("images/lock.yaml"), "PRIVATE KEY")

	lock := c.lock()
	image := lock.Tasks["tag-image"].Image
	for _, ref := range []string{lock.Catalog, image, lock.Pipelines[catalog.Nightly]} {
		tasktest.Equal(t, key.signatures(ref), 1)
	}
	const library = "github.com/google/go-containerregistry"
	tasktest.Equal(t, key.sboms(image)[0].Get(`packages.#(name=="`+library+`").versionInfo`).Str,
		c.must("go list -m -f '{{.Version}}' "+library+" | tr -d '\\n'"))

	unpacked := t.TempDir()
	c.must("tar -xzf dist/release/assets/nightshift-*.tar.gz --strip-components=1 -C " + unpacked)
	tasktest.Contains(t, worksWithoutACheckout(c, unpacked), "nightshift "+version.Release+"+")
	testPublishedImages(t, c, unpacked)
}
