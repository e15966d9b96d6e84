package rehearsecmd

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/hack/internal/catalog"
	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/rehearsal"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/sandbox"
)

// WithObjects rehearses a live Release in silence, as if objects had been applied. It takes the verified Pipeline if
// the admission then refers to that.
func WithObjects(
	ctx context.Context, env command.Env, live *kube.Client, release kube.Ref, objects []*unstructured.Unstructured,
) (err error) {
	dir, err := os.MkdirTemp("", "nightshift-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	run := rehearsal.Rehearsal{Sandbox: sandbox.Start(dir), Env: taskEnv(env.Timeout, nil, true)}
	defer run.Sandbox.Close()
	if run.Tasks, run.Binaries, err = rehearsal.FindTasks(ctx); err != nil {
		return err
	}
	if _, err := os.Stat(filepath.Join(run.Binaries, "tag-image")); err != nil {
		return network.Unavailable(fmt.Errorf("the tasks are not installed beside this command, in %s", run.Binaries))
	}
	if run.References, err = konflux.FindReferences(ctx, live, release); err != nil {
		return err
	}
	admission, err := rehearsal.StageAsApplied(ctx, run.Sandbox, live, run.References, objects)
	if err != nil {
		return err
	}
	name := catalog.Nightly
	if rehearsal.RefersTo(admission, catalog.Verified) {
		name = catalog.Verified
	}
	if run.Pipeline, err = readPipeline(ctx, name, nil); err != nil {
		return err
	}
	report, err := run.Run(ctx)
	if err != nil {
		return err
	}
	return failureOf(report)
}
