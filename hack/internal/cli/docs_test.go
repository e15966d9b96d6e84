package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// filesMatching returns the text of the repository's files, by their paths within it.
func filesMatching(t *testing.T, patterns ...string) map[string]string {
	files := map[string]string{}
	for _, pattern := range patterns {
		for _, path := range tasktest.Must(filepath.Glob(root + pattern)) {
			files[strings.TrimPrefix(path, root)] = string(tasktest.ReadFile(t, path))
		}
	}
	return files
}

func manual(t *testing.T) map[string]string {
	return filesMatching(t, "*.md", "docs/*.md", "tasks/*/README.md", "pipelines/*/README.md")
}

var (
	sampleCommand = regexp.MustCompile("nightshift [^`\n]*--sample[^`\n]*")
	// A command in a console block prints the lines up to the next command, or to the end of the block.
	endOfOutput = regexp.MustCompile("(?m)^(\\$ |```)")
	// The sample's registry has a new port in each run, and its digests depend on Go's compression.
	portOrDigest = regexp.MustCompile(`(127\.0\.0\.1:|@sha256:)[0-9a-f]+`)
)

// shownOutput returns what a page shows under a command. after is the page from the end of the command's line.
func shownOutput(after string) string {
	return endOfOutput.Split(strings.TrimPrefix(after, "\n"), 2)[0]
}

func TestTheDocsShowWhatEachSampleCommandPrints(t *testing.T) {
	t.Parallel()
	commands := 0
	for path, page := range manual(t) {
		for _, at := range sampleCommand.FindAllStringIndex(page, -1) {
			commands++
			before, command, after := page[:at[0]], page[at[0]:at[1]], page[at[1]:]
			t.Run(path+": "+command, func(t *testing.T) {
				if !strings.HasSuffix(strings.TrimSuffix(before, "bin/"), "\n$ ") {
					t.Fatal("put this command in a console block, after a $ and above what it prints")
				}
				shown := shownOutput(after)
				outcome := nightshift(t, "", strings.TrimPrefix(command, "nightshift "))
				tasktest.Equal(t, portOrDigest.ReplaceAllString(outcome.Stdout+outcome.Log, "${1}…"), shown)
				tasktest.Equal(t, outcome.Code != 0, strings.Contains(shown, "ERROR: "))
			})
		}
	}
	if commands == 0 {
		t.Fatal("the docs show no command with --sample")
	}
}

func TestTheReadmeShowsWhatMakeNightlyPrints(t *testing.T) {
	t.Parallel()
	_, after, found := strings.Cut(manual(t)["README.md"], "\n$ make nightly")
	tasktest.Equal(t, found, true)
	// Not the checkout's Pipeline, to which a fork may have added a task.
	outcome := nightshift(t, plainPipeline, "rehearse --pipeline -")
	outcome.Succeeded(t)
	// The durations, the sample's commit and the timestamp are new in each run.
	varying := regexp.MustCompile(` +\d+\.\d\ds|g[0-9a-f]{10}|nightly-[\d-]{17}`)
	tasktest.Equal(t, varying.ReplaceAllString(outcome.Stdout, "…"), varying.ReplaceAllString(shownOutput(after), "…"))
}

func sourceFiles(t *testing.T) map[string]string {
	files := filesMatching(t, "pkg/*/*.go", "pkg/*/*/*.go", "tasks/*/*.go",
		"hack/internal/cli/*.go", "hack/internal/cli/*/*.go")
	for path := range files {
		if strings.HasSuffix(path, "_test.go") {
			delete(files, path)
		}
	}
	return files
}

func TestIndexedErrorsAreInTheSource(t *testing.T) {
	t.Parallel()
	var source strings.Builder
	for _, text := range sourceFiles(t) {
		source.WriteString(text)
	}
	_, index, found := strings.Cut(manual(t)["docs/runbooks.md"], "| The error has |")
	tasktest.Equal(t, found, true)
	for _, firstCell := range regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(index, -1) {
		for phrase := range strings.SplitSeq(firstCell[1], "`, `") {
			if !strings.Contains(source.String(), phrase) {
				t.Errorf("no error has %q", phrase)
			}
		}
	}
}

var (
	codeBlock   = regexp.MustCompile("(?s)```.*?```")
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

// anchorsOf names the headings of a page as GitHub does.
func anchorsOf(page string) (anchors []string) {
	for _, match := range heading.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
		title := strings.ToLower(punctuation.ReplaceAllString(match[1], ""))
		anchors = append(anchors, strings.ReplaceAll(title, " ", "-"))
	}
	return anchors
}

func TestEveryLinkToTheDocsLeadsSomewhere(t *testing.T) {
	t.Parallel()
	pages := manual(t)
	follow := func(from, file, anchor string) {
		if _, err := os.Stat(root + file); err != nil {
			t.Errorf("%s refers to %s, which does not exist", from, file)
		} else if anchor != "" && !slices.Contains(anchorsOf(pages[file]), anchor) {
			t.Errorf("%s refers to #%s, which is no heading of %s", from, anchor, file)
		}
	}
	relativeLink := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	for path, page := range pages {
		for _, link := range relativeLink.FindAllStringSubmatch(codeBlock.ReplaceAllString(page, ""), -1) {
			file := path
			if link[1] != "" {
				file = filepath.Join(filepath.Dir(path), link[1])
			}
			follow(path, file, link[2])
		}
	}
	mention := regexp.MustCompile(`\s(docs/[\w-]+\.md)#?([\w-]*)`)
	for path, text := range sourceFiles(t) {
		for _, link := range mention.FindAllStringSubmatch(text, -1) {
			follow(path, link[1], link[2])
		}
	}
}
