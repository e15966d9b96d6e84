package provenance

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// The names of the rules, in the order in which they are checked.
const (
	ruleEntry       = "entry"
	ruleImage       = "image"
	ruleSnapshot    = "snapshot"
	ruleSignature   = "signature"
	ruleAttestation = "attestation"
	ruleSubject     = "subject"
	ruleSource      = "source"
	ruleRef         = "ref"
	ruleTasks       = "tasks"
	ruleReachable   = "reachable"
)

// A claim is what a Snapshot says of an image, with what the admission allows.
type claim struct {
	Build
	image  name.Digest
	commit string
}

// runRules must all hold for one and the same attestation.
var runRules = []func(claim, *buildRun) *Refusal{
	claim.checkSubject, claim.checkSource, claim.checkRef, claim.checkTasks,
}

// firstBrokenRule returns the first rule that run breaks, and how many it passed before that one.
func (c claim) firstBrokenRule(run *buildRun) (refusal *Refusal, kept int) {
	for i, rule := range runRules {
		if refusal := rule(c, run); refusal != nil {
			return refusal, i
		}
	}
	return nil, len(runRules)
}

func listOrNone(items []string) string { return cmp.Or(words.List(items), "none") }

func (c claim) checkSubject(run *buildRun) *Refusal {
	var found []string
	for _, subject := range run.subjects {
		digest := "sha256:" + subject.Digest.SHA256
		if digest == c.image.DigestStr() && c.hasImage(subject.Name) {
			return nil
		}
		found = append(found, subject.Name+"@"+digest)
	}
	wanted := "the subject " + c.Image + "@" + c.image.DigestStr()
	return &Refusal{Rule: ruleSubject, wanted: wanted, found: listOrNone(found)}
}

func (c claim) checkSource(run *buildRun) *Refusal {
	var found, commits []string
	for _, source := range run.sources {
		found = append(found, plainURL(source.URI)+" at "+source.Digest.SHA1)
		if c.hasRepository(source.URI) {
			commits = append(commits, source.Digest.SHA1)
		}
	}
	refusal := &Refusal{Rule: ruleSource, wanted: c.repository() + " at " + c.commit, found: listOrNone(found)}
	if !slices.Contains(commits, c.commit) {
		return refusal
	}
	// The matching material may only be where a task was resolved from. The event that started the run tells; without
	// it, no other commit of the repository may be among the materials.
	started := run.annotation("sha")
	if started != "" && started != c.commit {
		refusal.found = "a run that was started for " + started
		return refusal
	}
	if started == "" && slices.ContainsFunc(commits, func(commit string) bool { return commit != c.commit }) {
		return refusal
	}
	return nil
}

// checkRef goes by where the commit came from. The annotations branch and repo-url name a pull request's target, and
// pull-request is set for a merged commit too.
func (c claim) checkRef(run *buildRun) *Refusal {
	repository, ref := run.annotation("source-repo-url"), run.annotation("source-branch")
	event, target := run.annotation("event-type"), run.annotation("branch")
	targetRepository := run.annotation("repo-url")
	// Konflux's UI starts a build through the incoming webhook, which builds a branch of the repository itself.
	if event == "incoming" {
		repository = cmp.Or(repository, targetRepository)
	}
	// A comment such as /retest starts a run for a pull request, or for a commit of a branch.
	isPullRequest := event == "pull_request" || (event != "push" && target != "" && fullRef(target) != fullRef(ref))

	refusal := &Refusal{Rule: ruleRef, wanted: "a build of " + strings.Join(c.Refs, " or ") + " in " + c.repository()}
	switch {
	case repository == "" || ref == "":
		refusal.found = "a run without the annotations source-repo-url and source-branch of Pipelines as Code"
	case !c.hasRepository(repository):
		refusal.found = fmt.Sprintf("a build of %s in the fork %s", ref, gitsource.Canonical(repository))
	case isPullRequest || (targetRepository != "" && !c.hasRepository(targetRepository)):
		refusal.found = "a build of a pull request from " + ref
	case isMergeQueue(ref):
		refusal.found = "a build of the merge queue " + ref
	case !c.allows(ref):
		refusal.found = "a build of " + ref
	default:
		return nil
	}
	return refusal
}

// checkTasks is needed because Chains signs and attests a failed run too.
func (claim) checkTasks(run *buildRun) *Refusal {
	var found []string
	for _, task := range run.tasks {
		if task.Status != succeeded {
			found = append(found, fmt.Sprintf("task %q with the status %s", task.Name, cmp.Or(task.Status, "unknown")))
		}
	}
	if len(run.tasks) > 0 && found == nil {
		return nil
	}
	return &Refusal{
		Rule: ruleTasks, wanted: "a build in which no task failed", found: cmp.Or(words.List(found), "no list of its tasks"),
	}
}
