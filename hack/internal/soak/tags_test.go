package soak

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	imagev1 "github.com/openshift/api/image/v1"

	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/nightly"
	"github.com/nightshift/nightshift/pkg/prune"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

type tag struct {
	name     string
	build    *build
	release  string
	snapshot *snap
	arrived  time.Time
	// imported is false if the import has failed.
	imported, skipped, gone bool
	adopted, judged         time.Time
	verdict                 stream.State
	withdrawn, keep         bool
}

func (t *tag) String() string { return fmt.Sprintf("%s (%s)", t.name, t.build) }

var imageTags = kube.Resource[json.RawMessage]{Group: "image.openshift.io", Version: "v1", Resource: "imagetags"}

// observeTag checks a new tag, and imports it.
func (w *world) observeTag(c call) {
	var sent imagev1.ImageStreamTag
	check(json.Unmarshal(c.body, &sent))
	_, name, _ := strings.Cut(sent.Name, ":")
	origin := nightly.OriginOf(sent.Annotations)
	t := &tag{
		name: name, build: w.builds[sent.Tag.From.Name], arrived: time.Now(),
		release: path.Base(origin.Release), snapshot: w.byName[origin.Snapshot],
	}
	t.imported = !w.isDown("registry") && !w.unlucky(0.03, "import", t.release, time.Now().UnixNano())
	w.note("%s tagged %s", c.run.name, t)
	of := t.build.component
	w.checkTag(t, c.run)
	w.tags[name], of.inStream = t, append(of.inStream, t)
	w.counts["tags"]++
	t.snapshot.testedAgain = t.snapshot.testedAgain || origin.Manual

	w.Streams.SetImporter(nil)
	if t.imported {
		of.firstTags[t.release] = cmp.Or(of.firstTags[t.release], t)
		t.snapshot.tagged = cmp.Or(t.snapshot.tagged, time.Now())
		if !t.build.unmerged {
			of.lastArrived = t
		}
		w.wakeController(of, 2*time.Second)
	} else {
		w.inflict("a failed import", t)
		cause := pick(w, []string{"502 Bad Gateway", "manifest unknown"}, "import fails with", t.release)
		w.Streams.SetImporter(func(string) (string, error) { return "", errors.New(cause) })
	}
	// The sandbox imports when a tag is read, so read it while that importer is set.
	tasktest.Must(imageTags.Get(w.t.Context(), w.ciAdmin, kube.Ref{Namespace: c.namespace, Name: sent.Name}))
	if size := w.Streams.Get(of.stream).Size(); size > 1500<<10 {
		w.violated(5, "the stream is full, with %d tags", len(of.inStream))
	}
}

func (w *world) checkTag(t *tag, by *run) {
	// The documented window: the other tag was stored after this run's last request but one.
	couldSee := func(other *tag) bool { return other != nil && other.arrived.Before(by.lastLook) }
	first, last := t.build.firstTags[t.release], t.build.lastArrived
	switch {
	case w.tags[t.name] != nil:
		w.violated(1, "the name of %s was used again, for %s", w.tags[t.name], t.build)
	case couldSee(first):
		w.violated(1, "Release %s has two tags: %s and %s", t.release, first, t)
	case by.isTest:
		w.violated(2, "%s was tagged by a test run", t)
	case t.build.unmerged && w.config.Verifies():
		w.violated(2, "%s is of a pull request", t)
	case slices.Contains(t.build.commit.flaws, breaksOverrides):
		w.violated(2, "%s has %s", t, breaksOverrides)
	case strings.HasSuffix(t.release, "-auto") && couldSee(last) && t.build.commit.index < last.build.commit.index:
		w.violated(2, "%s came after the newer %s", t, last)
	}
}

func (w *world) observeMark(c call) {
	_, name, _ := strings.Cut(c.name, ":")
	t := w.tags[name]
	t.keep = t.keep || bytes.Contains(c.body, []byte("release.openshift.io/keep"))
}

func (w *world) observePruning(c call) {
	_, name, _ := strings.Cut(c.name, ":")
	t := w.tags[name]
	if t.imported && !t.skipped {
		w.violated(1, "%s was pruned, though it is neither skipped nor a failed import", t)
	}
	t.forget()
	w.counts["pruned tags"]++
}

// checkPruned follows a pruner that has succeeded. The extra days are for a tag whose name is a month ahead.
func (w *world) checkPruned() {
	for _, t := range slices.Concat(w.operator.inStream, w.companion.inStream) {
		if age := time.Since(t.arrived); (t.skipped || !t.imported) && age > prune.DefaultAge+3*day {
			w.violated(5, "the pruner has left %s, which is of no use and %d days old", t, age/day)
		}
	}
}

func (t *tag) forget() {
	t.gone = true
	t.build.inStream = slices.DeleteFunc(t.build.inStream, func(other *tag) bool { return other == t })
}
