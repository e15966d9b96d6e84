package changelog_test

import (
	"testing"

	"github.com/nightshift/nightshift/pkg/changelog"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

func TestMarkdown(t *testing.T) {
	log := changelog.Changelog{Repository: "https://git.invalid/a/b", From: "0123456789abcdef", To: "fedcba"}
	const heading = "## Changes from 0123456789 to fedcba\n\n"
	tasktest.Equal(t, log.Markdown(), heading+"No pull requests.\n")

	log.Entries = []changelog.Entry{{Number: 7, Subject: "keep <node> labels", Issues: []string{"12", "TEAM-1"}}}
	tasktest.Equal(t, log.Markdown(), heading+
		"* [Bug 12](https://bugzilla.redhat.com/show_bug.cgi?id=12), [TEAM-1](https://issues.redhat.com/browse/TEAM-1): "+
		"keep \\<node\\> labels #7\n")

	log.Repository = "https://github.com/a/b"
	log.Entries[0].Issues = nil
	log.Elided = 1
	tasktest.Equal(t, log.Markdown(), heading+`* keep \<node\> labels [#7](https://github.com/a/b/pull/7)
* 1 commit without a pull request

[Full changelog](https://github.com/a/b/compare/0123456789abcdef...fedcba)
`)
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
