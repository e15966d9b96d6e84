package konflux

import (
	"cmp"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// On a plan this is both a label and an annotation, and on a Snapshot a label.
	keyAutoRelease  = "release.appstudio.openshift.io/auto-release"
	prefixPaC       = "pac.test.appstudio.openshift.io/"
	prefixTest      = "test.appstudio.openshift.io/"
	autoReleasedYes = "The Snapshot was auto-released"
)

// AutoRelease reports whether integration-service releases eligible Snapshots by this plan. If a CEL expression
// decides that, it is returned, and on is true.
func (p *ReleasePlan) AutoRelease() (on bool, expression string) {
	annotation := strings.TrimSpace(p.Annotations[keyAutoRelease])
	switch annotation {
	case "":
		return p.Labels[keyAutoRelease] != "false", ""
	case "true", "false":
		return annotation == "true", ""
	default:
		return true, annotation
	}
}

// Covers reports whether the plan is for the Snapshot's application or component group.
func (p *ReleasePlan) Covers(s *Snapshot) bool {
	if s.Spec.Application != "" && s.Spec.Application == p.group() {
		return true
	}
	return s.Spec.ComponentGroup != "" && s.Spec.ComponentGroup == p.Spec.ComponentGroup
}

// Component is the component whose build made the Snapshot, or "".
func (s *Snapshot) Component() string { return s.Labels["appstudio.openshift.io/component"] }

// IsPush reports whether the Snapshot is of merged code, as integration-service judges it.
func (s *Snapshot) IsPush() bool {
	return s.Labels[prefixTest+"type"] != "group" && isPush(s, prefixPaC)
}

// IsPushBuild is IsPush for the PipelineRun of a build.
func IsPushBuild(build metav1.Object) bool { return isPush(build, "pipelinesascode.tekton.dev/") }

// isPush goes by what Pipelines as Code recorded, under the given prefix. When a comment such as /retest builds a push
// again, the event is that comment. Such a build is known by having no pull request.
func isPush(object metav1.Object, prefix string) bool {
	branch := strings.TrimPrefix(object.GetAnnotations()[prefix+"source-branch"], "refs/heads/")
	if strings.HasPrefix(branch, "gh-readonly-queue/") {
		return false
	}
	event, hasEvent := object.GetLabels()[prefix+"event-type"]
	_, hasPullRequest := object.GetLabels()[prefix+"pull-request"]
	return event == "push" || event == "Push" || !hasEvent || !hasPullRequest
}

// condition returns the first of these conditions that the Snapshot has, or else an empty one. Some conditions had
// another name in older versions of Konflux.
func (s *Snapshot) condition(names ...string) metav1.Condition {
	for _, name := range names {
		if found := meta.FindStatusCondition(s.Status.Conditions, name); found != nil {
			return *found
		}
	}
	return metav1.Condition{}
}

func (s *Snapshot) testStatus() metav1.ConditionStatus {
	return cmp.Or(s.condition("AppStudioTestSucceeded", "HACBSStudioTestSucceeded").Status, metav1.ConditionUnknown)
}

// Testing reports whether the Snapshot's integration tests have yet to finish.
func (s *Snapshot) Testing() bool { return s.testStatus() == metav1.ConditionUnknown }

// Ineligible says why no plan would auto-release the Snapshot, or returns "".
func (s *Snapshot) Ineligible() string {
	integration := s.condition("AppStudioIntegrationStatus", "HACBSIntegrationStatus")
	switch {
	case s.Testing():
		return "it has not finished testing"
	case s.testStatus() != metav1.ConditionTrue:
		return "it did not pass its required integration tests"
	case integration.Reason == "Invalid":
		return "it is invalid: " + integration.Message
	case integration.Reason == "ErrorOccured": // sic
		return "integration-service met an error: " + integration.Message
	case s.Labels[prefixTest+"type"] == "group":
		return "it is a group Snapshot"
	case !s.IsPush():
		return "it was made for a pull request"
	case s.Labels[keyAutoRelease] == "false":
		return "its label " + keyAutoRelease + " is false"
	}
	return ""
}

// AutoReleased reports whether integration-service made Releases of the Snapshot. If it decided never to make any,
// refusal is its message. The condition AutoReleased is True in both cases, so only the message tells them apart.
func (s *Snapshot) AutoReleased() (released bool, refusal string) {
	message := s.condition("AutoReleased").Message
	if message == autoReleasedYes {
		return true, ""
	}
	return false, message
}

// WasSuperseded reports whether integration-service refused to auto-release the Snapshot because of a newer one. It
// says so only in its message.
func (s *Snapshot) WasSuperseded() bool {
	_, refusal := s.AutoReleased()
	return strings.Contains(refusal, "newer Snapshot")
}

// SupersededBy returns the Snapshot of the same component whose build started last, if that was after this one's.
// Whether it passed its tests does not matter.
func (s *Snapshot) SupersededBy(all []Snapshot) (newest *Snapshot) {
	lastStart := s.buildStart()
	if lastStart == 0 || s.Annotations[prefixTest+"ignore-supersession"] == "true" {
		return nil
	}
	for i := range all {
		other := &all[i]
		if other.canSupersede(s) && other.buildStart() > lastStart {
			newest = other
			lastStart = other.buildStart()
		}
	}
	return newest
}

// canSupersede reports whether s comes from the build of a push to the same component as other.
func (s *Snapshot) canSupersede(other *Snapshot) bool {
	sameComponent := s.Component() == other.Component() &&
		s.Spec.Application == other.Spec.Application &&
		s.Spec.ComponentGroup == other.Spec.ComponentGroup
	return sameComponent && s.IsPush() && s.Labels[prefixTest+"type"] == "component"
}

// buildStart is in milliseconds since 1970, or 0 if it is not known. Older builds gave seconds.
func (s *Snapshot) buildStart() int64 {
	const mostSeconds = 1e11 // the year 5138 in seconds, and 1973 in milliseconds
	start, _ := strconv.ParseInt(s.Annotations[prefixTest+"pipelinerunstarttime"], 10, 64)
	if start < mostSeconds {
		return start * 1000
	}
	return start
}

func (s *Snapshot) whyNotAutoReleased(plan *ReleasePlan, all []Snapshot) string {
	released, refusal := s.AutoReleased()
	on, expression := plan.AutoRelease()
	newer := s.SupersededBy(all)
	switch {
	case !released && s.Ineligible() != "":
		return s.Ineligible()
	case !released && newer != nil:
		return "it was superseded by Snapshot " + newer.Name
	case !on:
		return "ReleasePlan " + plan.Name + " has auto-release off"
	case refusal != "":
		return "integration-service says: " + refusal
	case expression != "":
		return "unknown: the plan's CEL expression decides: " + expression
	case released:
		return "unknown: its condition says that it was, so that Release has expired or was for another plan"
	}
	return "unknown: it is eligible, and integration-service has not acted on it yet"
}

// Branch is the one that was pushed to, or "" for a git tag or if the Snapshot does not say.
func (s *Snapshot) Branch() string {
	ref := cmp.Or(s.Annotations[prefixPaC+"source-branch"], s.Annotations[prefixPaC+"branch"])
	if strings.HasPrefix(ref, "refs/tags/") {
		return ""
	}
	return strings.TrimPrefix(ref, "refs/heads/")
}
