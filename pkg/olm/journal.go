package olm

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"github.com/nightshift/nightshift/pkg/internal/disk"
)

const (
	journalFormat = 1
	maxJournal    = 16 << 20
)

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
	text, err := disk.ReadText(path, maxJournal)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	j := new(journal)
	err = json.Unmarshal(text, j)
	// The format is looked at first, because a later one may not fit this struct.
	if j.Format > journalFormat {
		return nil, fmt.Errorf("%s is from a later nightshift, in format %d: use that one", path, j.Format)
	}
	if err != nil || !j.isComplete() {
		return nil, fmt.Errorf("%s is not the saved state of a resubscription: name another file", path)
	}
	return j, nil
}

func (j *journal) isComplete() bool {
	for _, o := range j.Operators {
		if o.Subscription == nil || o.Subscription.Namespace == "" || o.CSV == nil {
			return false
		}
	}
	return j.Format >= 1 && len(j.Operators) > 0 && j.Indexes != nil && j.Catalogs != nil
}

// write keeps the file private, since a Subscription's config can hold a proxy's password.
func (j *journal) write(path string) error {
	text, _ := json.MarshalIndent(j, "", "  ")
	if err := disk.Replace(path, append(text, '\n'), 0o600); err != nil {
		return fmt.Errorf("saving the state: %w", err)
	}
	return nil
}

// engine returns MCE's operator.
func (j *journal) engine() savedOperator { return j.Operators[len(j.Operators)-1] }

func (j *journal) hasACM() bool { return len(j.Operators) > 1 }

func (j *journal) movesACatalog() bool {
	for catalog, index := range j.Indexes {
		if j.Catalogs[catalog] != index {
			return true
		}
	}
	return false
}
