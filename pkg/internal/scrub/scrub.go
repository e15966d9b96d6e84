// Package scrub takes secrets out of text that comes from outside: a server's error, an object's message, a pod's log,
// a commit's message. It is called where that text enters, so that no output has to remember to.
package scrub

import (
	"regexp"
	"slices"
	"strings"
)

const (
	mask = "***"
	// secretName ends the names of params and variables that hold a secret, such as private_token and DB_PASSWORD.
	// A flag that ends in -secret names a Secret.
	secretName = `(?:password|passwd|passphrase|token|(?:^|[^-])secret|credential|signature|` +
		`(?:api|access|secret|private)[_-]?key)`
	value = `(?:"[^"]*"|'[^']*'|[^\s&"']+)`
)

// A rule is tried only on text that has one of its hints, since most text has no secret and patterns are slow.
type rule struct {
	hints       []string
	pattern     *regexp.Regexp
	replacement string
}

var rules = []rule{
	// A URL's login. The first form allows a bare slash in the password, and cannot match a host, a port and a path.
	{[]string{"://"}, regexp.MustCompile(`://(?:[^/\s:\[]*:(?:/|\d*[^\d/\s])\S*|[^/\s]+)@`), "://"},
	{[]string{"://"}, regexp.MustCompile(`(?i)(://[^\s"]*?[?&](?:key|sig|auth|code|pwd|pass|jwt)=)[^\s&"']+`), "${1}" + mask},
	{[]string{"hooks.slack.com"}, regexp.MustCompile(`(hooks\.slack\.com/)[\w/]+`), "${1}" + mask},
	{
		[]string{"passw", "passp", "token", "secret", "credential", "signature", "key"},
		regexp.MustCompile(`(?i)(` + secretName + `=|"[\w.-]*(?:password|token)":\s*|password:\s+|--(?:password|token)\s+)` + value),
		"${1}" + mask,
	},
	{
		[]string{"authorization", "bearer"},
		regexp.MustCompile(`(?i)(authorization:\s*(?:basic|bearer|token)\s+)\S+|(bearer\s+)[\w.~+/=-]{20,}`), "${1}${2}" + mask,
	},
	// The tokens of GitHub, GitLab, Slack, OpenShift and Kubernetes can be told by their form.
	{
		[]string{"ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xox", "sha256~", "eyj"},
		regexp.MustCompile(`\b(?:gh[posur]_|github_pat_|glpat-|xox[abprs]-|sha256~)[\w-]{16,}|\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`),
		mask,
	},
}

// Text returns text without the logins of its URLs, and with every other secret that it can recognise masked.
func Text(text string) string {
	lower := strings.ToLower(text)
	for _, r := range rules {
		if slices.ContainsFunc(r.hints, func(hint string) bool { return strings.Contains(lower, hint) }) {
			text = r.pattern.ReplaceAllString(text, r.replacement)
		}
	}
	return text
}

// Error returns an error that matches all that err does, and whose message is scrubbed.
func Error(err error) error {
	if err == nil {
		return nil
	}
	if text := Text(err.Error()); text != err.Error() {
		return scrubbed{text, err}
	}
	return err
}

type scrubbed struct {
	text  string
	cause error
}

func (e scrubbed) Error() string { return e.text }
func (e scrubbed) Unwrap() error { return e.cause }
