package rollout

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/google/renameio/v2/maybe"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/textfile"
	"github.com/nightshift/nightshift/pkg/kube"
)

const journalFormat = 1

// A journal is the file from which a resubscription resumes. Later releases must go on reading it.
type journal struct {
	Format int    `json:"format"`
	Server string `json:"server"`
	Image  string `json:"image"`
	// Operators are in the order of deletion. ACM's comes first, or it would bring MCE's Subscription back.
	Operators []savedOperator `json:"operators"`
	// Catalogs has the index that each had, and Indexes the one that it is to have, by namespace/name.
	Catalogs map[string]string `json:"catalogs"`
	Indexes  map[string]string `json:"indexes"`
	// Deleted is set once everything old is gone. From then on nothing is deleted.
	Deleted bool `json:"deleted"`
}

type savedOperator struct {
	Subscription *subscription   `json:"subscription"`
	CSV          *serviceVersion `json:"clusterServiceVersion"`
}

// readJournal returns nil if there is none.
func readJournal(path string) (*journal, error) {
	text, err := textfile.Read(path, maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	j := new(journal)
	err = json.Unmarshal(text, j)
	incomplete := func(o savedOperator) bool {
		return o.Subscription == nil || o.CSV == nil || o.Subscription.Namespace == ""
	}
	switch {
	case j.Format > journalFormat:
		return nil, fmt.Errorf("%s is from a later nightshift, in format %d: use that one", path, j.Format)
	case err != nil || j.Format < 1 || len(j.Operators) == 0 || slices.ContainsFunc(j.Operators, incomplete) || j.Indexes == nil || j.Catalogs == nil:
		return nil, fmt.Errorf("%s is not the saved state of a resubscription: name another file", path)
	}
	return j, nil
}

// write keeps the file private, since a Subscription's config can hold a proxy's password.
func (j *journal) write(path string) error {
	text, _ := json.MarshalIndent(j, "", "  ")
	if err := maybe.WriteFile(path, append(text, '\n'), 0o600); err != nil {
		return fmt.Errorf("saving the state: %w", err)
	}
	return nil
}

func (j *journal) engine() savedOperator { return j.Operators[len(j.Operators)-1] }

func (j *journal) movesACatalog() bool {
	for catalog, index := range j.Indexes {
		if j.Catalogs[catalog] != index {
			return true
		}
	}
	return false
}

// survey saves what is installed.
func (r Resubscription) survey(ctx context.Context) (*journal, error) {
	j := &journal{Format: journalFormat, Server: r.Hub.Server(), Catalogs: map[string]string{}, Indexes: map[string]string{}}
	v1, _ := extensions.List(ctx, r.Hub, "", "") // Most hubs lack the kind.
	for _, name := range []string{acmPackage, mcePackage} {
		if slices.ContainsFunc(v1, func(e json.RawMessage) bool { return gjson.GetBytes(e, "spec.source.catalog.packageName").Str == name }) {
			return nil, fmt.Errorf("%s is installed by OLM v1, as a ClusterExtension, which has no Subscription to re-create", name)
		}
		found, err := subscriptionsTo(ctx, r.Hub, "", name)
		switch {
		case err != nil:
			return nil, err
		case len(found) == 0 && name == acmPackage:
			if installed, _ := hubs.List(ctx, r.Hub, "", ""); len(installed) > 0 {
				return nil, fmt.Errorf("the hub has a MultiClusterHub, but no Subscription to %s: if an earlier run deleted it, name that run's state file", name)
			}
			continue
		case len(found) != 1:
			return nil, fmt.Errorf("the hub has %d Subscriptions to %s, and must have one; if an earlier run deleted it, name that run's state file", len(found), name)
		}
		operator, err := r.surveyOperator(ctx, &found[0])
		if err != nil {
			return nil, err
		}
		if err := r.saveCatalog(ctx, j, found[0].catalog()); err != nil {
			return nil, err
		}
		j.Operators = append(j.Operators, operator)
	}
	return j, nil
}

// saveCatalog keeps the first index that it saw.
func (r Resubscription) saveCatalog(ctx context.Context, j *journal, ref kube.Ref) error {
	if _, saved := j.Catalogs[ref.String()]; saved {
		return nil
	}
	catalog, err := catalogSources.Get(ctx, r.Hub, ref)
	if err != nil {
		return fmt.Errorf("reading CatalogSource %s: %w", ref, err)
	}
	j.Catalogs[ref.String()] = catalog.Spec.Image
	return nil
}

// refresh takes up what has been changed in the Subscriptions since they were saved, perhaps to mend the last run.
func (r Resubscription) refresh(ctx context.Context, j *journal) error {
	for i, o := range j.Operators {
		live, err := subscriptionsTo(ctx, r.Hub, o.Subscription.Namespace, o.Subscription.packageName())
		if err == nil && len(live) == 1 {
			j.Operators[i].Subscription = live[0].fresh()
			err = r.saveCatalog(ctx, j, live[0].catalog())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (r Resubscription) surveyOperator(ctx context.Context, s *subscription) (savedOperator, error) {
	found, err := serviceVersionsOf(ctx, r.Hub, s)
	switch {
	case err != nil:
		return savedOperator{}, err
	case len(found) != 1:
		return savedOperator{}, fmt.Errorf("%s has %d ClusterServiceVersions in %s, and must have one: let any upgrade finish", s.packageName(), len(found), s.Namespace)
	case found[0].Status.Phase != "Succeeded" && !r.Force:
		return savedOperator{}, fmt.Errorf("ClusterServiceVersion %s is %s, not Succeeded: mend it first, or replace it by force", found[0].Name, found[0].Status.Phase)
	}
	found[0].ManagedFields, found[0].Annotations = nil, nil
	return savedOperator{s.fresh(), &found[0]}, nil
}
