package promote_test

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/network"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var cliStream = kube.Ref{Namespace: "hypershift", Name: "cli-nightly"}

// twoGates is a fixture whose application has the gated components operator and cli, and docs, which is not gated.
type twoGates struct {
	*fixture
	at time.Time
	// byHand is set while a person makes the Releases, and outOfOrder while tag-image is forced to go back.
	byHand, outOfOrder bool
}

func newTwoGates(t *testing.T) *twoGates {
	t.Parallel()
	f := &twoGates{fixture: newFixture(t), at: time.Now().Add(-24 * time.Hour)}
	f.Streams.Watch(cliStream, `{"name": "cli"}`)
	f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlan,
 metadata: {namespace: tenant, name: nightly}, spec: {application: app, target: managed}}
---
{apiVersion: appstudio.redhat.com/v1alpha1, kind: ReleasePlanAdmission, metadata: {namespace: managed, name: nightly},
 spec: {applications: [app], origin: tenant, data: {mapping: {components: [
  {name: operator, destination-imagestream: %s},
  {name: cli, destination-imagestream: %s}, {name: docs, destination-imagestream: hypershift/scratch}]}}}}`,
		sandbox.SampleStream, cliStream))
	return f
}

func (f *twoGates) image(component string, commit int) string {
	return fmt.Sprintf("%s/%s@sha256:%x", f.Registry.Host, component, sha256.Sum256(fmt.Append(nil, component, commit)))
}

// publish makes a Snapshot of two commits, and returns its tag in each stream. A component at -1 is not tagged.
func (f *twoGates) publish(snapshot string, operator, cli int) (operatorTag, cliTag string) {
	f.addSnapshot(snapshot, operator, cli)
	return f.tag(sandbox.SampleStream, snapshot, "operator", operator), f.tag(cliStream, snapshot, "cli", cli)
}

func (f *twoGates) addSnapshot(snapshot string, operator, cli int) {
	f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Snapshot,
 metadata: {namespace: tenant, name: %s}, spec: {application: app, components: [{name: operator, containerImage: %q},
  {name: cli, containerImage: %q}, {name: docs, containerImage: %q}]}}`,
		snapshot, f.image("operator", operator), f.image("cli", cli), f.image("docs", 0)))
}

func (f *twoGates) tag(ref kube.Ref, snapshot, component string, commit int) string {
	if commit < 0 {
		return ""
	}
	f.at = f.at.Add(time.Minute)
	tag, image, is := nameAt(f.at), f.image(component, commit), f.Streams.Get(ref)
	origin := nightly.Origin{
		Snapshot: snapshot, Component: component, Repository: f.gitURL, Revision: repository.Commits[commit],
		Manual: f.byHand, OutOfOrder: f.outOfOrder,
	}
	is.Spec.Tags = append(is.Spec.Tags, imagev1.TagReference{
		Name: tag, Annotations: origin.Annotations(), From: &corev1.ObjectReference{Name: image},
	})
	is.Status.Tags = append(is.Status.Tags, imagev1.NamedTagEventList{
		Tag: tag, Items: []imagev1.TagEvent{{Created: metav1.NewTime(f.at), Image: image[len(image)-71:]}},
	})
	f.Streams.Put(is)
	return tag
}

func (f *twoGates) accept(tags ...string) {
	for _, tag := range tags {
		f.Controller.Adopt(tag, f.at, sandbox.JobsPassed)
	}
}

// promoteOnce runs the job, and returns the Snapshot that it has released, or "".
func (f *twoGates) promoteOnce() string {
	f.t.Helper()
	outcome := f.run()
	if !outcome.Created {
		return ""
	}
	admin := f.Konflux.Client(sandbox.AdminToken, network.Policy{})
	return tasktest.Must(konflux.Releases.Get(f.t.Context(), admin, outcome.Release)).Spec.Snapshot
}

// wantPromotion runs the job twice. It must release that Snapshot once, or none if it is "".
func (f *twoGates) wantPromotion(snapshot string) {
	f.t.Helper()
	tasktest.Equal(f.t, f.promoteOnce(), snapshot)
	tasktest.Equal(f.t, f.run().Created, false)
}

func TestEveryGatedImageMustBeAccepted(t *testing.T) {
	f := newTwoGates(t)
	operator, cli := f.publish("first", 0, 0)
	f.accept(operator)
	f.wantPromotion("")
	f.Controller.Adopt(cli, f.at, sandbox.JobsFailed)
	f.wantPromotion("")
	f.accept(cli)
	f.wantPromotion("first")

	// The cli has not changed, so its verdict stands.
	operator, _ = f.publish("second", 1, 0)
	f.accept(operator)
	f.wantPromotion("second")

	// Only the tags remember.
	f.Konflux.Delete("Release")
	f.Konflux.Delete("Snapshot")
	f.wantPromotion("")
}

func TestTheStreamsSkipDifferentTags(t *testing.T) {
	f := newTwoGates(t)
	operator, _ := f.publish("first", 1, 0)
	f.publish("both", 1, 1)
	_, cli := f.publish("third", 2, 1)
	f.accept(operator, cli)
	f.wantPromotion("both")

	_, cli = f.publish("fourth", 1, 2)
	f.accept(cli)
	f.wantPromotion("fourth")
}

