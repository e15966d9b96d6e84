package stream

import (
	"bytes"
	"context"
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/parallel"
	"github.com/nightshift/nightshift/pkg/network"
)

// ProwStorage is where OpenShift's Prow keeps its jobs' logs.
const ProwStorage = "https://storage.googleapis.com"

// HyperShift's jobs install the operator in this step of ci-operator, which logs this phrase if it is given a nightly.
const (
	DefaultInstallStep   = "hypershift-install"
	DefaultInstallPhrase = "WARNING: Overriding OPERATOR_IMAGE"
)

// The storage looks at a thousand objects for each page, and the largest jobs leave some tens of thousands.
const maxPages = 1000

// installLogs say where a job's install log is, and what to look for in it.
type installLogs struct{ storage, step, phrase string }

var digestPattern = regexp.MustCompile(`sha256:[0-9a-f]{64}`)

// checkTested reads the install log of each failed job's last attempt, to tell whether the job ran this nightly or
// some other operator.
func (n *Nightly) checkTested(ctx context.Context, policy network.Policy, logs installLogs) {
	var failed []*Job
	for i := range n.Jobs {
		if n.Jobs[i].State == JobFailed {
			failed = append(failed, &n.Jobs[i])
		}
	}
	parallel.Each(failed, requestsAtOnce, func(job *Job) error {
		if log, err := logs.read(ctx, policy, job.Attempts); err != nil {
			job.Tested, job.Evidence = "unknown", err.Error()
		} else {
			job.Tested, job.Evidence = n.testedBy(log, logs.phrase)
		}
		return nil
	})
}

func (n *Nightly) testedBy(log []byte, phrase string) (tested, evidence string) {
	_, rest, found := bytes.Cut(log, []byte(phrase))
	if !found {
		return "no", "its install log lacks " + phrase
	}
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	logged, own := digestPattern.Find(line), digestPattern.FindString(n.Image)
	if logged != nil && own != "" && !bytes.Contains(line, []byte(own)) {
		return "no", "it installed " + string(logged)
	}
	return "yes", "its install log has " + phrase
}

// read returns the install log of the last attempt.
func (l installLogs) read(ctx context.Context, policy network.Policy, attempts []string) ([]byte, error) {
	if len(attempts) == 0 {
		return nil, errors.New("it has no link to Prow")
	}
	_, location, found := strings.Cut(attempts[len(attempts)-1], "/view/gs/")
	if !found {
		return nil, errors.New("its link to Prow names no bucket")
	}
	bucket, run, _ := strings.Cut(strings.TrimSuffix(location, "/"), "/")
	objects := strings.TrimSuffix(l.storage, "/") + "/storage/v1/b/" + url.PathEscape(bucket) + "/o"
	query := url.Values{
		"prefix": {run + "/artifacts/"}, "matchGlob": {run + "/artifacts/*/" + l.step + "/build-log.txt"},
	}
	// A page may be empty although a later one has a match.
	for range maxPages {
		var page struct {
			Items         []struct{ Name string }
			NextPageToken string
		}
		if err := getJSON(ctx, policy, objects+"?"+query.Encode(), &page); err != nil {
			return nil, err
		}
		if len(page.Items) > 0 {
			return get(ctx, policy, objects+"/"+url.PathEscape(page.Items[0].Name)+"?alt=media")
		}
		if page.NextPageToken == "" {
			break
		}
		query.Set("pageToken", page.NextPageToken)
	}
	return nil, errors.New("it has no log of " + l.step + ": " +
		"it failed before that step, does not use it, or its logs have expired")
}
