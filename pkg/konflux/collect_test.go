package konflux_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/konflux"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func (k *tenant) collect(t *testing.T) (*konflux.Collection, error) {
	return konflux.Collect(t.Context(), k.client, references)
}

func TestCollectKeepsWholeObjects(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.Konflux.Patch("Snapshot", `{metadata: {labels: {appstudio.openshift.io/build-pipelinerun: b}}, spec: {extra: 1}}`)
	c := tasktest.Must(k.collect(t))
	for kind, whole := range map[string][]byte{
		"Release": c.JSON.Release, "ReleasePlan": c.JSON.Plan,
		"ReleasePlanAdmission": c.JSON.Admission, "ReleaseServiceConfig": c.JSON.Config,
	} {
		tasktest.Equal(t, gjson.GetBytes(whole, "kind").Str, kind)
	}
	tasktest.EqualJSON(t, string(c.JSON.SnapshotSpec), `{"componentGroup": "widget", "extra": 1}`)
	tasktest.Equal(t, c.BuildID(), "b")
	tasktest.Equal(t, c.Warnings, nil)
}

func TestSnapshotSpecKeepsItsOwnComponentGroup(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	for spec, want := range map[string]string{
		`spec: {application: widget, componentGroup: group}`: `{"componentGroup": "group"}`,
		`spec: {}`: `{}`,
	} {
		k.put("Snapshot", references.Snapshot, spec)
		tasktest.EqualJSON(t, string(tasktest.Must(k.collect(t)).JSON.SnapshotSpec), want)
	}
}

func TestCollectRefusesWhatItCannotRead(t *testing.T) {
	each(t, map[string]string{
		"Release":     "releases/first",
		"ReleasePlan": "releaseplans/nightly",
		"admission":   "releaseplanadmissions/nightly",
		"config":      "releaseserviceconfigs/release-service-config",
		"Snapshot":    "snapshots/widget-1",
	}, func(t *testing.T, path string) {
		k := newTenant(t)
		k.forbid(func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, path) })
		_, err := k.collect(t)
		resource, _, _ := strings.Cut(path, "/")
		expect.Reason(t, err, reason.Forbidden, resource+".")
	})
}

func TestCollectRefusesABadReference(t *testing.T) {
	bad := references
	bad.Snapshot = "widget-1"
	_, err := konflux.Collect(t.Context(), nil, bad)
	expect.Reason(t, err, reason.BadReferences, "resource must be namespace/name, got 'widget-1' for the param snapshot")
}

func TestAMissingConfigIsAnEmptyOne(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.Konflux.Delete("ReleaseServiceConfig")
	c := tasktest.Must(k.collect(t))
	tasktest.EqualJSON(t, string(c.JSON.Config), `{
		"apiVersion": "appstudio.redhat.com/v1alpha1", "kind": "ReleaseServiceConfig",
		"metadata": {"namespace": "release-service", "name": "release-service-config"}, "spec": {}}`)
	tasktest.Contains(t, strings.Join(c.Warnings, "\n"), "does not exist, so an empty one is used")
}

// A change is a merge patch for every object of a kind, and a phrase that it should lead to.
type change struct{ kind, patch, want string }

func TestCollectWarnsOfObjectsThatDoNotBelongTogether(t *testing.T) {
	each(t, map[string]change{
		"Snapshot":    {"Release", `spec: {snapshot: other}`, "Release first is for Snapshot other, not widget-1"},
		"plan":        {"Release", `spec: {releasePlan: other}`, "Release first is for ReleasePlan other, not nightly"},
		"admission":   {"ReleasePlanAdmission", `spec: {origin: other}`, "does not admit ReleasePlan nightly"},
		"application": {"Snapshot", `spec: {application: other}`, "is for widget, but Snapshot widget-1 is of other"},
	}, func(t *testing.T, c change) {
		k := newTenant(t)
		k.Konflux.Patch(c.kind, c.patch)
		warnings := tasktest.Must(k.collect(t)).Warnings
		tasktest.Equal(t, len(warnings), 1)
		tasktest.Contains(t, strings.Join(warnings, "\n"), c.want)
	})
}

func TestTheStrongerSourceOfDataWins(t *testing.T) {
	t.Parallel()
	k := newTenant(t)
	k.Konflux.Patch("Release", `{spec: {data: {c: release, d: release}}, status: {collectors: {
		managed: {first: {a: first}, second: {a: second, b: managed}}, tenant: {any: {b: tenant, c: tenant}}}}}`)
	k.Konflux.Patch("ReleasePlan", `spec: {data: {d: plan, e: plan}}`)
	k.Konflux.Patch("ReleasePlanAdmission", `spec: {data: {mapping: null, e: admission}}`)
	tasktest.EqualJSON(t, string(tasktest.Must(k.collect(t)).JSON.Data),
		`{"a": "second", "b": "tenant", "c": "release", "d": "plan", "e": "admission"}`)
}

