package compat

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nightshift/nightshift/hack/checkout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

// steps are the items under "Upgrading" in the changelog's first section, which is that of the next release.
type steps []string

func upgradeSteps(t *testing.T) steps {
	root, _ := checkout.Find()
	return parseSteps(string(tasktest.ReadFile(t, root.Path("CHANGELOG.md"))))
}

func parseSteps(changelog string) steps {
	_, next, _ := strings.Cut(changelog, "\n## ")
	next, _, _ = strings.Cut(next, "\n## ")
	_, upgrading, _ := strings.Cut(next, "\n### Upgrading\n")
	upgrading, _, _ = strings.Cut(upgrading, "\n### ")
	return regexp.MustCompile(`\n *(?:- |\| )`).Split(upgrading, -1)
}

var codeSpan = regexp.MustCompile("`[^`]+`")

// name reports whether one step mentions subject, and has the word in code.
func (s steps) name(subject, word string) bool {
	wholeWord := regexp.MustCompile(`[^\w-]` + regexp.QuoteMeta(word) + `[^\w-]`)
	return slices.ContainsFunc(s, func(step string) bool {
		return strings.Contains(step, subject) && slices.ContainsFunc(codeSpan.FindAllString(step, -1), wholeWord.MatchString)
	})
}

// factName finds the param, flag or field that a fact is about.
var factName = regexp.MustCompile(
	`(?:param|requires|setting|flag|result|key|variable|name|field|json) (?:\S*\.)?([\w-]+)`)

// nameFact reports whether a step names both what a fact is about, and the task, Pipeline or command that has it.
func (s steps) nameFact(fact string) bool {
	subject, what, _ := strings.Cut(fact, ": ")
	match := factName.FindStringSubmatch(what)
	return match != nil && s.name(subject[strings.LastIndex(subject, " ")+1:], match[1])
}

func TestOnlyAStepOfTheNextReleaseExcusesABreak(t *testing.T) {
	steps := parseSteps(strings.ReplaceAll(`# Changelog

## Next

- tag-image has a faster 'reference'.

### Upgrading

- In tag-image, 'older: skip' is the default, and it is strict.
- doctor has lost '--url'.

## Last

### Upgrading

- tag-image has lost 'force'.
`, "'", "`"))
	for fact, want := range map[string]bool{
		`task tag-image: setting older is "" by default`:          true,
		`nightshift doctor: flag --url`:                           true,
		`task tag-image: setting strict is "false" by default`:    false,
		`task tag-image: setting reference is "false" by default`: false,
		`task tag-image: setting old is "" by default`:            false,
		`task tag-image: param force`:                             false,
		`task apply-mapping: setting older is "" by default`:      false,
	} {
		if steps.nameFact(fact) != want {
			t.Errorf("%s: want %t", fact, want)
		}
	}
}
