package rollout

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/sirupsen/logrus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/internal/logs"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Resubscription has OLM install ACM and MCE afresh, which is the only way from one build to another of the same
// version. It deletes their Subscriptions and ClusterServiceVersions, and nothing else.
type Resubscription struct {
	Hub   *kube.Client
	Image Image
	// PreferSavedImage has a resumed run go on with its own image, where Image is whichever is the latest.
	PreferSavedImage bool
	// Indexes gives catalogs new index images. A catalog is named as name or namespace/name.
	Indexes map[string]string
	// StateFile holds what was installed. If it exists, the run resumes from it. Success renames it, with ".done".
	StateFile string
	// Force replaces operators that are not healthy.
	Force bool
	// Timeout is for each wait; 15 minutes if zero.
	Timeout time.Duration
	Log     logrus.FieldLogger
}

// ResubscriptionPlan is a Resubscription that has been checked, and has changed nothing yet.
type ResubscriptionPlan struct {
	Image Image `json:"-"`
	// Steps is empty if the hub has the image and the indexes already.
	Steps []string `json:"steps"`
	Diff  string   `json:"diff,omitempty"`
	// Resumed is set if an earlier run was stopped.
	Resumed bool `json:"resumed"`

	job     Resubscription
	journal *journal
}

// Plan only reads.
func (r Resubscription) Plan(ctx context.Context) (*ResubscriptionPlan, error) {
	r.Log, r.Timeout = logs.OrDiscard(r.Log), cmp.Or(r.Timeout, 15*time.Minute)
	j, resumed, err := r.open(ctx)
	if err != nil {
		return nil, err
	}
	if resumed && r.PreferSavedImage {
		r.Image = Image{}
		r.Image.Repository, r.Image.Digest, _ = strings.Cut(j.Image, "@")
	}
	plan := &ResubscriptionPlan{Image: r.Image, Steps: []string{}, Resumed: resumed, job: r}
	earlier := maps.Clone(j.Indexes)
	if err := r.chooseIndexes(j); err != nil {
		return nil, err
	}
	if !resumed && !r.Force && !j.movesACatalog() && sameImage(j.engine().CSV.operatorImage(), r.Image.String()) {
		return plan, nil
	}
	// Another image, or another index, is a new attempt with the Subscriptions that were saved.
	j.Deleted = j.Deleted && j.Image == r.Image.String() && maps.Equal(earlier, j.Indexes)
	if err := r.checkOffers(ctx, j, earlier); err != nil && resumed {
		return nil, fmt.Errorf("%w; the unfinished run in %s is for %s", err, r.StateFile, j.Image)
	} else if err != nil {
		return nil, err
	}
	plan.journal, j.Image = j, r.Image.String()
	plan.describe()
	return plan, nil
}

func (r Resubscription) open(ctx context.Context) (j *journal, resumed bool, err error) {
	switch j, err = readJournal(r.StateFile); {
	case err != nil:
		return nil, false, err
	case j == nil:
		j, err = r.survey(ctx)
		return j, false, err
	case j.Server != r.Hub.Server():
		return nil, false, fmt.Errorf("%s is of an unfinished run on another hub, %s: name another state file", r.StateFile, j.Server)
	}
	return j, true, r.refresh(ctx, j)
}

// checkOffers leaves to Run the catalogs that may not have their new index yet.
func (r Resubscription) checkOffers(ctx context.Context, j *journal, earlierIndexes map[string]string) error {
	for _, o := range j.Operators {
		catalog := o.Subscription.catalog().String()
		if index := j.Indexes[catalog]; j.Deleted || index != earlierIndexes[catalog] || index != "" && j.Image == r.Image.String() {
			continue
		}
		if lack, err := r.lookAtOffer(ctx, o.Subscription); err != nil || lack != "" {
			return cmp.Or(err, fmt.Errorf("nothing was changed, for want of %s", lack))
		}
	}
	return nil
}