func TestOnlyTheAdmissionChooses(t *testing.T) {
	const list = "mapping.components[]."
	keys := map[string]string{
		`{nightshift: {tag-image: {strict: false}}}`:                "nightshift",
		`{NightShift: {}}`:                                          "NightShift",
		`{Mapping: {COMPONENTS: [{name: a, containerimage: x}]}}`:   "Mapping.COMPONENTS[].containerimage",
		`{mapping: {components: [{}, {release-version: null}]}}`:    list + "release-version",
		`{mapping: {components: [{source: {}}]}}`:                   list + "source",
		`{mapping: {components: [{destination-imagestream: a/b}]}}`: list + "destination-imagestream",
	}
	each(t, map[string]change{
		"Release":     {"Release", `spec: {data: %s}`, "Release."},
		"ReleasePlan": {"ReleasePlan", `spec: {data: %s}`, "ReleasePlan."},
		"tenant":      {"Release", `status: {collectors: {tenant: {a: %s}}}`, "Release (status.collectors.tenant.a)"},
		"managed":     {"Release", `status: {collectors: {managed: {a: %s}}}`, "Release (status.collectors.managed.a)"},
	}, func(t *testing.T, source change) {
		for data, key := range keys {
			k := newTenant(t)
			k.Konflux.Patch(source.kind, fmt.Sprintf(source.patch, data))
			_, err := k.collect(t)
			expect.Reason(t, err, reason.DisallowedKeys, "Found disallowed key: "+key+" in resource "+source.want)
		}
	})
}

func TestATenantMayNotNameTheProduct(t *testing.T) {
	t.Parallel()
	const notes = `{releaseNotes: {
		product_id: 1, product_name: a, product_version: a, product_stream: a, cpe: a, allow_custom_live_id: false}}`
	k := newTenant(t)
	k.Konflux.Patch("ReleasePlanAdmission", `spec: {data: `+notes+`}`)
	k.put("Release", references.Release, `status: {collectors: {tenant: {a: `+notes+`}}}`,
		`spec: {data: {releaseNotes: {cpe: null, synopsis: a}, mapping: {components: [{name: a, tags: [b]}]}}}`)
	_, err := k.collect(t)
	tasktest.NoError(t, err)

	k.Konflux.Patch("Release", `spec: {data: {releaseNotes: {cpe: a}}}`)
	k.Konflux.Patch("ReleasePlan", `spec: {data: `+notes+`}`)
	_, err = k.collect(t)
	expect.Reason(t, err, reason.DisallowedKeys,
		"Disallowed keys found: Found disallowed key: releaseNotes.cpe in resource Release;")
	tasktest.Equal(t, strings.Count(err.Error(), "in resource ReleasePlan"), 6)
}

func TestCollectRefusesMalformedObjects(t *testing.T) {
	deep := strings.Repeat("[", 101) + strings.Repeat("]", 101)
	each(t, map[string]change{
		"data":  {"ReleasePlan", `spec: {data: [a]}`, "reading the data of the ReleasePlan: found a list"},
		"field": {"Release", `spec: {snapshot: [a]}`, "reading team/first"},
		"depth": {"Snapshot", `spec: {extra: [` + deep + `]}`, "reading the spec of Snapshot team/widget-1"},
	}, func(t *testing.T, c change) {
		k := newTenant(t)
		k.Konflux.Patch(c.kind, c.patch)
		_, err := k.collect(t)
		expect.Reason(t, err, reason.BadData, c.want)
	})
}

func TestSingleComponentMode(t *testing.T) {
	for data, want := range map[string]string{
		`{}`: "false", `{"singleComponentMode": true}`: "true", `{"singleComponentMode": "True"}`: "true",
	} {
		var c konflux.Collection
		c.JSON.Data = []byte(data)
		tasktest.Equal(t, c.SingleComponentMode(), want)
	}
}

func TestPipelineMetadata(t *testing.T) {
	tasktest.Equal(t, konflux.PipelineRef{}.Param("url"), "")
	commit := strings.Repeat("a", 40)
	for _, c := range []struct{ resolver, url, revision, want string }{
		{"git", "https://git.invalid/org/repo.git/", "main", "org repo main p.yaml unknown"},
		{"git", "org/repo", commit, "org repo " + commit + " p.yaml " + commit},
		{"git", "repo", commit[1:], "unknown unknown " + commit[1:] + " p.yaml unknown"},
		{"git", "https://user:secret@git.invalid/repo", "", "unknown unknown unknown p.yaml unknown"},
		{"bundles", "org/repo", commit, "unknown unknown unknown unknown unknown"},
	} {
		spec := fmt.Sprintf(`spec: {pipeline: {pipelineRef: {resolver: %s, params: [
			{name: url, value: %q}, {name: revision, value: %q}, {name: pathInRepo, value: p.yaml}]}}}`,
			c.resolver, c.url, c.revision)
		collection := konflux.Collection{Admission: *object[konflux.Admission](spec)}
		var got []string
		for _, key := range []string{"org", "repo", "revision", "pathinrepo", "sha"} {
			got = append(got, gjson.Get(collection.PipelineMetadata(), key).Str)
		}
		tasktest.Equal(t, strings.Join(got, " "), c.want)
	}
}
