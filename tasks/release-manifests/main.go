// Command release-manifests renders the file from which the release controller makes a nightly's changelog.
package main

import (
	"context"
	"fmt"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type releaseManifests struct {
	params struct {
		Repository string `name:"repository" help:"The URL of the repository that is being built."`
		Commit     string `name:"commit" help:"The full id of the commit."`
		CommitTime string `name:"commitTime" help:"The commit's time, in seconds since 1970 or in RFC 3339."`
		Image      string `name:"image" help:"The image that is being built. It must differ from commit to commit, as a tag with the commit in it does."`
		Component  string `name:"component" default:"hypershift-operator" help:"What the changelog calls the image."`
		Context    string `name:"context" default:"." help:"The directory within dataDir that gets release-manifests/image-references."`
		datadir.Source
	}
	results struct {
		ImageReferences    string `name:"imageReferences" help:"The file's content, one line of JSON, for a build that takes it as an argument."`
		SourceDataArtifact string `name:"sourceDataArtifact" help:"The artifact that holds dataDir."`
	}
}

func main() {
	t := new(releaseManifests)
	task.Main(task.Spec{
		Name:    "release-manifests",
		Summary: "Renders the file from which the release controller makes a nightly's changelog.",
		Description: `In a Konflux build, use samples/Containerfile instead, which renders the same file from build arguments:
Conforma refuses a build whose source has passed through a task that it does not trust. docs/runbooks.md has the recipe.

In another build pipeline, this task goes between the clone and the build. oc reads only an image's last layer,
so the Containerfile must end with COPY release-manifests/ /release-manifests/.

The source comes and goes as a trusted artifact, so it may have no link that leaves it, and at most 1 GiB and 100,000
entries. For another source, give none and pass the result imageReferences to the build as an argument.`,
		Params:  &t.params,
		Results: &t.results,
		Run:     t.run,
	})
}

func (t *releaseManifests) run(ctx context.Context, env *task.Env) error {
	p := t.params
	// An earlier task's result may end in a newline.
	image := strings.TrimSpace(p.Image)
	built := nightly.Source{Repository: strings.TrimSpace(p.Repository), Commit: strings.TrimSpace(p.Commit)}
	committed, err := parseTime(strings.TrimSpace(p.CommitTime))
	if err != nil {
		return task.BadParam("commitTime", err)
	}
	file, err := changelog.References(p.Component, image, built, committed)
	if err != nil {
		return task.BadParam("", err)
	}
	if strings.HasSuffix(image, ":latest") {
		return task.BadParam("image", fmt.Errorf(
			"%s is the same for every build, which gives an empty changelog: put the commit in its tag", image))
	}
	shortCommit := built.Commit[:7]
	if !strings.Contains(image, shortCommit) && !strings.Contains(image, "@") {
		env.Log.Warnf("%s does not have the commit in it: two builds with the same reference give an empty changelog", image)
	}
	dir, err := p.Restore(ctx, env)
	if err != nil {
		return err
	}
	if err := dir.Write(path.Join(p.Context, nightly.ReferencesPath), file); err != nil {
		return err
	}
	t.results.ImageReferences = string(file)
	t.results.SourceDataArtifact, err = dir.Save(ctx)
	return err
}

// parseTime reads seconds since 1970, or a time in RFC 3339.
func parseTime(text string) (time.Time, error) {
	const bits = 35 // That is enough until the year 3000, and too few for milliseconds.
	if seconds, err := strconv.ParseUint(text, 10, bits); err == nil {
		return time.Unix(int64(seconds), 0), nil
	}
	at, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return at, fmt.Errorf("commitTime is %q: give what git log -1 prints for --format=%%ct or --format=%%cI", text)
	}
	return at, nil
}
