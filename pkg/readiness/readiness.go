// Package readiness proves a team's set-up, part by part. It publishes nothing and makes no Release: all that it
// writes is one dry PipelineRun.
package readiness

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/setup"
)

// State is how a part stands. Only Broken and Unknown keep a set-up from being proven.
type State string

// The states.
const (
	OK State = "ok"
	// Warning is for what works, and should be changed.
	Warning State = "warning"
	// Waiting is for what the switch will bring.
	Waiting State = "waiting"
	// Unseen is for what the user has no right or login to read, and other parts prove by using it.
	Unseen  State = "unseen"
	Unknown State = "unknown"
	Broken  State = "broken"
)

// A Part is one thing that was checked.
type Part struct {
	Name    string `json:"name"`
	State   State  `json:"state"`
	Message string `json:"message"`
	Remedy  string `json:"remedy,omitempty"`
}

func part(state State, format string, args ...any) Part {
	return Part{State: state, Message: fmt.Sprintf(format, args...)}
}

func (p Part) remedy(format string, args ...any) Part {
	p.Remedy = fmt.Sprintf(format, args...)
	return p
}

// failure is Unknown for an outage, and otherwise Broken.
func failure(err error, remedy string) Part {
	if errors.Is(err, network.ErrUnavailable) {
		return part(Unknown, "%v", err).remedy("run this again")
	}
	return part(Broken, "%v", err).remedy("%s", remedy)
}

// Check is one proof of a set-up.
type Check struct {
	Renderer setup.Renderer
	// Dir holds the rendered files.
	Dir string
	// Version is that of the command, which must be of the catalog's release.
	Version string
	// Konflux is the user's login. CI and Hub are nil without one, and Hosting may have a context for each cluster.
	Konflux, CI, Hub *kube.Client
	Hosting          kube.Kubeconfig
	// Rehearse, if set, runs the rendered Pipeline on this machine, with objects in place of the live ones.
	Rehearse func(ctx context.Context, release kube.Ref, objects []*unstructured.Unstructured) error
	// Timeout is for the dry run.
	Timeout time.Duration
	Network network.Policy
	// Report, if set, is told of each part as soon as it is known.
	Report func(Part)
}

// A proof is one run of a Check.
type proof struct {
	Check
	config   *setup.Config
	rendered manifest.Files
	parts    []Part

	// live is the nightly's admission on the cluster, or nil. isAsRendered is set if that is what the file gives.
	live         *konflux.Admission
	isAsRendered bool
	// tagger is the pipeline's credential, if it works.
	tagger *kube.Client
}

// Run returns every part. The error is for a file that cannot be rendered.
func (c Check) Run(ctx context.Context) (_ []Part, err error) {
	p := &proof{Check: c, config: c.Renderer.Config}
	if p.rendered, err = c.Renderer.Render(); err != nil {
		return nil, err
	}
	p.add("files", p.checkFiles())
	p.add("catalog", p.checkCatalog())
	p.checkObjects(ctx)
	for _, need := range p.config.Credentials() {
		p.add("credential "+string(need.Purpose), p.checkCredential(ctx, need))
	}
	if p.config.Watch.On {
		p.add("webhook", p.checkWebhook(ctx))
	}
	for _, stream := range p.config.Streams() {
		p.add("stream "+stream.String(), p.checkStream(ctx, stream))
	}
	p.checkNewestRelease(ctx)
	return p.parts, ctx.Err()
}

func (p *proof) add(name string, found Part) {
	found.Name = name
	if p.parts = append(p.parts, found); p.Report != nil {
		p.Report(found)
	}
}

// isBeforeSwitch reports whether the team publishes nightlies with an admission that was not rendered.
func (p *proof) isBeforeSwitch() bool {
	return p.live != nil && p.live.Labels[setup.RenderedLabel] != "nightshift"
}

func (p *proof) checkFiles() Part {
	changes, err := setup.Changes(p.rendered, p.Dir)
	switch {
	case err != nil:
		return failure(err, "then run nightshift render")
	case len(changes) > 0:
		return part(Broken, "not what the file renders: %s", words.List(slices.Sorted(maps.Keys(changes)))).
			remedy("run nightshift render, and apply the result")
	}
	return part(OK, "they are what the file renders")
}

func (p *proof) checkCatalog() Part {
	catalog := p.Renderer.Catalog
	if catalog == nil && len(p.Renderer.Unpublished()) > 0 {
		return part(Broken, "the file names none").remedy("run nightshift render --catalog REF")
	}
	if catalog == nil {
		return part(OK, "none is needed: the Pipeline comes from %s", p.config.Pipeline.Git.URL)
	}
	if !catalog.IsOf(p.Version) {
		return part(Broken, "it is of release %s, and this command is %s", catalog.Version, p.Version).
			remedy("install the command of %s, or give nightshift render --catalog one of this release", catalog.Version)
	}
	return part(OK, "it is of release %s, as this command is", catalog.Version)
}
