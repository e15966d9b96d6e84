// Package datadir gives a task the directory of documents that a Konflux release pipeline hands from task to task,
// and the params that go with it.
package datadir

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/nightshift/nightshift/pkg/artifact"
	"github.com/nightshift/nightshift/pkg/internal/disk"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/task"
)

const (
	// shared, as ociStorage, says that the tasks already see the same directory.
	shared = "empty"
	// skipFile says the same, in the way of Konflux's own scripts.
	skipFile    = ".skip-trusted-artifacts"
	maxDocument = 32 << 20
)

// Params are Konflux's trusted artifact params. Embed them in the params of a task that starts the directory.
type Params struct {
	DataDir         string `name:"dataDir" default:"/var/workdir/release" help:"The directory that holds the release's documents."`
	OCIStorage      string `name:"ociStorage" default:"empty" help:"The repository through which dataDir travels between pods, or 'empty' if the tasks share it already."`
	ExpiresAfter    string `name:"ociArtifactExpiresAfter" default:"1d" help:"When the registry may delete the artifact; empty for never."`
	OrasOptions     string `name:"orasOptions" default:"" help:"Of the options of oras, --insecure and --plain-http are honoured."`
	Debug           string `name:"trustedArtifactsDebug" default:"" help:"Any value logs the files that travel."`
	TaskGitURL      string `name:"taskGitUrl" default:"" help:"Ignored. Konflux's pipelines pass it."`
	TaskGitRevision string `name:"taskGitRevision" default:"" help:"Ignored. Konflux's pipelines pass it."`
}

// Source is Params for a task that takes the directory over from an earlier one.
type Source struct {
	SourceDataArtifact string `name:"sourceDataArtifact" default:"" help:"The artifact that holds dataDir: an earlier task's result of the same name."`
	Params
}

// Dir is an open data directory. No path given to it can lead outside.
type Dir struct {
	root     *os.Root
	params   Params
	env      *task.Env
	restored bool
}

// Open makes the directory if it is not there.
func (p Params) Open(env *task.Env) (*Dir, error) {
	if err := os.MkdirAll(p.DataDir, 0o777); err != nil {
		return nil, reason.BadParam.Errorf("dataDir", "making dataDir: %w", err)
	}
	root, err := os.OpenRoot(p.DataDir)
	if err != nil {
		return nil, reason.BadParam.Errorf("dataDir", "opening dataDir: %w", err)
	}
	return &Dir{root: root, params: p, env: env}, nil
}

// Restore opens the directory and unpacks the source artifact into it, if there is one.
func (s Source) Restore(ctx context.Context, env *task.Env) (*Dir, error) {
	dir, err := s.Open(env)
	uri := strings.TrimSpace(s.SourceDataArtifact)
	if err != nil || uri == "" || uri == shared || dir.skipped() {
		return dir, err
	}
	client, err := dir.registry()
	if err != nil {
		return nil, err
	}
	if err := artifact.Pull(ctx, client, uri, s.DataDir); err != nil {
		return nil, reason.BadData.Default("", fmt.Errorf("restoring dataDir: %w", err))
	}
	dir.restored = true
	dir.logFiles("Restored")
	return dir, nil
}

// Save pushes the directory and returns the task's sourceDataArtifact result, which is empty if it is shared.
func (d *Dir) Save(ctx context.Context) (string, error) {
	if d.params.OCIStorage == shared || d.params.OCIStorage == "" || d.skipped() {
		return "", nil
	}
	client, err := d.registry()
	if err != nil {
		return "", err
	}
	d.logFiles("Saving")
	uri, err := artifact.Push(ctx, client, d.params.DataDir, d.params.OCIStorage, d.params.ExpiresAfter)
	if errors.Is(err, registry.ErrDenied) {
		err = fmt.Errorf("%w; link a push secret for it to the pipeline's service account", err)
	}
	if err != nil {
		return "", reason.NotSaved.Default("", fmt.Errorf("saving dataDir to ociStorage: %w", err))
	}
	return uri, nil
}

// Read returns a document. If it is not there the error matches fs.ErrNotExist.
func (d *Dir) Read(path string) ([]byte, error) {
	content, err := d.read(path)
	return content, reason.BadData.Default(path, err)
}

func (d *Dir) read(path string) ([]byte, error) {
	if err := checkPath(path); err != nil {
		return nil, err
	}
	file, err := d.root.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		hint := ""
		if entries, _ := fs.ReadDir(d.root.FS(), "."); len(entries) == 0 && !d.restored {
			hint = "; no data reached this task: ociStorage=empty cannot work across pods, so set it to a repository " +
				"and pass sourceDataArtifact on"
		}
		return nil, fmt.Errorf("%s: %w%s", filepath.Join(d.params.DataDir, path), fs.ErrNotExist, hint)
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	return disk.DecodeText(file, path, maxDocument)
}

// Write replaces a document in one step, so that no reader sees part of it.
func (d *Dir) Write(path string, content []byte) error {
	if err := d.Mkdir(filepath.Dir(path)); err != nil {
		return err
	}
	partial := path + ".partial"
	if err := d.root.WriteFile(partial, content, 0o666); err != nil {
		return reason.NotSaved.Default(path, errors.Join(err, d.root.Remove(partial)))
	}
	return reason.NotSaved.Default(path, d.root.Rename(partial, path))
}

// Mkdir makes a directory and its parents.
func (d *Dir) Mkdir(path string) error {
	if err := checkPath(path); err != nil {
		return err
	}
	return reason.NotSaved.Default(path, d.root.MkdirAll(path, 0o777))
}

func checkPath(path string) error {
	if filepath.IsAbs(path) {
		return reason.BadParam.Errorf("", "path must be relative to dataDir, got '%s'", path)
	}
	if !filepath.IsLocal(path) {
		return reason.BadParam.Errorf("", "path must stay under dataDir, got '%s'", path)
	}
	return nil
}

func (d *Dir) skipped() bool {
	_, err := d.root.Stat(skipFile)
	if err == nil {
		d.env.Log.Warnf("found skip file in %s, so no artifact is used", d.params.DataDir)
	}
	return err == nil
}

func (d *Dir) registry() (*registry.Client, error) {
	options := d.env.RegistryOptions()
	for option := range strings.FieldsSeq(d.params.OrasOptions) {
		switch name, value, _ := strings.Cut(option, "="); {
		case name == "--insecure":
			options.SkipTLSVerify = value != "false"
		case name == "--plain-http":
			options.PlainHTTP = value != "false"
		case strings.HasPrefix(name, "--"):
			d.env.Log.Warnf("orasOptions: %s is ignored; only --insecure and --plain-http are honoured", name)
		}
	}
	return registry.New(d.env.Network, options)
}

func (d *Dir) logFiles(verb string) {
	if d.params.Debug == "" {
		return
	}
	_ = fs.WalkDir(d.root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			d.env.Log.Infof("%s %s", verb, path)
		}
		return nil
	})
}
