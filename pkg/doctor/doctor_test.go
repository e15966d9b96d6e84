package doctor_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	imagev1 "github.com/openshift/api/image/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
	"github.com/nightshift/nightshift/pkg/stream"
)

func newDoctor(s *sandbox.Sandbox) doctor.Doctor {
	return doctor.Doctor{
		Konflux: s.Konflux.Client(sandbox.AdminToken, tasktest.Quick), Namespace: sandbox.SampleNamespace,
		Source: stream.Source{CI: s.CI.Client(sandbox.AdminToken, tasktest.Quick), Network: tasktest.Quick},
		Now:    func() time.Time { return sandbox.SampleNow },
	}
}

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	s := sandbox.Start(dir)
	defer s.Close()
	_, _ = s.AddHistory()
	s.Konflux.Patch("ReleasePlan", `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`)

	report, _ := newDoctor(s).Examine(context.Background())
	fmt.Println(report.First(doctor.Broken).Message)
	// Output: ReleasePlan hypershift-nightly has auto-release off
}

type change func(*sandbox.Sandbox, *doctor.Doctor)

func patch(kind, patch string) change {
	return func(s *sandbox.Sandbox, _ *doctor.Doctor) { s.Konflux.Patch(kind, patch) }
}

func remove(kind string) change {
	return func(s *sandbox.Sandbox, _ *doctor.Doctor) { s.Konflux.Delete(kind) }
}

func put(kind, name, rest string) change {
	group := map[string]string{"TaskRun": "tekton.dev/v1", "PipelineRun": "tekton.dev/v1"}[kind]
	return func(s *sandbox.Sandbox, _ *doctor.Doctor) {
		object := sandbox.Objects(fmt.Sprintf(`{apiVersion: %s, kind: %s, %s}`, cmp.Or(group, "appstudio.redhat.com/v1alpha1"), kind, rest))[0]
		object.SetNamespace(sandbox.SampleNamespace)
		object.SetName(name)
		s.Konflux.Put(object)
	}
}

func editStream(edit func(*imagev1.ImageStream)) change {
	return func(s *sandbox.Sandbox, _ *doctor.Doctor) {
		is := s.Streams.Get(sandbox.SampleStream)
		edit(is)
		s.Streams.Put(is)
	}
}

func config(text string) change {
	return editStream(func(is *imagev1.ImageStream) { is.Annotations["release.openshift.io/config"] = text })
}

// dropTags removes the newest tags, which the sample lists first.
func dropTags(n int) change {
	return editStream(func(is *imagev1.ImageStream) {
		slices.SortFunc(is.Spec.Tags, func(a, b imagev1.TagReference) int {
			return strings.Compare(b.Name[len(b.Name)-17:], a.Name[len(a.Name)-17:])
		})
		is.Spec.Tags = is.Spec.Tags[n:]
	})
}

func kubeconfig(text func(*sandbox.Sandbox) []byte) change {
	return func(s *sandbox.Sandbox, _ *doctor.Doctor) {
		s.Konflux.Patch("Secret", fmt.Sprintf("data: {kubeconfig: %q}", base64.StdEncoding.EncodeToString(text(s))))
	}
}

func token(token string) change {
	return kubeconfig(func(s *sandbox.Sandbox) []byte { return s.CI.Kubeconfig(token) })
}

func later(d time.Duration) change {
	return func(_ *sandbox.Sandbox, doc *doctor.Doctor) {
		doc.Now = func() time.Time { return sandbox.SampleNow.Add(d) }
	}
}

func verdicts(s *sandbox.Sandbox, _ *doctor.Doctor) {
	s.CI.Patch("ReleasePayload", `status: {conditions: [{type: PayloadRejected, status: "True"}]}`)
}

const (
	tested = `{type: AppStudioTestSucceeded, status: "True"}`
	ofPush = `labels: {test.appstudio.openshift.io/type: component}, annotations: {test.appstudio.openshift.io/pipelinerunstarttime: %q}`
)

var (
	failedRelease = patch("Release", `status: {managedProcessing: {pipelineRun: crt-redhat-acm-tenant/managed-1}, conditions: [
 {type: Released, status: "False", reason: Failed, message: Release processing failed on managed pipelineRun},
 {type: ManagedPipelineProcessed, status: "False", reason: Failed, message: "task tag-image failed: Planning\nERROR: the image is missing\n"}]}`)
	autoReleaseOff = patch("ReleasePlan", `metadata: {labels: {release.appstudio.openshift.io/auto-release: "false"}}`)
	stillTesting   = put("Snapshot", "next", `metadata: {creationTimestamp: "2026-10-02T17:55:00Z"}, spec: {application: hypershift-operator,
 components: [{name: hypershift-operator-main}]}`)
)

