package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	pipelinev1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"
	kyaml "sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/rehearsal"
	"github.com/nightshift/nightshift/hack/internal/tekton"
	"github.com/nightshift/nightshift/images"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/network"
)

type try struct {
	destination
	Pipeline   string `env:"PIPELINE" default:"nightly-release-tag" help:"A directory of pipelines/."`
	Release    string `env:"RELEASE" help:"A Release on the current cluster, as namespace/name. Without it the run has the sample's names."`
	OCIStorage string `env:"OCI_STORAGE" help:"The repository for trusted artifacts, if not the admission's or the Pipeline's."`
}

func (t try) Run(ctx context.Context, c *catalog.Catalog, term console) (err error) {
	if c.Lock.Version, err = c.Lock.NextVersion(""); err != nil {
		return err
	}
	how := c.Complete(ctx, images.Publication{Registry: t.Registry, Platforms: t.Platforms})
	target, err := newTarget(how, term)
	if err != nil {
		return err
	}
	// The run comes first, so that a wrong PIPELINE or RELEASE is refused before anything is pushed.
	pipeline, err := c.SelfContained(ctx, t.Pipeline)
	if err != nil {
		return err
	}
	var run *pipelinev1.PipelineRun
	if t.Release == "" {
		fmt.Fprintln(term.log,
			"The run names the sample's objects: edit them, or set RELEASE=NAMESPACE/NAME to look yours up.")
		run, err = sampleRun(c)
	} else {
		run, err = t.runOfRelease(ctx, pipeline)
	}
	if err != nil {
		return err
	}

	if err := c.PushImages(ctx, target, how); err != nil {
		return err
	}
	withPushedImages, err := c.SelfContained(ctx, t.Pipeline)
	if err != nil {
		return err
	}
	run.Spec.PipelineRef = nil
	run.Spec.PipelineSpec = &withPushedImages.Spec
	if t.OCIStorage != "" {
		isStorage := func(p pipelinev1.Param) bool { return p.Name == "ociStorage" }
		run.Spec.Params = slices.DeleteFunc(run.Spec.Params, isStorage)
		run.Spec.Params = append(run.Spec.Params, tekton.Param("ociStorage", t.OCIStorage))
	}
	text, err := manifest.Render(run)
	if err != nil {
		return err
	}
	return term.print(ctx, string(text))
}

func sampleRun(c *catalog.Catalog) (*pipelinev1.PipelineRun, error) {
	text, err := os.ReadFile(c.Root.Path("pipelines", catalog.Nightly, "samples", "pipelinerun.yaml"))
	if err != nil {
		return nil, err
	}
	run := new(pipelinev1.PipelineRun)
	return run, kyaml.UnmarshalStrict(text, run)
}

func (t try) runOfRelease(ctx context.Context, pipeline *pipelinev1.Pipeline) (*pipelinev1.PipelineRun, error) {
	release, err := kube.ParseRef(t.Release)
	if err != nil {
		return nil, err
	}
	cluster, err := kube.Kubeconfig{}.Connect(network.Policy{})
	if err != nil {
		return nil, err
	}
	refs, err := konflux.FindReferences(ctx, cluster, release)
	if err != nil {
		return nil, err
	}
	return rehearsal.ManualRun(ctx, cluster, pipeline, refs, nil)
}
