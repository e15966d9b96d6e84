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
	switch expression := strings.TrimSpace(p.Annotations[keyAutoRelease]); expression {
	case "":
		return p.Labels[keyAutoRelease] != "false", ""
	case "true", "false":
		return expression == "true", ""
	default:
		return true, expression
	}
}

// Covers reports whether the plan is for the Snapshot's application or component group.
func (p *ReleasePlan) Covers(s *Snapshot) bool {
	return p.group() == s.Spec.Application || p.Spec.ComponentGroup != "" && p.Spec.ComponentGroup == s.Spec.ComponentGroup
}

// Component is the component whose build made the Snapshot, or "".
func (s *Snapshot) Component() string { return s.Labels["appstudio.openshift.io/component"] }

// IsPush reports whether the Snapshot is of merged code, as integration-service judges it.
func (s *Snapshot) IsPush() bool {
	return s.Labels[prefixTest+"type"] != "group" && isPush(s, prefixPaC)
}

// IsPushBuild is IsPush for the PipelineRun of a build.
func IsPushBuild(build metav1.Object) bool { return isPush(build, "pipelinesascode.tekton.dev/") }

// isPush goes by what Pipelines as Code recorded, under the given prefix. A push that was built again by a comment such
// as /retest has that for its event, and is known by having no pull request.
func isPush(object metav1.Object, prefix string) bool {
	branch := strings.TrimPrefix(object.GetAnnotations()[prefix+"source-branch"], "refs/heads/")
	if strings.HasPrefix(branch, "gh-readonly-queue/") {
		return false
	}
	event, hasEvent := object.GetLabels()[prefix+"event-type"]
	_, hasPullRequest := object.GetLabels()[prefix+"pull-request"]
	return event == "push" || event == "Push" || !hasEvent || !hasPullRequest
}

func (s *Snapshot) condition(name, formerName string) metav1.Condition {
	return *cmp.Or(meta.FindStatusCondition(s.Status.Conditions, name), meta.FindStatusCondition(s.Status.Conditions, formerName), &metav1.Condition{})
}

func (s *Snapshot) testStatus() metav1.ConditionStatus {
	return cmp.Or(s.condition("AppStudioTestSucceeded", "HACBSStudioTestSucceeded").Status, metav1.ConditionUnknown)
}

// Testing reports whether the Snapshot's integration tests have yet to finish.
func (s *Snapshot) Testing() bool { return s.testStatus() == metav1.ConditionUnknown }

// Ineligible says why no plan would auto-release the Snapshot, or returns "".
func (s *Snapshot) Ineligible() string {
	switch integration := s.condition("AppStudioIntegrationStatus", "HACBSIntegrationStatus"); {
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

// AutoReleased reports whether integration-service made Releases of the Snapshot. If it passed the Snapshot over for
// good, refusal has its words. Its condition is True in both cases.
func (s *Snapshot) AutoReleased() (released bool, refusal string) {
	if message := s.condition("AutoReleased", "").Message; message != autoReleasedYes {
		return false, message
	}
	return true, ""
}

// SupersededBy returns the Snapshot of the same component whose build started last, if that was after this one's.
// Whether it passed its tests does not matter.
func (s *Snapshot) SupersededBy(all []Snapshot) (newest *Snapshot) {
	if s.Annotations[prefixTest+"ignore-supersession"] == "true" || s.buildStart() == 0 {
		return nil
	}
	for i := range all {
		other := &all[i]
		sameLine := other.Component() == s.Component() && other.Spec.Application == s.Spec.Application && other.Spec.ComponentGroup == s.Spec.ComponentGroup
		if sameLine && other.IsPush() && other.Labels[prefixTest+"type"] == "component" && other.buildStart() > cmp.Or(newest, s).buildStart() {
			newest = other
		}
	}
	return newest
}

// buildStart is in milliseconds. Older builds gave seconds.
func (s *Snapshot) buildStart() int64 {
	start, _ := strconv.ParseInt(s.Annotations[prefixTest+"pipelinerunstarttime"], 10, 64)
	if start < 1e11 {
		return start * 1000
	}
	return start
}

func (s *Snapshot) whyNotAutoReleased(plan *ReleasePlan, all []Snapshot) string {
	released, refusal := s.AutoReleased()
	on, expression := plan.AutoRelease()
	switch newer := s.SupersededBy(all); {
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