func (r Resubscription) chooseIndexes(j *journal) error {
	for name, index := range r.Indexes {
		known := slices.Sorted(maps.Keys(j.Catalogs))
		matches := slices.DeleteFunc(slices.Clone(known), func(ref string) bool { return ref != name && path.Base(ref) != name })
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

func (p *ResubscriptionPlan) describe() {
	j := p.journal
	step := func(format string, args ...any) { p.Steps = append(p.Steps, fmt.Sprintf(format, args...)) }
	diff := func(object, field, before, after string) {
		p.Diff += udiff.Unified(object, object, field+": "+before+"\n", field+": "+after+"\n")
	}
	if !j.Deleted {
		step("save the Subscriptions in %s", p.job.StateFile)
		for _, catalog := range slices.Sorted(maps.Keys(j.Indexes)) {
			step("point CatalogSource %s at %s, and see that it offers the package", catalog, j.Indexes[catalog])
			diff("catalogsource/"+catalog, "image", j.Catalogs[catalog], j.Indexes[catalog])
		}
		for _, o := range j.Operators {
			step("delete Subscription %s, then ClusterServiceVersion %s", kube.RefOf(o.Subscription), o.CSV.Name)
		}
	}
	step("create Subscription %s, and approve the InstallPlans if they need it", kube.RefOf(j.Operators[0].Subscription))
	step("wait for new ClusterServiceVersions, with the image in MCE's")
	diff("clusterserviceversion/"+kube.RefOf(j.engine().CSV).String(), operandVariable(operatorKey), j.engine().CSV.operatorImage(), j.Image)
}

// Run carries the plan out. It can be stopped at any point: a new plan then resumes.
func (p *ResubscriptionPlan) Run(ctx context.Context) error {
	if p.journal == nil {
		return nil
	}
	r, j := p.job, p.journal
	if err := j.write(r.StateFile); err != nil {
		return err
	}
	if err := r.replace(ctx, j); err != nil {
		return fmt.Errorf("%w; run it again to resume from %s", err, r.StateFile)
	}
	return os.Rename(r.StateFile, r.StateFile+".done")
}

func (r Resubscription) replace(ctx context.Context, j *journal) error {
	if !j.Deleted {
		if err := r.prepareCatalogs(ctx, j); err != nil {
			return err
		}
		for _, o := range j.Operators {
			if err := await(ctx, r.Log, r.Timeout, func(ctx context.Context) (string, error) { return r.remove(ctx, o) }); err != nil {
				return err
			}
		}
		j.Deleted = true
		if err := j.write(r.StateFile); err != nil {
			return err
		}
	}
	// ACM's operator makes MCE's Subscription itself.
	first := j.Operators[0].Subscription
	existing, err := subscriptionsTo(ctx, r.Hub, first.Namespace, first.packageName())
	if err == nil && len(existing) == 0 {
		r.Log.Infof("Creating Subscription %s", kube.RefOf(first))
		_, err = subscriptions.Create(ctx, r.Hub, first.Namespace, first)
	}
	if err != nil && !apierrors.IsAlreadyExists(err) {
		return fmt.Errorf("creating Subscription %s: %w", kube.RefOf(first), err)
	}
	return await(ctx, r.Log, r.Timeout, func(ctx context.Context) (string, error) { return r.lookAtInstall(ctx, j) })
}

// remove deletes the Subscription before the CSV, which a live one would bring back, and waits for the operator to go.
func (r Resubscription) remove(ctx context.Context, o savedOperator) (waitingFor string, err error) {
	live, err := subscriptionsTo(ctx, r.Hub, o.Subscription.Namespace, o.Subscription.packageName())
	if err != nil {
		return "", err
	}
	if len(live) > 0 {
		return "Subscription " + live[0].Name + " to go", subscriptions.Delete(ctx, r.Hub, kube.RefOf(&live[0]), live[0].UID)
	}
	known := *o.Subscription
	known.Status.InstalledCSV = o.CSV.Name
	installed, err := serviceVersionsOf(ctx, r.Hub, &known)
	if err != nil {
		return "", err
	}
	if len(installed) > 0 {
		return "ClusterServiceVersion " + installed[0].Name + " to go", serviceVersions.Delete(ctx, r.Hub, kube.RefOf(&installed[0]), installed[0].UID)
	}
	for _, deployment := range o.CSV.Spec.Install.Spec.Deployments {
		if _, err := deployments.Get(ctx, r.Hub, kube.Ref{Namespace: o.CSV.Namespace, Name: deployment.Name}); !apierrors.IsNotFound(err) {
			return "Deployment " + deployment.Name + " to go", err
		}
		if deployment.Spec.Selector == nil {
			continue
		}
		if left, err := pods.List(ctx, r.Hub, o.CSV.Namespace, metav1.FormatLabelSelector(deployment.Spec.Selector)); err != nil || len(left) > 0 {
			return "the pods of " + deployment.Name + " to go", err
		}
	}
	return "", nil
}
