package cpo_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// images replaces $A and $B with two images, and $R with the repository of the releases.
var images = strings.NewReplacer(
	"$A", "example.com/team/cpo@sha256:"+strings.Repeat("a", 64),
	"$B", "example.com/team/cpo@sha256:"+strings.Repeat("b", 64),
	"$R", "example.com/release",
)

// platform writes a section from VERSION=IMAGE pairs, one a line.
func platform(name, testing string, entries ...string) string {
	text := "  " + name + ":\n    testing: {" + testing + "}\n    overrides:\n"
	for _, entry := range entries {
		version, image, _ := strings.Cut(entry, "=")
		text += fmt.Sprintf("    - {version: %s, cpoImage: %q}\n", version, image)
	}
	return text
}

// aws is a whole file. Its entries start on line 5.
func aws(entries ...string) string {
	return "platforms:\n" + platform("aws", "latest: $R:4.20.1-multi", entries...)
}

func check(t testing.TB, checker cpo.Checker, file string) *cpo.Report {
	t.Helper()
	report, err := checker.Check(t.Context(), []byte(images.Replace(file)))
	tasktest.NoError(t, err)
	return report
}

// brief gives each finding as "line severity rule versions".
func brief(report *cpo.Report) string {
	var lines []string
	for _, f := range report.Findings {
		line := fmt.Sprintf("%d %s %s %s", f.Line, f.Severity, f.Rule, strings.Join(f.Versions, ","))
		lines = append(lines, strings.TrimSpace(line))
	}
	return strings.Join(lines, "; ")
}

func TestRulesOnTheFileAlone(t *testing.T) {
	t.Parallel()
	tested := func(testing string) string { return "platforms:\n" + platform("aws", testing, "4.20.1=$A") }
	const (
		runs       = "latest: $R:4.20.1, runTests: true"
		movable    = "5 warning tag-not-digest 4.20.1"
		wrongMinor = movable + "; 5 warning wrong-minor 4.20.1"
	)
	for _, c := range []struct{ file, want string }{
		{aws("4.20.1=$A", "4.20.2=$A"), ""},
		{aws("4.20.2=$A", "4.20.1=$A"), ""},
		{aws("4.19.1=$A", "4.20.3=$A"), ""},
		{aws("4.22.0-rc.5=$A", "4.22.3=$A"), ""},
		{aws("4.17.x=$A"), "5 error bad-version 4.17.x"},
		{aws("v4.17.9=$A"), "5 error bad-version v4.17.9"},
		{aws("4.20=$A"), "5 error bad-version 4.20"},
		{aws("4.17.09=$A"), "5 error bad-version 4.17.09"},
		{aws("4.17.9-multi=$A"), "5 error bad-version 4.17.9-multi"},
		{aws("4.17.9-aarch64=$A"), "5 error bad-version 4.17.9-aarch64"},
		{aws("4.20.1=team/cpo", "4.20.2=team/cpo"), "5 error bad-image 4.20.1,4.20.2"},
		{aws("4.20.1=$A "), "5 error bad-image 4.20.1"},
		{aws("4.20.1=$A", "4.20.1=$B"), "6 error duplicate-version 4.20.1"},
		{aws("4.20.1=example.com/cpo:replaced", "4.20.1=$B"), "6 error duplicate-version 4.20.1"},
		{aws("4.20.1=$A", "4.20.3="), "6 error bad-image 4.20.3"},
		{aws("4.20.1=$A", "4.20.3-rc.1=$A"), ""},
		{aws("4.20.1=$A", "4.20.1=$A"), "6 warning duplicate-version 4.20.1"},
		{aws("4.20.1=$A", "4.20.4=$A"), "6 warning gap-same-image 4.20.2,4.20.3"},
		{aws("4.20.1=$A", "4.20.3=$B"), "6 info gap-between-images 4.20.2"},
		{aws("4.20.1=$A", "4.20.3=$A", "4.20.2=$A"), "7 info unsorted 4.20.2"},
		{aws("4.20.1=example.com/cpo-4-19:fix"), wrongMinor},
		{aws("4.20.1=example.com/hotfix-415-multi:fix"), wrongMinor},
		{aws("4.20.1=example.com/cpo:4.19.2"), wrongMinor},
		{aws("4.20.1=example.com/ocp-v4.0-art-dev:fix"), movable},
		{tested(""), "3 info no-testing"},
		{tested("latest: $A"), "3 error testing-not-a-release"},
		{tested("latest: $R:latest"), "3 error testing-not-a-release"},
		{tested("previous: $A"), "3 error testing-not-a-release"},
		{tested("latest: example.com:5000/release:4.20.1"), "3 error testing-not-a-release"},
		{aws("4.20.1=$R:4.20.1-multi"), "3 error testing-not-a-release; " + movable},
		{tested("latest: $R:4.20.2-x86_64, runTests: yes"), "3 error testing-latest-no-override 4.20.2"},
		{tested("runTests: true"), "3 error testing-latest-no-override"},
		{tested("latest: $R:4.20.1, previous: $R:4.20.0"), "3 warning testing-previous-no-override 4.20.0"},
		{tested(runs) + platform("azure", runs, "4.20.1=$A"), "7 info runtests-both"},
		{"overrides: []", "1 warning old-format"},
		{"overrides: [{version: 4.20.1}]\ntesting: {}", "1 error old-format"},
		{"testing: {}", "1 error unknown-key"},
		{"platforms:\n  aws:\n\toverrides: []", "3 error unreadable"},
		{"platforms:\n  aws: {}\n  <<: [{aws: {}}]", "2 error unknown-key"},
		{strings.Replace(aws("4.20.1=$A"), "Image", "image", 1), "5 error bad-image 4.20.1; 5 error unknown-key"},
	} {
		fromWindows := "\ufeff" + strings.ReplaceAll(c.file, "\n", "\r\n")
		for _, saved := range []string{c.file, fromWindows, c.file + "\n---\n# the end\n"} {
			if got := brief(check(t, cpo.Checker{}, saved)); got != c.want {
				t.Errorf("got %q, want %q for:\n%s", got, c.want, saved)
			}
		}
	}
}

