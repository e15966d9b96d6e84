package soak

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// A snap is a Snapshot: one new build, and the current one of the other component.
type snap struct {
	name string
	// tagged is when a stream first had a tag of it, or zero.
	made, tagged time.Time
	// testedAgain is set once a person has released it to the streams.
	promoted, testedAgain bool
	// builds has the operator's first.
	builds []*build
	// latest has its last Release by each plan.
	latest map[string]*release
}

// makeSnapshot is integration-service. It auto-releases a push, unless a later build has overtaken it.
func (w *world) makeSnapshot(b *build) {
	s := &snap{name: fmt.Sprint("snapshot-", b.number), made: time.Now(), latest: map[string]*release{}}
	w.snapshots, w.byName[s.name] = append(w.snapshots, s), s
	outcome := `status: "True", message: Released in newer Snapshot`
	if b.unmerged {
		outcome = `status: "False", message: It was not made by a push`
	} else if b.number > b.current.number {
		b.current, w.newest, outcome = b, s, `status: "True", message: The Snapshot was auto-released`
	}
	var components []string
	for _, c := range w.components {
		held := c.current
		if c == b.component {
			held = b
		}
		s.builds = append(s.builds, held)
		components = append(components, fmt.Sprintf("{name: %s, containerImage: %q, source: {git: {url: %q, revision: %q}}}",
			c.name, held.image, c.git.url, held.commit.id))
	}
	w.Konflux.PutYAML(fmt.Sprintf(`{apiVersion: appstudio.redhat.com/v1alpha1, kind: Snapshot,
  metadata: {namespace: %s, name: %s, annotations: {test.appstudio.openshift.io/pipelinerunstarttime: "%d"},
    labels: {appstudio.openshift.io/application: hypershift-operator, appstudio.openshift.io/component: %s,
      test.appstudio.openshift.io/type: component, %s}},
  spec: {application: hypershift-operator, components: [%s]},
  status: {conditions: [{type: AppStudioTestSucceeded, status: "True"}, {type: AutoReleased, %s}]}}`,
		namespace, s.name, b.started.UnixMilli(), b.name, b.eventLabels("pac.test.appstudio.openshift.io/"),
		strings.Join(components, ", "), outcome))
	w.touch("snapshots")
	w.note("%s has %v; %s", s.name, s.builds, outcome)
	if b.unmerged {
		w.release(s, "", false)
	} else if w.newest == s {
		made := konflux.NewRelease(inTenant(s.name+"-auto"), s.name, w.config.Named().Plan)
		made.Status.Automated = true
		tasktest.Must(konflux.Releases.Create(w.t.Context(), w.admin, namespace, made))
		w.process(made)
	}
}

// archiveSnapshots leaves the newest few, and any that has a Release.
func (w *world) archiveSnapshots() {
	const kept = 5
	hasRelease := func(s *snap) bool {
		for _, r := range s.latest {
			if time.Since(r.created) <= releaseLife {
				return true
			}
		}
		return false
	}
	old := slices.Clone(w.snapshots[:max(len(w.snapshots)-kept, 0)])
	for _, s := range old {
		if time.Since(s.made) > releaseLife && !hasRelease(s) {
			check(konflux.Snapshots.DeleteByName(w.t.Context(), w.admin, inTenant(s.name)))
			w.snapshots = slices.DeleteFunc(w.snapshots, func(other *snap) bool { return other == s })
			w.touch("snapshots")
		}
	}
}