func examine(t *testing.T, changes ...change) doctor.Report {
	t.Parallel()
	s, _ := tasktest.RealisticHistory(t)
	d := newDoctor(s)
	for _, change := range changes {
		change(s, &d)
	}
	s.Intercept(func(server string, w http.ResponseWriter, r *http.Request, next http.Handler) {
		if r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") {
			t.Errorf("%s got %s %s", server, r.Method, r.URL)
		}
		next.ServeHTTP(w, r)
	})
	return tasktest.Must(d.Examine(t.Context()))
}

func TestFirstBrokenLink(t *testing.T) {
	for want, changes := range map[string][]change{
		"build: failed: no space":     {patch("PipelineRun", `status: {conditions: [{type: Succeeded, status: "False", message: no space}]}`)},
		"snapshot: has no Snapshot":   {patch("PipelineRun", `metadata: {creationTimestamp: "2026-10-02T17:40:00Z"}`)},
		"snapshot: no Snapshot of a ": {remove("Snapshot")},
		"snapshot: did not pass":      {patch("Snapshot", `status: {conditions: [{type: AppStudioTestSucceeded, status: "False"}]}`)},
		"snapshot: not finished test": {patch("Snapshot", `status: null`), later(24 * time.Hour)},
		"snapshot: superseded hypershift-operator-8qj4w": {
			patch("Snapshot", `{metadata: {`+fmt.Sprintf(ofPush, "1790000000000")+`}, status: {conditions: [`+tested+`]}}`),
			put("Snapshot", "newer", `metadata: {creationTimestamp: "2026-10-02T17:33:00Z", `+fmt.Sprintf(ofPush, "1790000001")+`},
 spec: {application: hypershift-operator}, status: {conditions: [{type: AppStudioTestSucceeded, status: "False"}]}`),
		},
		"build: has not finished": {patch("PipelineRun", `status: null`), later(24 * time.Hour)},
		"build: no space; next": {patch("PipelineRun", `status: {conditions: [{type: Succeeded, status: "False", message: no space}]}`),
			put("PipelineRun", "next", `metadata: {creationTimestamp: "2026-10-02T17:55:00Z",
 labels: {pipelines.appstudio.openshift.io/type: build, pipelinesascode.tekton.dev/event-type: push}}`)},
		"snapshot: next is being tested":  {patch("Snapshot", `status: {conditions: [{type: AppStudioTestSucceeded, status: "False"}]}`), stillTesting},
		"plan: publishes nightlies":       {autoReleaseOff, patch("ReleasePlanAdmission", `spec: {data: null}`)},
		"plan: nothing shows that":        {autoReleaseOff, remove("ReleasePlanAdmission")},
		"kubeconfig: for another cluster": {kubeconfig(func(s *sandbox.Sandbox) []byte { return s.Konflux.Kubeconfig(sandbox.AdminToken) })},
		"stream: hypershift/mistyped does not exist": {
			patch("Snapshot", `spec: {components: [{name: hypershift-operator-main}, {name: second}]}`),
			patch("ReleasePlanAdmission", `spec: {data: {mapping: {components: [{name: second, destination-imagestream: hypershift/mistyped},
 {name: hypershift-operator-main, destination-imagestream: hypershift/hypershift-operator-main-nightly}]}}}`)},
		"tags: the stream has no tag": {dropTags(7)},
		"verification: could not make a payload": {func(s *sandbox.Sandbox, _ *doctor.Doctor) {
			s.CI.Patch("ReleasePayload", `status: {conditions: [{type: PayloadFailed, status: "True"}]}`)
		}},
		"plan: has no ReleasePlan":          {remove("ReleasePlan")},
		"plan: auto-release off":            {patch("ReleasePlan", `metadata: {annotations: {release.appstudio.openshift.io/auto-release: "false"}}`)},
		"plan: no standing attribution":     {patch("ReleasePlan", `metadata: {labels: null}`)},
		"admission: no ReleasePlanAdmissio": {patch("ReleasePlanAdmission", `spec: {origin: elsewhere}`)},
		"admission: blocks releases":        {patch("ReleasePlanAdmission", `metadata: {labels: {release.appstudio.openshift.io/block-releases: "true"}}`)},
		"admission: has none of them":       {patch("ReleasePlanAdmission", `spec: {data: {mapping: {components: [{name: operator}]}}}`)},
		"admission: not an imagestream":     {patch("ReleasePlanAdmission", `spec: {data: {mapping: {components: [{name: hypershift-operator-main}]}}}`)},
		"release: has made no Release":      {remove("Release"), patch("Snapshot", `status: {conditions: [`+tested+`]}`)},
		"release: SHOULD_RELEASE": {remove("Release"),
			patch("Snapshot", `status: {conditions: [`+tested+`, {type: AutoReleased, status: "True", message: SHOULD_RELEASE is false}]}`)},
		"release: no author": {patch("Release", `status: {conditions: [{type: Released, status: "False", reason: Failed},
 {type: Validated, status: "False", reason: Failed, message: no author}]}`)},
		"pipeline: task tag-image: the image is missing": {failedRelease, dropTags(1)},
		"pipeline: the image is missing":                 {failedRelease, dropTags(1), stillTesting},
		"pipeline: task collect-data: OOMKilled": {dropTags(1), patch("Release", `status: {managedProcessing: {pipelineRun: crt-redhat-acm-tenant/managed-1}, conditions: null}`),
			put("TaskRun", "t", `metadata: {labels: {tekton.dev/pipelineRun: managed-1, tekton.dev/pipelineTask: collect-data}},
 status: {conditions: [{type: Succeeded, status: "False", message: OOMKilled}]}`)},
		"pipeline: has not finished":    {patch("Release", `status: null`), later(24 * time.Hour)},
		"kubeconfig: there is no secre": {remove("Secret")},
		"kubeconfig: was revoked":       {token("old")},
		"kubeconfig: expired":           {token("a." + base64.RawURLEncoding.EncodeToString([]byte(`{"exp": 1700000000}`)) + ".c")},
		"kubeconfig: not a kubeconfig":  {kubeconfig(func(*sandbox.Sandbox) []byte { return []byte("sha256~token") })},
		"kubeconfig: needs get":         {token("idle"), func(s *sandbox.Sandbox, _ *doctor.Doctor) { s.CI.Grant("idle", sandbox.Rule("get", "", "pods")) }},
		"stream: no release controller": {config("")},
		"stream: stops the release":     {config(`{"name": "hypershift", "as": "Layered", "expires": "28d"}`)},
		"stream: endOfLife":             {config(`{"name": "hypershift", "as": "Layered", "endOfLife": true}`)},
		"tags: the import failed":       {dropTags(5)},
		"tags: no tag has come":         {dropTags(1)},
		"tags: latest is not semver": {editStream(func(is *imagev1.ImageStream) {
			is.Spec.Tags = append(is.Spec.Tags, imagev1.TagReference{Name: "latest"})
			is.Status.Tags = append(is.Status.Tags, imagev1.NamedTagEventList{Tag: "latest", Items: []imagev1.TagEvent{{Created: metav1.NewTime(sandbox.SampleNow)}}})
		})},
		"cadence: has not adopted":          {verdicts, later(3 * time.Hour)},
		"verification: release-5.1-e2e-aks": {later(11 * time.Hour)},
	} {
		t.Run(want, func(t *testing.T) {
			report := examine(t, changes...)
			link, phrase, _ := strings.Cut(want, ": ")
			broken := report.First(doctor.Broken)
			if broken == nil || broken.Name != link || !strings.Contains(broken.Message, phrase) || broken.Remedy == "" {
				t.Errorf("got %+v in %+v", broken, report)
			}
		})
	}
}