func TestMessagesSayWhatToDo(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ file, phrase string }{
		{aws("4.20.1="), "there is no cpoImage"},
		{aws("4.20=$A"), `aws "4.20": no release has this version`},
		{"gcp: {}", "the only valid key here is platforms"},
		{"platforms: {gcp: {}}", "the valid keys here are aws and azure"},
		{"platforms: {aws: {}, aws: {}}", "platforms.aws is repeated"},
		{"platforms: {aws: {}, <<: {aws: {}}}", "put the << first"},
	} {
		tasktest.Contains(t, check(t, cpo.Checker{}, c.file).Findings[0].Message, c.phrase)
	}
}

func TestAGapListsAtMostAHundredVersions(t *testing.T) {
	t.Parallel()
	gap := check(t, cpo.Checker{}, aws("4.20.1=$A", "4.20.1000=$A")).Findings[0]
	tasktest.Equal(t, len(gap.Versions), 100)
	tasktest.Contains(t, gap.Message, "aws 4.20.2-999:")
}

func TestNothingFalseIsSaidOfTheOldFormat(t *testing.T) {
	t.Parallel()
	const file = "overrides: [{version: 4.18.1, cpoImage: $A}]"
	tasktest.Contains(t, check(t, cpo.Checker{}, file).Findings[0].Message,
		"operators of 4.20 and later ignore its 1 entries", "release-4.18 and release-4.19 do read it",
		`{rule: old-format, severity: "off"}`)

	checker := cpo.Checker{Policy: cpo.Policy{Rules: rules("old-format=off")}, Base: []byte("overrides: []")}
	report := check(t, checker, file)
	tasktest.Contains(t, report.Summary(), "pass: 0 overrides for operators of 4.20 and later, and 1 in the old format")
	tasktest.Contains(t, report.Notes[0], "were not compared")

	checker.Base = []byte(file)
	tasktest.Contains(t, check(t, checker, "overrides: []").Notes[0], "were not compared")

	overrides := tasktest.Must(cpo.Load([]byte(file)))
	tasktest.Contains(t, overrides.WhyNone("aws", "4.18.1"), "an operator of 4.20 or later", "release-4.18")
	tasktest.Contains(t, overrides.WhyNone("gcp", "4.18.1"), "an operator of 4.20 or later")
}

