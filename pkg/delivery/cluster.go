package delivery

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/operand"
	"github.com/nightshift/nightshift/pkg/internal/order"
	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/lineage"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
)

// Cluster says whether the operator of one hosting cluster holds a change. What runs there counts, and not what the hub
// has asked for.
type Cluster struct {
	Name string `json:"cluster"`
	// State is lineage.Held only if every replica runs the change. Detail gives the reason for Reverted and Unknown.
	State  lineage.State `json:"state"`
	Detail string        `json:"detail,omitempty"`
	// Running is the operator's image, with the tag of its Nightly and its Commit. Each is "" if it is not known.
	Running string `json:"running,omitempty"`
	Nightly string `json:"nightly,omitempty"`
	Commit  string `json:"commit,omitempty"`
}

// Deployment is what was seen of the operator on one hosting cluster.
type Deployment struct {
	Cluster string
	// Running is the operator's image. If that could not be read, Unseen says why.
	Running, Unseen string
	RolledOut       bool
	// Requested is the image that the hub asks for, and Nightly is its tag. Either may be "".
	Requested, Nightly string
}

// An operator is an image that some cluster runs.
type operator struct {
	image, nightly, commit string
	// unread says why the image itself gave no commit.
	unread error
}

// identifyOperators reads each image at most once, however many clusters run it. The keys are the images.
func (t Tracker) identifyOperators(ctx context.Context, nightlies *stream.Stream) map[string]*operator {
	operators := map[string]*operator{}
	for _, status := range t.Clusters {
		if status.Running == "" {
			continue
		}
		o := cmp.Or(operators[status.Running], &operator{image: status.Running})
		operators[status.Running] = o
		// The hub's record outlives a tag that has been pruned.
		if operand.Same(status.Requested, status.Running) {
			o.nightly = cmp.Or(o.nightly, status.Nightly)
		}
	}
	parallel.Each(slices.Collect(maps.Values(operators)), registry.Parallelism, func(o *operator) error {
		t.identify(ctx, o, nightlies)
		return nil
	})
	return operators
}

// identify takes the commit from the stream, or else from the image, or else from the name that the hub has recorded.
func (t Tracker) identify(ctx context.Context, o *operator, nightlies *stream.Stream) {
	if registry.Split(o.image).Digest == "" {
		o.unread = errors.New("it is named by a tag, which may have moved since the cluster pulled it")
		return
	}
	for _, n := range nightlies.Nightlies {
		if operand.Same(n.Image, o.image) {
			o.nightly, o.commit = cmp.Or(o.nightly, n.Tag), cmp.Or(o.commit, n.Commit)
		}
	}
	if o.commit == "" {
		o.commit, o.unread = t.readCommit(ctx, o.image)
	}
	o.commit = cmp.Or(o.commit, order.CommitInName(o.nightly))
}

func (t Tracker) readCommit(ctx context.Context, image string) (string, error) {
	if t.Registry == nil {
		return "", errors.New("no nightly in the stream has that image")
	}
	ref, err := registry.ParseReference(image)
	if err != nil {
		return "", err
	}
	source, err := nightly.SourceOf(ctx, t.Registry, ref)
	if err == nil && source.Commit == "" {
		err = errors.New("it names no commit")
	}
	return source.Commit, err
}

// judgeCluster is given a nil operator if the cluster's was not seen.
func (r *Report) judgeCluster(graph *lineage.Graph, status Deployment, o *operator) Cluster {
	c := Cluster{Name: status.Cluster, State: lineage.Unknown, Running: status.Running}
	if o == nil {
		c.Detail = cmp.Or(status.Unseen, "its Deployment has no container named operator")
		return c
	}
	c.Nightly = o.nightly
	commit, err := graph.Resolve(o.commit)
	c.Commit = cmp.Or(commit, o.commit)
	switch {
	case o.commit == "":
		c.Detail = fmt.Sprintf("the commit of its image is not known: %v", o.unread)
	case err != nil:
		c.Detail = fmt.Sprintf("its image was built from %.10s, which the repository lacks", o.commit)
	case !status.RolledOut:
		c.Detail = fmt.Sprintf("its image, in which the change is %s, has not rolled out, so another may be running",
			r.In(commit))
	default:
		c.State, c.Detail = r.explainIn(commit)
	}
	return c
}

// explainIn is In with a reason, for a commit that the graph has and that may be on any branch.
func (r *Report) explainIn(commit string) (state lineage.State, detail string) {
	state = r.In(commit)
	if state == lineage.Unknown {
		return state, r.Detail
	}
	for _, c := range r.Changes {
		if revert, found := c.lineage.RevertIn(commit); found && c.Counts {
			return state, fmt.Sprintf("%s takes it out", revert)
		}
		isBackport := !c.Counts && c.Stage == OtherBranch
		if state == lineage.Absent && isBackport && c.lineage.In(commit) == lineage.Held {
			return lineage.Unknown, fmt.Sprintf("it has %s of another branch, which may be a backport of all of it", c.lineage)
		}
	}
	return state, ""
}
