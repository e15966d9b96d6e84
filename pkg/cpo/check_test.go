package cpo_test

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/cpo"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func Example() {
	report, _ := cpo.Checker{}.Check(context.Background(), []byte("platforms:\n  AWS: {}\n"))
	fmt.Println(report.Verdict(), report.Findings[0].Text("overrides.yaml"))
	// Output: fail overrides.yaml:2: error unknown-key: the operator drops the key "platforms.AWS": write "aws"
}

var images = strings.NewReplacer("$A", "example.com/team/cpo@sha256:"+strings.Repeat("a", 64), "$B", "example.com/team/cpo@sha256:"+strings.Repeat("b", 64),
	"$R", "example.com/release")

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

func brief(report *cpo.Report) string {
	var lines []string
	for _, f := range report.Findings {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%d %s %s %s", f.Line, f.Severity, f.Rule, strings.Join(f.Versions, ","))))
	}
	return strings.Join(lines, "; ")
}

func TestRulesOnTheFileAlone(t *testing.T) {
	tested := func(testing string) string { return "platforms:\n" + platform("aws", testing, "4.20.1=$A") }
	for file, want := range map[string]string{
		aws("4.20.1=$A", "4.20.2=$A"):                  "",
		aws("4.20.2=$A", "4.20.1=$A"):                  "",
		aws("4.22.0-rc.5=$A"):                          "",
		aws("4.17.x=$A"):                               "5 error bad-version 4.17.x",
		aws("v4.17.9=$A"):                              "5 error bad-version v4.17.9",
		aws("4.20=$A"):                                 "5 error bad-version 4.20",
		aws("4.17.09=$A"):                              "5 error bad-version 4.17.09",
		aws("4.17.9-multi=$A"):                         "5 error bad-version 4.17.9-multi",
		aws("4.20.1=team/cpo", "4.20.2=team/cpo"):      "5 error bad-image 4.20.1,4.20.2",
		aws("4.20.1=$A "):                              "5 error bad-image 4.20.1",
		aws("4.20.1=$A", "4.20.1=$B"):                  "6 error duplicate-version 4.20.1",
		aws("4.20.1=$A", "4.20.1=$A"):                  "6 warning duplicate-version 4.20.1",
		aws("4.20.1=$A", "4.20.4=$A"):                  "6 warning gap-same-image 4.20.2,4.20.3",
		aws("4.20.1=$A", "4.20.3=$B"):                  "6 info gap-between-images 4.20.2",
		aws("4.20.1=$A", "4.20.3=$A", "4.20.2=$A"):     "7 info unsorted 4.20.2",
		aws("4.20.1=example.com/cpo-4-19:fix"):         "5 warning tag-not-digest 4.20.1; 5 warning wrong-minor 4.20.1",
		aws("4.20.1=example.com/hotfix-415-multi:fix"): "5 warning tag-not-digest 4.20.1; 5 warning wrong-minor 4.20.1",
		aws("4.20.1=example.com/cpo:4.19.2"):           "5 warning tag-not-digest 4.20.1; 5 warning wrong-minor 4.20.1",
		aws("4.20.1=example.com/ocp-v4.0-art-dev:fix"): "5 warning tag-not-digest 4.20.1",
		tested(""):           "3 info no-testing",
		tested("latest: $A"): "3 error testing-not-a-release",
		tested("latest: example.com:5000/release:4.20.1"): "3 error testing-not-a-release",
		tested("latest: $R:4.20.2-x86_64, runTests: yes"): "3 error testing-latest-no-override 4.20.2",
		tested("runTests: true"):                          "3 error testing-latest-no-override",
		tested("latest: $R:4.20.1, previous: $R:4.20.0"):  "3 warning testing-previous-no-override 4.20.0",
		"overrides: []":                                        "1 warning old-format",
		"overrides: [{version: 4.20.1}]":                       "1 error old-format",
		"platforms:\n  aws:\n\toverrides: []":                  "3 error unreadable",
		strings.Replace(aws("4.20.1=$A"), "Image", "image", 1): "5 error bad-image 4.20.1; 5 error unknown-key",

		tested("latest: $R:4.20.1, runTests: true") + platform("azure", "latest: $R:4.20.1, runTests: true", "4.20.1=$A"): "7 info runtests-both",
	} {
		for _, saved := range []string{file, "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n"), file + "\n---\n# the end\n"} {
			if got := brief(check(t, cpo.Checker{}, saved)); got != want {
				t.Errorf("got %q, want %q for:\n%s", got, want, saved)
			}
		}
	}
}

