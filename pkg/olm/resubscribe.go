package olm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/operand"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Resubscription has OLM install ACM and MCE afresh, which is the only way from one build to another of the same
// version. It deletes their Subscriptions and ClusterServiceVersions, and nothing else. Hub, Image and StateFile are
// required.
type Resubscription struct {
	Hub   *kube.Client
	Image Image
	// PreferSavedImage makes a resumed run ignore Image, and keep the image that it began with. Set it if Image is only
	// the latest one, and was not chosen by name.
	PreferSavedImage bool
	// Indexes gives catalogs new index images. A catalog is named as name or namespace/name.
	Indexes map[string]string
	// StateFile holds what was installed. If it exists, the run resumes from it. Success renames it, with ".done".
	StateFile string
	// Force replaces operators that are not healthy, and that of a paused MultiClusterEngine.
	Force bool
	// Timeout is for each wait; 15 minutes if zero.
	Timeout time.Duration
	Log     logrus.FieldLogger
}

// Plan is a Resubscription that has been checked, and has changed nothing yet.
type Plan struct {
	Image Image `json:"-"`
	// Steps is empty if the hub has the image and the indexes already.
	Steps []string `json:"steps"`
	Diff  string   `json:"diff,omitempty"`
	// Resumed is set if an earlier run was stopped.
	Resumed bool `json:"resumed"`

	job     Resubscription
	journal *journal
	stage   stage
}

// Plan checks the hub and the state file, and returns what would be done. It only reads.
func (r Resubscription) Plan(ctx context.Context) (*Plan, error) {
	if r.Hub == nil {
		return nil, errors.New("the Resubscription has no Hub")
	}
	if r.StateFile == "" {
		return nil, errors.New("the Resubscription has no StateFile")
	}
	r.Log = jobspec.Logger(r.Log)
	r.Timeout = cmp.Or(r.Timeout, 15*time.Minute)

	saved, err := readJournal(r.StateFile)
	if err != nil {
		return nil, err
	}
	if saved != nil && r.PreferSavedImage {
		parts := registry.Split(saved.Image)
		r.Image = Image{Repository: parts.Repository, Digest: parts.Digest}
	}
	if r.Image.Digest == "" {
		return nil, errors.New("the Resubscription has no Image with a digest")
	}
	if saved == nil {
		return r.planFirstRun(ctx)
	}
	return r.planResumedRun(ctx, saved)
}

func (r Resubscription) planFirstRun(ctx context.Context) (*Plan, error) {
	j, err := r.survey(ctx)
	if err != nil {
		return nil, err
	}
	if err := r.chooseIndexes(j); err != nil {
		return nil, err
	}
	hasImage := operand.Same(j.engine().CSV.operatorImage(), r.Image.String())
	if hasImage && !j.movesACatalog() && !r.Force {
		return r.newPlan(j, stageDone), nil
	}
	if err := r.checkReturn(ctx, j, j.Indexes); err != nil {
		return nil, err
	}
	return r.newPlan(j, stageCatalogs), nil
}

func (r Resubscription) planResumedRun(ctx context.Context, j *journal) (*Plan, error) {
	if j.Server != r.Hub.Server() {
		return nil, fmt.Errorf("%s is of an unfinished run on another hub, %s: name another state file",
			r.StateFile, j.Server)
	}
	if err := r.refresh(ctx, j); err != nil {
		return nil, err
	}
	savedIndexes := maps.Clone(j.Indexes)
	if err := r.chooseIndexes(j); err != nil {
		return nil, err
	}
	keepsImage := j.Image == r.Image.String()

	// Another image, or another index, is a new attempt with the Subscriptions that were saved.
	first := stageCatalogs
	if j.Deleted && keepsImage && maps.Equal(savedIndexes, j.Indexes) {
		first = stageInstallation
	} else {
		pending := maps.Clone(j.Indexes)
		if !keepsImage {
			// An index that was chosen for the old image must show at once that it has the new one.
			maps.DeleteFunc(pending, func(catalog, index string) bool { return savedIndexes[catalog] == index })
		}
		if err := r.checkReturn(ctx, j, pending); err != nil {
			return nil, fmt.Errorf("%w; the unfinished run in %s is for %s", err, r.StateFile, j.Image)
		}
	}
	plan := r.newPlan(j, first)
	plan.Resumed = true
	return plan, nil
}

// checkReturn refuses a hub on which an operator could not come back. pending has the indexes that their catalogs may
// not serve yet: Run checks those.
func (r Resubscription) checkReturn(ctx context.Context, j *journal, pending map[string]string) error {
	for _, o := range j.Operators {
		if pending[o.Subscription.catalog().String()] != "" {
			continue
		}
		missing, err := r.lookAtOffer(ctx, o.Subscription)
		if err != nil {
			return err
		}
		if missing != "" {
			return fmt.Errorf("nothing was changed, because this is missing: %s", missing)
		}
	}
	if err := r.checkEngineReturns(ctx, j, pending); err != nil {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	return nil
}

// chooseIndexes puts r.Indexes in the journal, under the catalogs' full names.
func (r Resubscription) chooseIndexes(j *journal) error {
	known := slices.Sorted(maps.Keys(j.Catalogs))
	for name, index := range r.Indexes {
		var matches []string
		for _, catalog := range known {
			if catalog == name || path.Base(catalog) == name {
				matches = append(matches, catalog)
			}
		}
		if len(matches) != 1 {
			return fmt.Errorf("%s does not name one of the Subscriptions' catalogs, which are %s", name, words.List(known))
		}
		if _, err := registry.ParseReference(index); err != nil {
			return err
		}
		j.Indexes[matches[0]] = index
	}
	return nil
}

// newPlan returns a plan that begins at the stage first.
func (r Resubscription) newPlan(j *journal, first stage) *Plan {
	j.Image = r.Image.String()
	j.Deleted = first == stageInstallation
	plan := &Plan{Image: r.Image, Steps: []string{}, job: r, journal: j, stage: first}
	switch first {
	case stageCatalogs:
		plan.describeDeletion()
		plan.describeInstallation()
	case stageInstallation:
		plan.describeInstallation()
	}
	return plan
}

func (p *Plan) describeDeletion() {
	j := p.journal
	p.addStep("save the Subscriptions in %s", p.job.StateFile)
	for _, catalog := range slices.Sorted(maps.Keys(j.Indexes)) {
		p.addStep("point CatalogSource %s at %s, and see that it offers the package", catalog, j.Indexes[catalog])
		p.addDiff("catalogsource/"+catalog, "image", j.Catalogs[catalog], j.Indexes[catalog])
	}
	for _, o := range j.Operators {
		p.addStep("delete Subscription %s, then ClusterServiceVersion %s", kube.RefOf(o.Subscription), o.CSV.Name)
	}
}

func (p *Plan) describeInstallation() {
	first, engine := p.journal.Operators[0].Subscription, p.journal.engine().CSV
	p.addStep("create Subscription %s, and approve the InstallPlans if they need it", kube.RefOf(first))
	p.addStep("wait for new ClusterServiceVersions, with the image in MCE's")
	object := "clusterserviceversion/" + kube.RefOf(engine).String()
	p.addDiff(object, operand.Variable(operand.Key), engine.operatorImage(), p.journal.Image)
}

func (p *Plan) addStep(format string, args ...any) {
	p.Steps = append(p.Steps, fmt.Sprintf(format, args...))
}

func (p *Plan) addDiff(object, field, before, after string) {
	p.Diff += udiff.Unified(object, object, field+": "+before+"\n", field+": "+after+"\n")
}
