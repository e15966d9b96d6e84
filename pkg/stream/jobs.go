package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/nightshift/nightshift/pkg/network"
)

// The states of a job. Failed also shows between retries.
const (
	JobPending   = "Pending"
	JobSucceeded = "Succeeded"
	JobFailed    = "Failed"
)

// ProwStorage is where OpenShift's Prow keeps its jobs' logs.
const ProwStorage = "https://storage.googleapis.com"

// Job is one verification job of a nightly.
type Job struct {
	Key      string `json:"key"`
	Blocking bool   `json:"blocking"`
	State    string `json:"state"`
	// Attempts are Prow's pages, oldest first.
	Attempts []string `json:"attempts"`
	// Tested is yes, no or unknown, and Evidence says why. Only CheckTested sets them.
	Tested   string `json:"tested,omitempty"`
	Evidence string `json:"evidence,omitempty"`
}

// Jobs fills in the jobs of one of the stream's nightlies. One that was never adopted has none.
func (s Source) Jobs(ctx context.Context, stream *Stream, n *Nightly) (err error) {
	switch {
	case n.payload != nil:
		n.Jobs = n.payload.jobs()
	case n.State == Unknown:
		return fmt.Errorf("the jobs of %s are unknown", n.Tag)
	case slices.Contains([]State{Verifying, Accepted, Rejected, Failed}, n.State):
		n.Jobs, err = s.jobsByController(ctx, stream, n.Tag)
	}
	return err
}

// CheckTested reads the install log of each failed job's last attempt, to tell whether the job ran this nightly or
// some other operator. storage speaks the API of Google Cloud Storage.
func (n *Nightly) CheckTested(ctx context.Context, policy network.Policy, storage string) {
	var group errgroup.Group
	group.SetLimit(8)
	for i := range n.Jobs {
		if job := &n.Jobs[i]; job.State == JobFailed {
			group.Go(func() error {
				log, err := installLog(ctx, policy, strings.TrimSuffix(storage, "/"), job.Attempts)
				if job.Tested, job.Evidence = n.testedBy(log); err != nil {
					job.Tested, job.Evidence = "unknown", err.Error()
				}
				return nil
			})
		}
	}
	_ = group.Wait()
}

const overrideWarning = "WARNING: Overriding OPERATOR_IMAGE"

var digestPattern = regexp.MustCompile(`sha256:[0-9a-f]{64}`)

func (n *Nightly) testedBy(log []byte) (tested, evidence string) {
	_, rest, found := bytes.Cut(log, []byte(overrideWarning))
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	logged, own := digestPattern.Find(line), digestPattern.FindString(n.Image)
	switch {
	case !found:
		return "no", "its install log lacks " + overrideWarning
	case logged != nil && own != "" && !bytes.Contains(line, []byte(own)):
		return "no", "it installed " + string(logged)
	}
	return "yes", "its install log has " + overrideWarning
}

func installLog(ctx context.Context, policy network.Policy, storage string, attempts []string) ([]byte, error) {
	if len(attempts) == 0 {
		return nil, errors.New("it has no link to Prow")
	}
	_, location, found := strings.Cut(attempts[len(attempts)-1], "/view/gs/")
	if !found {
		return nil, errors.New("its link to Prow names no bucket")
	}
	bucket, run, _ := strings.Cut(strings.TrimSuffix(location, "/"), "/")
	objects := storage + "/storage/v1/b/" + url.PathEscape(bucket) + "/o"
	query := url.Values{"prefix": {run + "/artifacts/"}, "matchGlob": {run + "/artifacts/*/hypershift-install/build-log.txt"}}
	listing, err := get(ctx, policy, objects+"?"+query.Encode())
	if err != nil {
		return nil, err
	}
	name := gjson.GetBytes(listing, "items.0.name").Str
	if name == "" {
		return nil, errors.New("it has no log of hypershift-install: it failed before that step, does not use it, or its logs have expired")
	}
	return get(ctx, policy, objects+"/"+url.PathEscape(name)+"?alt=media")
}