func TestTrustIsByWholeSegments(t *testing.T) {
	for prefix, want := range map[string]string{
		"example.com/team": "", "example.com/team/": "", "example.com/team/cpo": "",
		"example.com/tea": "5 error untrusted-repository 4.20.1", "example.co": "5 error untrusted-repository 4.20.1",
	} {
		tasktest.Equal(t, brief(check(t, cpo.Checker{Policy: cpo.Policy{TrustedRepositories: []string{prefix}}}, aws("4.20.1=$A"))), want)
	}
}

func TestAgainstABase(t *testing.T) {
	const testing = "latest: $R:4.22.0, runTests: true"
	azure := platform("azure", "latest: $R:4.22.0", "4.22.0=$A")
	base := cpo.Checker{Base: []byte(images.Replace("platforms:\n" + platform("aws", "latest: $R:4.22.0", "4.21.0=$A") + azure))}
	for file, want := range map[string]string{
		platform("aws", "latest: $R:4.22.0", "4.21.0=$A") + azure:  "",
		platform("aws", "latest: $R:4.22.0", "4.21.0=$B") + azure:  "5 warning changed-but-untested 4.21.0",
		platform("aws", testing, "4.22.0=$A") + azure:              "4 warning override-removed 4.21.0",
		platform("aws", testing, "4.21.0=$A", "4.22.0=$B") + azure: "6 warning platforms-disagree 4.22.0",
	} {
		tasktest.Equal(t, brief(check(t, base, "platforms:\n"+file)), want)
	}
}

func TestLimits(t *testing.T) {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 20; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d, ", i-1), 9))
	}
	for file, complaint := range map[string]string{
		bomb: "aliases expand", "platforms: &a {<<: *a}": "aliases expand", strings.Repeat("#", 5<<20): "limit of 4 MiB",
		strings.Repeat("[", 100_000): "depth",
	} {
		report := check(t, cpo.Checker{}, file)
		tasktest.Equal(t, brief(report), "1 error unreadable")
		tasktest.Contains(t, report.Findings[0].Message, complaint)
		_, err := cpo.Load([]byte(file))
		tasktest.ErrorContains(t, err, complaint)
	}
}

// INDEX.tsv lists, model-labelled, what each version of HyperShift's file should give.
func TestHyperShiftsFiles(t *testing.T) {
	dir := tasktest.PublicData(t, "cpo")
	label := regexp.MustCompile(`(error|warn|info|diff):([a-z-]+)`)
	for _, line := range strings.Split(strings.TrimSpace(string(tasktest.ReadFile(t, dir, "INDEX.tsv"))), "\n")[1:] {
		columns := strings.Split(line, "\t")
		file := string(tasktest.ReadFile(t, dir, columns[0]+".yaml"))
		var got, want []string
		for _, f := range check(t, cpo.Checker{}, file).Findings {
			got = append(got, strings.TrimSuffix(string(f.Severity), "ing")+":"+f.Rule)
		}
		want = label.FindAllString(columns[3], -1)
		tasktest.Equal(t, slices.Compact(slices.Sorted(slices.Values(got))), slices.Compact(slices.Sorted(slices.Values(want))))
		if match := label.FindStringSubmatch(columns[5]); match != nil {
			tasktest.Contains(t, brief(check(t, cpo.Checker{Base: tasktest.ReadFile(t, dir, columns[4]+".yaml")}, file)), match[2]+" 4.22.0")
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