func TestAgainstABase(t *testing.T) {
	t.Parallel()
	const (
		idle = "latest: $R:4.22.0"
		runs = "latest: $R:4.22.0, runTests: true"
	)
	file := func(aws string) string { return "platforms:\n" + aws + platform("azure", idle, "4.22.0=$A") }
	checker := cpo.Checker{Base: []byte(images.Replace(file(platform("aws", idle, "4.21.0=$A"))))}
	for _, c := range []struct{ aws, want, change string }{
		{platform("aws", idle, "4.21.0=$A"), "", ""},
		{platform("aws", idle, "4.21.0=$B"), "5 warning changed-but-untested 4.21.0", "aws 4.21.0: changed from $A to $B"},
		{platform("aws", idle, "4.21.0=$A", "4.22.0=$A"), "6 warning changed-but-untested 4.22.0", "aws 4.22.0: added $A"},
		{platform("aws", runs+", previous: $R:4.21.0", "4.21.0=$B", "4.22.0=$A"), "", "aws 4.21.0: changed"},
		{platform("aws", runs, "4.22.0=$A"), "4 warning override-removed 4.21.0", "aws 4.21.0: removed $A"},
		{platform("aws", runs, "4.21.0=$A", "4.22.0=$B"), "6 warning platforms-disagree 4.22.0", "aws 4.22.0: added $B"},
	} {
		report := check(t, checker, file(c.aws))
		tasktest.Equal(t, brief(report), c.want)
		tasktest.Contains(t, fmt.Sprint(report.Changes), images.Replace(c.change))
		tasktest.Equal(t, slices.Contains(report.Notes, "No override differs from the base."), c.change == "")
	}

	report := check(t, cpo.Checker{Base: []byte("[")}, file(platform("aws", runs, "4.22.0=$B")))
	tasktest.Contains(t, report.Notes[0], "The base is unreadable")
	tasktest.Equal(t, brief(report), "5 warning platforms-disagree 4.22.0; 9 warning changed-but-untested 4.22.0")
}

func TestLimits(t *testing.T) {
	t.Parallel()
	expanding := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		aliases := strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9)
		expanding += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, aliases)
	}
	for _, c := range []struct{ file, complaint string }{
		{expanding, "aliases expand"},
		{"platforms: &a {<<: *a}", "aliases expand"},
		{strings.Repeat("#", 5<<20), "limit of 4 MiB"},
		{strings.Repeat("[", 100_000), "depth"},
	} {
		report := check(t, cpo.Checker{}, c.file)
		tasktest.Equal(t, brief(report), "1 error unreadable")
		tasktest.Contains(t, report.Findings[0].Message, c.complaint)
		_, err := cpo.Load([]byte(c.file))
		tasktest.ErrorContains(t, err, c.complaint)
	}

	dir := tasktest.Dir(t, map[string]string{"large": strings.Repeat("#", 5<<20)})
	tasktest.Equal(t, len(tasktest.Must(cpo.ReadFile(filepath.Join(dir, "large")))), 4<<20+1)

	manyErrors := "platforms: {aws: {overrides: [" + strings.Repeat("1, ", 1000) + "]}}"
	tasktest.Equal(t, len(check(t, cpo.Checker{}, manyErrors).Findings[0].Message) < 500, true)
}

// INDEX.tsv lists, model-labelled, what each version of HyperShift's file should give.
func TestHyperShiftsFiles(t *testing.T) {
	t.Parallel()
	dir := tasktest.PublicData(t, "cpo")
	label := regexp.MustCompile(`(error|warn|info|diff):([a-z-]+)`)
	distinct := func(labels []string) []string { return slices.Compact(slices.Sorted(slices.Values(labels))) }
	index := strings.TrimSpace(string(tasktest.ReadFile(t, dir, "INDEX.tsv")))
	for _, line := range strings.Split(index, "\n")[1:] {
		columns := strings.Split(line, "\t")
		commit, wantAlone, baseCommit, wantWithBase := columns[0], columns[3], columns[4], columns[5]
		file := string(tasktest.ReadFile(t, dir, commit+".yaml"))
		var got []string
		for _, f := range check(t, cpo.Checker{}, file).Findings {
			got = append(got, strings.Replace(string(f.Severity), "warning", "warn", 1)+":"+f.Rule)
		}
		tasktest.Equal(t, distinct(got), distinct(label.FindAllString(wantAlone, -1)))
		if match := label.FindStringSubmatch(wantWithBase); match != nil {
			checker := cpo.Checker{Base: tasktest.ReadFile(t, dir, baseCommit+".yaml")}
			tasktest.Contains(t, brief(check(t, checker, file)), match[2]+" 4.22.0")
		}
	}
}

func FuzzCheck(f *testing.F) {
	f.Add(images.Replace(aws("4.20.1=$A", "4.20.9=$B")))
	f.Add("x: &a {version: 1}\nplatforms: {aws: {overrides: [*a, {<<: [*a]}, null]}}\n---\nb")
	f.Fuzz(func(t *testing.T, file string) {
		report := check(t, cpo.Checker{Base: []byte(aws("4.20.1=x"))}, file)
		if _, err := cpo.Load([]byte(images.Replace(file))); err != nil && report.Verdict() != cpo.Fail {
			t.Errorf("the verdict is %s, although the operator would panic: %v", report.Verdict(), err)
		}
	})
}
