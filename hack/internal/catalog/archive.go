package catalog

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/images"
)

// Archive returns a gzipped tar file of the command, and of the tasks, which it needs beside it to rehearse.
func Archive(
	ctx context.Context, root checkout.Checkout, number string, platform Platform,
) (name string, content []byte, err error) {
	programs, err := root.Programs(ctx, "./hack/nightshift", "./tasks/...")
	if err != nil {
		return "", nil, err
	}
	built, err := root.CacheDir(platform.Env()...)
	if err == nil {
		err = root.BuildStamped(ctx, built, platform.Env(), number, programs)
	}
	if err != nil {
		return "", nil, err
	}
	dir := fmt.Sprintf("nightshift-%s-%s-%s", number, platform.OS, platform.Architecture)
	licence, err := os.ReadFile(root.Path("LICENSE"))
	if err != nil {
		return "", nil, err
	}
	files := []images.File{{Path: dir + "/", Mode: 0o755}, {Path: dir + "/LICENSE", Mode: 0o644, Content: licence}}
	for _, program := range programs {
		binary, err := os.ReadFile(filepath.Join(built, program.Name))
		if err != nil {
			return "", nil, err
		}
		files = append(files, images.File{Path: dir + "/" + program.Name, Mode: 0o755, Content: binary})
	}
	return dir + ".tar.gz", images.Pack(files...), nil
}

// ChangelogSection returns what CHANGELOG.md says under the heading of a release. A candidate, such as 0.3.0-rc.1, has
// the section of the release that it leads up to.
func ChangelogSection(root checkout.Checkout, number string) (string, error) {
	text, err := os.ReadFile(root.Path("CHANGELOG.md"))
	if err != nil {
		return "", err
	}
	final, _, _ := strings.Cut(number, "-")
	parts := regexp.MustCompile(`(?m)^## `+regexp.QuoteMeta(final)+`( .*)?\r?$`).Split(string(text), 2)
	if len(parts) < 2 {
		return "", fmt.Errorf("CHANGELOG.md has no heading ## %s: write that section before the release", final)
	}
	section, _, _ := strings.Cut(parts[1], "\n## ")
	return strings.TrimSpace(section), nil
}
