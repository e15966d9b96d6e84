package setup_test

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/setup"
	"github.com/nightshift/nightshift/tasks"
)

// widget has 9 lines.
const widget = `format: 1
namespace: widget-tenant
application: widget
components:
  - name: widget
    stream: widget/nightly
    image: registry.example.com/widget-tenant/widget
    repository: https://example.com/team/widget
    refs: [main, refs/tags/*]
`

var hyperShift = strings.ReplaceAll(widget, "team/widget", "openshift/hypershift.git")

func render(t *testing.T, text string) manifest.Files {
	t.Helper()
	config, err := setup.Parse([]byte(text))
	expect.NoError(t, err)
	files, err := setup.Renderer{Config: config, Task: tasks.Read}.Render()
	expect.NoError(t, err)
	return files
}

func TestEachProblemHasItsLine(t *testing.T) {
	edit := func(from, to string) string { return strings.Replace(widget, from, to, 1) }
	const canary = "rollout:\n  waves: [{name: canary, clusters: [a]}]\n"
	for _, c := range []struct {
		text      string
		line      int
		key, word string
	}{
		{"", 1, "", "empty"},
		{widget + "---\nformat: 1", 10, "", "second document"},
		{edit("format: 1", "format: 2\nfuture: true"), 1, "format", "later"},
		{edit("format: 1\n", ""), 1, "format", "missing"},
		{widget + "wach: true", 10, "wach", `"watch"`},
		{edit("stream:", "Stream:"), 6, "components.0.Stream", `"stream"`},
		{widget + "watch:\n  ignorePath: [a]", 11, "watch.ignorePath", `"ignorePaths"`},
		{widget + "watch:", 10, "watch", "no value"},
		{widget + "watch: maybe", 10, "watch", "true or false"},
		{widget + "watch: true\nwatch: false", 11, "", "twice"},
		{widget + "watch: {format: text}", 10, "watch.format", "slack"},
		{widget + "watch: {ignorePaths: ['a,b']}", 10, "watch.ignorePaths", "comma"},
		{widget + "watch: {url: 'https://hooks.slack.com/services/T/B/x'}", 10, "", "secret"},
		{widget + "prune:\n  olderThan: 30d", 11, "prune.olderThan", "720h"},
		{widget + "prune: {schedule: daily}", 10, "prune.schedule", "fields"},
		{widget + "prune: {schedule: TZ=}", 10, "prune.schedule", "time zone"},
		{widget + "promote: true", 10, "promote", "admission"},
		{widget + "promote: {admission: widget-nightly}", 1, "names", "the nightly's"},
		{widget + "tokenSecrets: true", 10, "tokenSecrets", "people"},
		{edit("widget-tenant", "Widget_Tenant"), 2, "namespace", "Widget_Tenant"},
		{edit("widget/nightly", "nightly"), 6, "components.0.stream", "namespace/name"},
		{edit("    refs: [main, refs/tags/*]\n", ""), 5, "components.0", "refs"},
		{edit("[main, refs/tags/*]", "main"), 9, "components.0.refs", "a list"},
		{edit("https://", "https://me:pass@"), 8, "", "secret"},
		{widget + "  - {name: cli, stream: widget/nightly}", 10, "components.1.stream", "its own"},
		{widget + "  - {name: widget, stream: widget/other}", 10, "components.1.name", "twice"},
		{widget + "    mapping: {release-version: 1.10}", 10, "components.0.mapping", "quotes"},
		{widget + "catalog: example.com/nightshift:latest", 10, "catalog", "digest"},
		{widget + "pipeline: {pods: 3}", 10, "pipeline.pods", "1 or 5"},
		{widget + "pipeline: {git: {url: 'https://example.com/f', revision: v0.2.0}}", 10, "pipeline.git.revision", "branch"},
		{widget + "settings:\n  tag-image:\n    strict: true\n    older: never", 13, "settings.tag-image.older", "skip"},
		{widget + "settings:\n  tag-image: {olde: skip}", 11, "settings.tag-image.olde", `"older"`},
		{widget + "settings:\n  tag-imag: {older: skip}", 11, "settings.tag-imag", "tag-image"},
		{widget + "pipeline: {secret: nightly-pruner-credentials}", 10, "pipeline.secret", "the pruner's"},
		{widget + "names: {serviceAccount: nightly-pruner}", 10, "names.serviceAccount", "the pruner's"},
		{
			widget + "settings: {verify-provenance: {publicKeys: [nonsense]}}",
			10, "settings.verify-provenance.publicKeys", "key",
		},
		{widget + "patches:\n  admission:\n    spec: {origin: other}", 12, "patches.admission.spec.origin", "another key"},
		{widget + "patches:\n  admission:\n    spec: {data: null}", 12, "patches.admission.spec.data", "another key"},
		{widget + "patches:\n  plan:\n    metadata: {labels: {a: false}}", 12, "patches.plan.metadata.labels", "quotes"},
		{widget + "prune: {olderThan: 0s}", 10, "prune.olderThan", "above zero"},
		{widget + "people: {groups: ['']}", 10, "people.groups.0", "empty"},
		{widget + "settings:\n  prune-nightlies: {older-than: 9000h}", 11, "settings.prune-nightlies", "the key prune"},
		{widget + "keep: [secret]", 10, "keep.0", "policy"},
		{widget + "a: &a [1]\nb: [*a, *a]", 11, "", "alias"},
		{widget + canary, 10, "rollout", "HyperShift"},
		{hyperShift + canary + "  onFailure: retry", 12, "rollout.onFailure", "stop"},
		{hyperShift + "rollout:\n  waves: [{name: a, selector: env=prod}]", 11, "rollout.waves", "selectable"},
		{hyperShift + "rollout:\n  waves:\n    - name: a\n      selector: !frozen a=b", 13, "", "quotes"},
		{hyperShift + "rollout: {clusters: [Prod_1]}", 10, "rollout", "Prod_1"},
		{hyperShift + canary + "  clusterProxy: http://example.com", 12, "rollout.clusterProxy", "https"},
	} {
		_, err := setup.Parse([]byte(c.text))
		problem, isProblem := errors.AsType[*setup.Problem](err)
		if !isProblem || problem.Line != c.line || problem.Key != c.key || !strings.Contains(err.Error(), c.word) {
			t.Errorf("got %v, want line %d, key %q and %q, of:\n%s", err, c.line, c.key, c.word, c.text)
		}
	}
	_, err := setup.Parse([]byte(widget + "watch: [true"))
	expect.ErrorContains(t, err, "line ")
	_, err = setup.Parse([]byte(widget + strings.Repeat("#", 1<<20)))
	expect.ErrorContains(t, err, "limit")
}

func TestTheFileAsEditorsSaveIt(t *testing.T) {
	text := widget + "watch: yes\nsettings:\n  tag-image:\n    older: warn # for now\n"
	want := render(t, text)
	for _, saved := range []string{
		text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), "---\n# Ours.\n---\n" + text + "---\n",
		expect.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
	} {
		expect.Equal(t, render(t, saved), want)
	}
}

func TestWithCatalogChangesOneLine(t *testing.T) {
	first, second := "example.com/a@sha256:"+strings.Repeat("a", 64), "example.com/b@sha256:"+strings.Repeat("b", 64)
	text := strings.ReplaceAll(widget+"# Mine.\n", "\n", "\r\n")
	added := string(expect.Must(setup.WithCatalog([]byte(text), first)))
	expect.Equal(t, strings.Replace(added, "catalog: "+first+"\r\n", "", 1), text)
	expect.Equal(t, string(expect.Must(setup.WithCatalog([]byte(added), second))),
		strings.Replace(added, first, second, 1))
}
