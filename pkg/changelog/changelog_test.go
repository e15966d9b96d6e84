package changelog_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/tidwall/gjson"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/sandbox"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	repository, _ := sandbox.NewRepository(dir, sandbox.Commit{}, sandbox.Commit{Message: "OCPBUGS-1: keep <node> labels (#7)"})

	log, _ := changelog.Between(context.Background(), gitsource.Client{AllowLocal: true}, dir, repository.Commits[0], repository.Tip())
	fmt.Println(strings.Split(log.Markdown(), "\n")[2])
	// Output: * [OCPBUGS-1](https://issues.redhat.com/browse/OCPBUGS-1): keep \<node\> labels \(\#7\) #7
}

var titles = []string{
	"OCPBUGS-2,OCPBUGS-10 CNTRLPLANE-3: several", "[release-4.20] [x] OCPBUGS-4: a backport", "Bug 12, 3: bugzilla", "bugs 5 - with a dash",
	"NO-JIRA: none", "revert: OCPBUGS-1: not at the start", "", "OCPBUGS-9:", "two lines\nOCPBUGS-5: later", "[not a label] OCPBUGS-6: x", "OCPBUGS-7 - dash",
}

func imageOf(s *sandbox.Sandbox, layers ...map[string][]byte) name.Reference {
	return tasktest.Must(registry.ParseReference(s.Registry.Push("operator", sandbox.Image{Layers: layers})))
}

func referencesTo(url, commit string) []byte {
	return tasktest.Must(changelog.References("operator", "example.com/operator:"+commit, changelog.Point{Repository: url, Commit: commit}, time.Unix(1e9, 0)))
}

func TestSameAsOc(t *testing.T) {
	oc := tasktest.Witness(t, "oc")
	merged, squashed := []sandbox.Commit{{}}, []sandbox.Commit{{}}
	for i, title := range titles {
		main := len(merged) - 1
		merged = append(merged, sandbox.Commit{Message: "on a branch (#1)"}, sandbox.Commit{
			Parents: []int{main, main + 1}, Message: fmt.Sprintf("Merge pull request #%d from someone/branch\n\n%s\n", 100+i, title),
		})
		squashed = append(squashed, sandbox.Commit{Message: fmt.Sprintf("%s (#%d)\n\nOCPBUGS-99: the body", title, 200+i)}, sandbox.Commit{})
	}
	n := len(merged)
	merged = append(merged, sandbox.Commit{Message: "pushed"}, sandbox.Commit{}, sandbox.Commit{Parents: []int{n, n + 1}, Message: "Merge branch 'x'"})

	for _, commits := range [][]sandbox.Commit{merged, squashed} {
		s, repository := tasktest.RealisticSandbox(t), tasktest.Must(sandbox.NewRepository(t.TempDir(), commits...))
		url, client := s.Git.Serve("team/operator", repository.Dir, sandbox.GitOptions{}), tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
		var images []string
		var points []changelog.Point
		for _, commit := range []string{repository.Commits[0], repository.Tip()} {
			image := imageOf(s, map[string][]byte{changelog.ReferencesPath: referencesTo(url, commit)})
			images, points = append(images, image.String()), append(points, tasktest.Must(changelog.PointOf(t.Context(), client, image)))
		}
		printed := tasktest.Command(t, nil, oc, "adm", "release", "info", "--insecure", "--changelog="+t.TempDir(), "-o", "json", images[0], images[1])
		var theirs, ours []string
		for _, commit := range gjson.Get(printed, "updatedImages.0.commits").Array() {
			ids := slices.Concat(slices.Collect(maps.Keys(commit.Get("issues").Map())), slices.Collect(maps.Keys(commit.Get("bugs").Map())))
			slices.Sort(ids)
			theirs = append(theirs, fmt.Sprint(commit.Get("pullID").Int(), ids, commit.Get("subject").Str))
		}
		for _, entry := range tasktest.Must(changelog.Between(t.Context(), gitsource.Client{}, points[1].Repository, points[0].Commit, points[1].Commit)).Entries {
			ours = append(ours, fmt.Sprint(entry.Number, entry.Issues, entry.Subject))
		}
		tasktest.Equal(t, len(ours), len(titles))
		tasktest.Equal(t, ours, theirs)
		tasktest.Equal(t, gjson.Get(printed, "to.created").Str, "2001-09-09T01:46:40Z")
	}
}

func TestFlaws(t *testing.T) {
	s, client := tasktest.RealisticSandbox(t), tasktest.Must(registry.New(tasktest.Quick, registry.Options{}))
	want := changelog.Point{Repository: s.Git.URL + "/operator", Commit: strings.Repeat("1", 40)}
	type layer = map[string][]byte
	good, noise := referencesTo(want.Repository, want.Commit), make([]byte, 2<<20)
	_, _ = rand.Read(noise)
	for _, c := range []struct {
		flaw      string
		ocRefuses bool
		layers    []layer
	}{
		{"", false, []layer{{"other": nil}, {changelog.ReferencesPath: good}}},
		{"last layer lacks", true, []layer{{changelog.ReferencesPath: good}, {"other": nil}}},
		{"last layer lacks", true, []layer{{"./" + changelog.ReferencesPath: good}}},
		{"is not an ImageStream", true, []layer{{changelog.ReferencesPath: []byte("kind: List")}}},
		{"put it in quotes", false, []layer{{changelog.ReferencesPath: bytes.Replace(good, []byte(`"`+want.Commit+`"`), []byte(want.Commit), 1)}}},
		{"wrong changelog", false, []layer{{changelog.ReferencesPath: referencesTo(want.Repository, strings.Repeat("2", 40))}}},
		{"", false, []layer{{"binary": noise}}}, // too large to check, which is no flaw
	} {
		t.Run(c.flaw, func(t *testing.T) {
			ref := imageOf(s, c.layers...)
			image := tasktest.Must(client.Inspect(t.Context(), ref))
			if c.layers[0]["binary"] != nil {
				s.Intercept(func(string, http.ResponseWriter, *http.Request, http.Handler) { t.Error("the layer was downloaded") })
			}
			if flaw := changelog.Flaw(t.Context(), client, ref.Context(), image, want); !strings.Contains(flaw, c.flaw) || c.flaw == "" && flaw != "" {
				t.Errorf("got %q", flaw)
			}
			s.Intercept(nil)
			if c.ocRefuses {
				out, _ := exec.Command(tasktest.Witness(t, "oc"), "adm", "release", "info", "--insecure", ref.String()).CombinedOutput()
				tasktest.Contains(t, string(out), "error:", "image-references")
			}
		})
	}
}

func TestCommitTextStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"<img src=x> [a](b) `c` *d*": "\\<img src=x\\> \\[a\\]\\(b\\) \\`c\\` \\*d\\*",
		"/merge @all &amp; :_x":      `\/merge \@all \&amp; \:\_x`,
		"1. see https://a\rwww.b":    `1\. see https\://a www\.b`,
		"fix: plain words, 4.20":     "fix: plain words, 4.20",
	} {
		tasktest.Equal(t, changelog.Escape(text), want)
	}
}