func TestLaterTagsOfOldImagesHideNoNewerSnapshot(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("first", 0, 0))
	f.wantPromotion("first")
	_, cli := f.publish("second", 0, 1)
	f.publish("first", 0, 0)
	f.accept(cli)
	f.wantPromotion("second")
}

func TestAnUnchangedImageThatPassesAgainIsNotPromotedAgain(t *testing.T) {
	for name, befall := range map[string]func(*twoGates){
		"failed":  func(f *twoGates) { f.Konflux.Patch("Release", "status: "+failed) },
		"expired": func(f *twoGates) { f.Konflux.Delete("Release") },
	} {
		t.Run(name, func(t *testing.T) {
			f := newTwoGates(t)
			f.accept(f.publish("first", 0, 0))
			f.wantPromotion("first")
			befall(f)
			operator, _ := f.publish("second", 0, 1)
			f.accept(operator)
			f.wantPromotion("")
		})
	}
}

func TestAFailedPromotionIsNotMadeAgainWhenItsOwnTagsPass(t *testing.T) {
	f := newTwoGates(t)
	operator, _ := f.publish("first", 1, 0)
	ownOperator, cli := f.publish("second", 1, 1)
	f.accept(operator, cli)
	f.wantPromotion("second")
	f.Konflux.Patch("Release", "status: "+failed)
	f.accept(ownOperator)
	f.wantPromotion("")
}

func TestAGatedImageWithNoTagHoldsItsSnapshotBack(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("first", 0, 0))
	operator, _ := f.publish("second", 1, -1)
	_, cli := f.publish("third", -1, 1)
	f.accept(operator, cli)
	f.wantPromotion("first")
}

func TestAnImageWithNoTagMayHaveBeenAcceptedInAnotherSnapshot(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("first", 0, 0))
	f.addSnapshot("second", 0, 1)
	f.accept(f.tag(cliStream, "second", "cli", 1))
	f.wantPromotion("second")
}

func TestWithOneGateOnlyATestedSnapshotIsPromoted(t *testing.T) {
	f := newTwoGates(t)
	f.Konflux.Delete("ReleasePlanAdmission")
	operator, _ := f.publish("first", 0, -1)
	f.accept(operator)
	f.publish("untested", 0, -1)
	f.wantPromotion("first")
}

func TestEveryStreamIsReadAgainAfterGitIsAsked(t *testing.T) {
	f := newTwoGates(t)
	operator, cli := f.publish("first", 0, 0)
	f.accept(operator, cli)
	f.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if server == "git" {
			f.Controller.Override(cli, "Rejected", "it is bad")
		}
		next.ServeHTTP(w, r)
	})
	f.wantPromotion("")
}

func TestANamespacesPayloadsAreListedOnceForAllItsStreams(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("first", 0, 0))
	f.wantPromotion("first")
	var lists atomic.Int32
	f.Intercept(func(_ string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/releasepayloads") && !r.URL.Query().Has("continue") {
			lists.Add(1)
		}
		next.ServeHTTP(w, r)
	})
	f.run()
	tasktest.Equal(t, lists.Load(), 1)
}

func TestAWithdrawalInTheOtherStreamCounts(t *testing.T) {
	f := newTwoGates(t)
	operator, cli := f.publish("first", 0, 0)
	f.accept(operator, cli)
	f.Controller.Override(cli, "Rejected", "it is bad")
	f.wantPromotion("")
}

func TestEitherStreamLeadsToTheSameRelease(t *testing.T) {
	f := newTwoGates(t)
	f.accept(f.publish("first", 0, 0))
	f.job.DryRun = true
	byOperator := f.run().Release
	f.job.Source.Imagestream = cliStream
	tasktest.Equal(t, f.run().Release, byOperator)
}

func TestWithoutTheAdmissionAReleaseSaysWhatIsGated(t *testing.T) {
	f := newTwoGates(t)
	const group = "appstudio.redhat.com"
	f.Konflux.Grant("promoter", sandbox.Rule("get", group, "releaseplans"), sandbox.Rule("get", group, "snapshots"),
		sandbox.Rule("list,create", group, "releases"))
	f.job.Konflux = f.Konflux.Client("promoter", network.Policy{})
	operator, cli := f.publish("first", 0, 0)
	f.accept(operator)
	_ = f.wantRefused("which of its other components are gated", "releaseplanadmissions")

	f.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Release,
 metadata: {namespace: tenant, name: nightly}, spec: {snapshot: first, releasePlan: nightly},
 status: {conditions: [{type: Released, status: "True"}],
  artifacts: {nightlies: [{component: operator, imagestream: %s}],
  skippedNightlies: [{component: cli, imagestream: %s}]}}}`, sandbox.SampleStream, cliStream))
	f.wantPromotion("")
	f.accept(cli)
	f.wantPromotion("first")
}

func TestHiddenAdmissionsHoldBackOnlyASnapshotWithSeveralComponents(t *testing.T) {
	f := newTwoGates(t)
	f.refuse(http.MethodGet, "/releaseplanadmissions")
	operator, _ := f.publish("first", 0, 0)
	f.accept(operator)
	_ = f.wantRefused("which of its other components are gated")

	f.wantPromoted(f.add(build{commit: 1}))
}
