package konflux

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
)

// Collection is everything that a release pipeline needs from the cluster.
type Collection struct {
	Release   Release
	plan      ReleasePlan
	Admission Admission
	Snapshot  Snapshot
	// JSON has the documents for later tasks. The first four are whole objects.
	JSON struct {
		Release, Plan, Admission, Config []byte
		// SnapshotSpec has componentGroup in place of application.
		SnapshotSpec []byte
		// Data is the merged data of the collectors, the Release, the plan and the admission.
		Data []byte
	}
	// Warnings are about objects that are missing or do not belong together.
	Warnings []string
}

// Collect reads the five objects and merges their data. It refuses data that only the admission may set.
func Collect(ctx context.Context, cluster *kube.Client, references References) (*Collection, error) {
	refs, err := references.parse("resource must be namespace/name")
	if err != nil {
		return nil, err
	}
	c := new(Collection)
	c.JSON.Release, err = read(ctx, cluster, Releases, refs.release, &c.Release)
	if err != nil {
		return nil, err
	}
	c.JSON.Plan, err = read(ctx, cluster, ReleasePlans, refs.plan, &c.plan)
	if err != nil {
		return nil, err
	}
	c.JSON.Admission, err = read(ctx, cluster, Admissions, refs.admission, &c.Admission)
	if err != nil {
		return nil, err
	}
	wholeSnapshot, err := read(ctx, cluster, Snapshots, refs.snapshot, &c.Snapshot)
	if err != nil {
		return nil, err
	}
	c.JSON.Config, err = c.readConfig(ctx, cluster, refs.config)
	if err != nil {
		return nil, err
	}
	c.JSON.SnapshotSpec, err = c.snapshotSpec(wholeSnapshot)
	if err != nil {
		return nil, reason.BadData.Errorf(refs.snapshot.String(),
			"reading the spec of Snapshot %s: %w", refs.snapshot, err)
	}
	c.JSON.Data, err = c.mergeData()
	if err != nil {
		return nil, err
	}
	c.Warnings = append(c.Warnings, c.mismatches()...)
	return c, nil
}

// read decodes an object into a T, and returns the whole of it as JSON.
func read[T any](
	ctx context.Context, cluster *kube.Client, resource kube.Resource[T], ref kube.Ref, into *T,
) ([]byte, error) {
	raw, err := kube.Resource[json.RawMessage](resource).Get(ctx, cluster, ref)
	if err == nil {
		err = document.Decode(*raw, into)
	}
	if err != nil {
		return nil, reason.BadData.Default(ref.String(), fmt.Errorf("reading %s: %w", ref, err))
	}
	return *raw, nil
}

// readConfig treats a missing config as empty, as release-service does.
func (c *Collection) readConfig(ctx context.Context, cluster *kube.Client, ref kube.Ref) ([]byte, error) {
	config, err := read(ctx, cluster, Configs, ref, new(json.RawMessage))
	if !apierrors.IsNotFound(err) {
		return config, err
	}
	c.Warnings = append(c.Warnings, fmt.Sprintf("ReleaseServiceConfig %s does not exist, so an empty one is used", ref))
	const empty = `{"apiVersion":"%s/%s","kind":"ReleaseServiceConfig","metadata":{"namespace":%q,"name":%q},"spec":{}}`
	return fmt.Appendf(nil, empty, group, version, ref.Namespace, ref.Name), nil
}

func (c *Collection) snapshotSpec(whole []byte) ([]byte, error) {
	spec, err := document.Parse([]byte(gjson.GetBytes(whole, "spec").Raw))
	if err != nil {
		return nil, err
	}
	delete(spec, "application")
	if name := cmp.Or(c.Snapshot.Spec.ComponentGroup, c.Snapshot.Spec.Application); name != "" {
		spec["componentGroup"] = name
	}
	return document.Encode(spec)
}

// mismatches catches a manual PipelineRun that mixes the objects of different releases.
func (c *Collection) mismatches() (warnings []string) {
	warn := func(format string, args ...any) {
		warnings = append(warnings, "the objects do not belong together: "+fmt.Sprintf(format, args...))
	}
	if name := c.Release.Spec.Snapshot; name != c.Snapshot.Name {
		warn("Release %s is for Snapshot %s, not %s", c.Release.Name, name, c.Snapshot.Name)
	}
	if name := c.Release.Spec.ReleasePlan; name != c.plan.Name {
		warn("Release %s is for ReleasePlan %s, not %s", c.Release.Name, name, c.plan.Name)
	}
	if !c.Admission.admits(&c.plan) {
		warn("ReleasePlanAdmission %s does not admit ReleasePlan %s (compare target, origin and applications)",
			c.Admission.Name, c.plan.Name)
	}
	built := []string{c.Snapshot.Spec.Application, c.Snapshot.Spec.ComponentGroup}
	if !slices.Contains(built, c.plan.group()) {
		warn("ReleasePlan %s is for %s, but Snapshot %s is of %s",
			c.plan.Name, c.plan.group(), c.Snapshot.Name, cmp.Or(built...))
	}
	return warnings
}

// BuildID is the name of the PipelineRun that built the Snapshot, or "".
func (c *Collection) BuildID() string {
	return c.Snapshot.Labels["appstudio.openshift.io/build-pipelinerun"]
}

// SingleComponentMode is that key of the data as lower-case text, or "false".
func (c *Collection) SingleComponentMode() string {
	return strings.ToLower(cmp.Or(gjson.GetBytes(c.JSON.Data, "singleComponentMode").String(), "false"))
}

// PipelineMetadata says, as JSON, where the admission's Pipeline comes from. No forge is asked for the commit: sha is
// known only when the revision is one.
func (c *Collection) PipelineMetadata() string {
	const unknown = "unknown"
	metadata := struct {
		Org        string `json:"org"`
		Repo       string `json:"repo"`
		Revision   string `json:"revision"`
		PathInRepo string `json:"pathinrepo"`
		SHA        string `json:"sha"`
	}{unknown, unknown, unknown, unknown, unknown}
	ref := c.Admission.Spec.Pipeline.PipelineRef
	if ref.Resolver == "git" {
		if org, repo, found := orgAndRepo(ref.Param("url")); found {
			metadata.Org, metadata.Repo = org, repo
		}
		metadata.Revision = cmp.Or(ref.Param("revision"), unknown)
		metadata.PathInRepo = cmp.Or(ref.Param("pathInRepo"), unknown)
		if words.IsCommitID(metadata.Revision) {
			metadata.SHA = metadata.Revision
		}
	}
	text, _ := json.Marshal(metadata) // It holds only text.
	return string(text)
}

// orgAndRepo returns the last two segments of a git URL, unless the first of them is a host with a login.
func orgAndRepo(url string) (org, repo string, found bool) {
	url, _, _ = strings.Cut(url, "?")
	segments := strings.Split(strings.TrimSuffix(strings.TrimSuffix(url, "/"), ".git"), "/")
	n := len(segments)
	if n < 2 || strings.Contains(segments[n-2], "@") {
		return "", "", false
	}
	return segments[n-2], segments[n-1], true
}
