// Command apply-mapping narrows a Snapshot to the components that the admission maps.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/nightshift/nightshift/pkg/mapping"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/task"
	"github.com/nightshift/nightshift/pkg/task/datadir"
)

type applyMapping struct {
	params struct {
		SnapshotPath      string `name:"snapshotPath" help:"The path of the Snapshot's spec within dataDir. It is rewritten, and the original kept with the ending .orig."`
		DataPath          string `name:"dataPath" help:"The path of the merged data."`
		FailOnEmptyResult bool   `name:"failOnEmptyResult" default:"false" help:"Fail if no component is left."`
		ImplicitTimestamp bool   `name:"addImplicitTimestampTag" default:"false" help:"Give every repository the image's build date as a tag."`
		InspectImages     bool   `name:"inspectImages" default:"true" help:"Add each image's metadata. If false, a registry is asked only when a template needs it."`
		datadir.Source
	}
	settings mapping.Settings
	results  struct {
		Mapped             bool   `name:"mapped" help:"Whether there was a mapping to apply."`
		SourceDataArtifact string `name:"sourceDataArtifact" help:"The artifact that holds dataDir."`
	}
}

func main() {
	t := new(applyMapping)
	task.Main(task.Spec{
		Name:    "apply-mapping",
		Summary: "Narrows a Snapshot to the components that the admission maps, and merges the mapping into them.",
		Description: `It logs what it dropped from each side, and where each component goes. Every image must be pinned by
digest. Data without a mapping leaves the Snapshot as it is. Tag templates, staged files, the content gateway and Red
Hat's repository names work as in Konflux's task; docs/migrating.md has the variables and the differences.`,
		Params:    &t.params,
		Settings:  &t.settings,
		Results:   &t.results,
		MemoryMiB: 192,
		Run:       t.run,
	})
}

func (t *applyMapping) run(ctx context.Context, env *task.Env) error {
	dir, err := t.params.Restore(ctx, env)
	if err != nil {
		return err
	}
	spec, err := dir.Read(t.params.SnapshotPath)
	if err != nil {
		return fmt.Errorf("No valid snapshot file was found. %w", err)
	}
	mapped, err := t.apply(ctx, env, dir, spec)
	if err != nil {
		return err
	}
	if err := dir.Write(t.params.SnapshotPath+".orig", spec); err != nil {
		return err
	}
	t.results.Mapped = mapped != nil
	if t.results.Mapped {
		if err := dir.Write(t.params.SnapshotPath, mapped); err != nil {
			return err
		}
	}
	t.results.SourceDataArtifact, err = dir.Save(ctx)
	return err
}

// apply returns the Snapshot's spec after the mapping, or nil if there is no mapping.
func (t *applyMapping) apply(ctx context.Context, env *task.Env, dir *datadir.Dir, spec []byte) ([]byte, error) {
	data, err := dir.Read(t.params.DataPath)
	if errors.Is(err, fs.ErrNotExist) {
		env.Log.Warn("No data JSON file was found. Every component is kept as it is.")
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := env.LoadSettings(data); err != nil {
		return nil, err
	}
	images, err := registry.New(env.Network, env.RegistryOptions())
	if err != nil {
		return nil, err
	}
	mapper := mapping.Mapper{
		FailOnEmpty: t.params.FailOnEmptyResult, Strict: t.settings.Strict,
		InspectImages: t.params.InspectImages, ImplicitTimestampTag: t.params.ImplicitTimestamp,
		Registry: images, Log: env.Log,
	}
	mapped, err := mapper.Apply(ctx, spec, data)
	if errors.Is(err, mapping.ErrNoMapping) {
		env.Log.Warnf("%v Every component is kept as it is.", err)
		return nil, nil
	}
	return mapped, err
}
