package nightly_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
	"pgregory.net/rapid"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/nightly"
)

var at = time.Date(2026, time.October, 2, 19, 45, 0, 0, time.FixedZone("", 2*60*60))

func Example() {
	for _, version := range []string{"v0.1.86-148-g0bb9d28005", "0.0.1"} {
		name, _ := nightly.New(version, time.Date(2026, time.October, 2, 17, 45, 0, 0, time.UTC))
		fmt.Println(name)
	}
	// Output:
	// 0.1.86-148-g0bb9d28005.nightly-2026-10-02-174500
	// 0.0.1-0.nightly-2026-10-02-174500
}

// controllerAdopts states the controller's rules anew: semver's grammar without build data, an object's name, and a
// label's value.
func controllerAdopts(tag string) bool {
	const number = `(0|[1-9]\d*)`
	const part = `(` + number + `|\d*[a-zA-Z-][0-9a-zA-Z-]*)`
	return regexp.MustCompile(`^`+number+`\.`+number+`\.`+number+`-`+part+`(\.`+part+`)*$`).MatchString(tag) &&
		len(validation.IsDNS1123Subdomain(tag))+len(validation.IsValidLabelValue(tag)) == 0
}

func TestNamesAreExactlyThoseAdopted(t *testing.T) {
	versions := rapid.StringMatching(`v?[01]{1,2}\.[0-9]\.[0-9x]?[0-9](-[0-9a-c]{1,14}([.+_-][0-9a-cA-]{1,14}){0,3})?`)
	adopted := 0
	for seed := range 3000 {
		version := versions.Example(seed)
		want := strings.TrimPrefix(version, "v") + ".nightly-2026-10-02-174500"
		if !strings.Contains(version, "-") {
			want = strings.Replace(want, ".nightly", "-0.nightly", 1)
		}
		name, err := nightly.New(version, at)
		if (err == nil) != controllerAdopts(want) {
			t.Fatalf("New(%q) gives %v, but adopted is %v", version, err, controllerAdopts(want))
		}
		if err == nil {
			adopted++
			parsed, _ := nightly.Parse(want)
			expect.Equal(t, name.String(), want)
			expect.Equal(t, parsed, name)
		}
	}
	if adopted < 300 || adopted > 2700 {
		t.Errorf("%d of 3000 were adopted, so one side is hardly tested", adopted)
	}
}

func TestVerdictRisk(t *testing.T) {
	for _, c := range []struct{ version, key, risk string }{
		{"0.0.1", "e2e", ""},
		{"0.1.86-148-g0bb9d28005", "release-5.1-e2e-aks", ""},
		{"0.1.86-148-g0bb9d28005", "fourteen-chars", "15 characters or more"},
		{"0.1.86-148-g0bb9d28005", "fifteen-letters", ""},
		{"1.0.0-rc.1", "e2e", "letters or a dot"},
	} {
		risk := expect.Must(nightly.New(c.version, at)).VerdictRisk([]string{c.key})
		if (risk == "") != (c.risk == "") || !strings.Contains(risk, c.risk) {
			t.Errorf("%s with job %s: got %q, want %q", c.version, c.key, risk, c.risk)
		}
	}
}

// These keys are stored in imagestreams, so they can never change.
func TestStoredAnnotations(t *testing.T) {
	stored := map[string]string{
		"nightshift.hypershift.openshift.io/release": "ns/r", "nightshift.hypershift.openshift.io/release-uid": "u",
		"nightshift.hypershift.openshift.io/component": "c", "nightshift.hypershift.openshift.io/repository": "g",
		"nightshift.hypershift.openshift.io/revision": "v", "release.openshift.io/konflux-snapshot": "s",
		"nightshift.hypershift.openshift.io/manual": "true", "nightshift.hypershift.openshift.io/out-of-order": "true",
	}
	origin := nightly.Origin{
		Release: "ns/r", ReleaseUID: "u", Snapshot: "s", Component: "c", Repository: "g", Revision: "v",
		Manual: true, OutOfOrder: true,
	}
	expect.Equal(t, nightly.OriginOf(stored), origin)
	expect.Equal(t, origin.Annotations(), stored)
}

func FuzzParse(f *testing.F) {
	f.Add("0.0.1-0.nightly-2026-10-02-174500")
	f.Add("0.0.1-0.nightly-2026-10-02-174500.1")
	f.Fuzz(func(t *testing.T, tag string) {
		if name, ok := nightly.Parse(tag); ok {
			expect.Equal(t, name.String(), tag)
		}
	})
}
