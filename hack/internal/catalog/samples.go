package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/nightshift/nightshift/hack/internal/tekton"

	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/setup"
)

// sampleConfig is the file from which the samples are rendered.
const sampleConfig = "pipelines/" + setup.FileName

const (
	ofNightly  = "pipelines/" + Nightly + "/samples/"
	ofRollout  = "pipelines/" + rollout + "/samples/"
	ofPromoter = "tasks/promote-accepted/samples/"
	ofPruner   = "tasks/prune-nightlies/samples/"
	ofWatcher  = "tasks/watch-stream/samples/"
)

// samplePaths says where each rendered file is shipped.
var samplePaths = map[string]string{
	"konflux/plan.yaml":              ofNightly + "plan.yaml",
	"konflux/admission.yaml":         ofNightly + "admission.yaml",
	"konflux/policy.yaml":            ofNightly + "policy.yaml",
	"konflux/accounts/pipeline.yaml": ofNightly + "rbac-konflux.yaml",
	"ci/tagger.yaml":                 ofNightly + "rbac-ci.yaml",
	"ci/people.yaml":                 ofNightly + "rbac-people.yaml",
	"konflux/rollout-admission.yaml": ofRollout + "admission.yaml",
	"ci/reader.yaml":                 ofRollout + "rbac-ci.yaml",
	"hub/rollout.yaml":               ofRollout + "rbac-hub.yaml",
	"konflux/promotion-plan.yaml":    ofPromoter + "plan.yaml",
	"konflux/promote-accepted.yaml":  ofPromoter + "cronjob.yaml",
	"konflux/accounts/promoter.yaml": ofPromoter + "rbac-konflux.yaml",
	"ci/promoter.yaml":               ofPromoter + "rbac-ci.yaml",
	"konflux/prune-nightlies.yaml":   ofPruner + "cronjob.yaml",
	"konflux/accounts/pruner.yaml":   ofPruner + "rbac-konflux.yaml",
	"ci/pruner.yaml":                 ofPruner + "rbac-ci.yaml",
	"konflux/watch-stream.yaml":      ofWatcher + "cronjob.yaml",
	"konflux/accounts/watcher.yaml":  ofWatcher + "rbac-konflux.yaml",
	"ci/watcher.yaml":                ofWatcher + "rbac-ci.yaml",
}

// PinsOf returns what rendering needs of a lock.
func PinsOf(lock images.Lock) *setup.Catalog {
	pins := &setup.Catalog{Version: lock.Version, Images: map[string]string{}, Bundles: lock.Pipelines}
	for name, pin := range lock.Tasks {
		pins.Images[name] = pin.Image
	}
	return pins
}

// addSamples renders the shipped samples from the Tasks that are among files already. After a publish they refer to
// what was published.
func (c *Catalog) addSamples(ctx context.Context, files manifest.Files) error {
	config, err := setup.Read(c.Root.Path(sampleConfig))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	renderer := setup.Renderer{Config: config, Samples: true, Task: func(name string) ([]byte, error) {
		return files["tasks/"+tekton.File(name)], nil
	}}
	if last := c.lastPublication(ctx); last.GitURL != "" && config.Pipeline.Git != nil {
		config.Pipeline.Git = &setup.Git{URL: last.GitURL, Revision: last.GitRevision}
	}
	if c.Lock.Catalog != "" && (config.Pipeline.Git == nil || c.BundlesOnly(ctx)) {
		config.Pipeline.Git, renderer.Catalog = nil, PinsOf(c.Lock)
	}
	rendered, err := renderer.Render()
	if err != nil {
		return fmt.Errorf("%s, %w", sampleConfig, err)
	}
	for name, path := range samplePaths {
		if text := rendered[name]; text != nil {
			files[path] = append([]byte("# Generated "+from(sampleConfig)+".\n"), text...)
		}
	}
	return nil
}