func TestNothingBroken(t *testing.T) {
	for want, changes := range map[string][]change{
		"cadence waiting 1 candidate waiting, 1 skipped": nil,
		"cadence waiting not before 2026-10-02T20:00":    {verdicts},
		"cadence ok the stream is quiet":                 {dropTags(3), remove("Release")},
		"cadence ok faster than they are verified":       {dropTags(1), remove("Release")},
		"stream ok watches":                              {config(`{"name": "hypershift", "as": "Layered", "maxUnreadyReleases": 1, "changelogGeneration": "Mistyped"}`)},
		"verification ok nothing has been adopted":       {config(`{"name": "renamed", "as": "Layered", "maxUnreadyReleases": 1}`), later(-10 * time.Minute)},
		"snapshot waiting being tested":                  {stillTesting},
		"pipeline ok but its tag":                        {failedRelease},
		"build unknown archives":                         {remove("PipelineRun")},
		"plan unknown CEL": {remove("Release"), patch("Snapshot", `status: {conditions: [`+tested+`]}`),
			patch("ReleasePlan", `metadata: {annotations: {release.appstudio.openshift.io/auto-release: "updatedComponentIs('a')"}}`)},
		"plan ok hypershift-nightly":     {put("ReleasePlan", "a-promotion", `spec: {application: hypershift-operator, target: elsewhere}`)},
		"verification unknown Forbidden": {func(_ *sandbox.Sandbox, d *doctor.Doctor) { d.Source.CI = nil }},
		"kubeconfig unknown not tried":   {token("old"), func(_ *sandbox.Sandbox, d *doctor.Doctor) { d.Offline = true }},
	} {
		t.Run(want, func(t *testing.T) {
			report := examine(t, changes...)
			tasktest.Equal(t, report.First(doctor.Broken), nil)
			parts := strings.SplitN(want, " ", 3)
			link := report[slices.IndexFunc(report, func(l doctor.Link) bool { return l.Name == parts[0] })]
			tasktest.Equal(t, string(link.State), parts[1])
			tasktest.Contains(t, link.Message, parts[2])
		})
	}
}

func TestWhatCannotBeSeenIsUnknown(t *testing.T) {
	for _, link := range examine(t, func(s *sandbox.Sandbox, d *doctor.Doctor) { d.Konflux = s.Konflux.Client("stranger", tasktest.Quick) }) {
		tasktest.Equal(t, link.State, doctor.Unknown)
	}
}
