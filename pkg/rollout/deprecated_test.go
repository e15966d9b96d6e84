package rollout_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestReleasedNamesStillEditFiles(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for _, name := range []string{"main", "multicluster-engine"} {
		tasktest.NoError(t, os.CopyFS(filepath.Join(dir, name, "2.10.5"), os.DirFS("../bundle/testdata/bundle")))
	}
	image := rollout.Image{Repository: "example.com/team/operator", Digest: "sha256:" + strings.Repeat("a", 64)}
	image.Source.Commit = strings.Repeat("a", 40)
	release, acm := rollout.Release{Operator: image, Version: "2.10.6"}, dir+"/main/2.10.5"

	tasktest.Equal(t, tasktest.Must(rollout.Addon(dir, release)).Paths()[0], dir+"/main/2.10.6")
	tasktest.Equal(t, tasktest.Must(rollout.Bundle(acm, release)).Paths()[0], acm+"/extras/2.10.6.json")
	manifest := tasktest.Must(rollout.Manifest(t.Context(), acm+"/extras/2.10.5.json", image, nil))
	tasktest.Contains(t, manifest.Diff(), image.Digest)
}
