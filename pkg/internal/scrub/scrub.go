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
	// Most flags that end in -secret name a Secret.
	secretName = `(?:password|passwd|passphrase|_pass|_pwd|token|(?:^|[^-]|client-)secret|credentials?|signature|` +
		keyName + `)`
	keyName = `(?:api|access|secret|private)[_-]?key`
	// A message that quotes another has backslashes before its quotes.
	quote        = `\\*["']`
	secretField  = quote + `(?:auth|[\w.-]*(?:password|token|client_?secret|` + keyName + `))` + quote + `:\s*`
	secretHeader = `(?:private-token|job-token|auth-token|api-key):\s*`
	// Text may be scrubbed twice, and what follows a mask must stay.
	value = `(?:\*\*\*|\\*"[^"]*"|'[^']*'|[^\s&"']+)`
)

// A rule is tried only on text that has one of its hints, since most text has no secret and patterns are slow.
type rule struct {
	hints       []string
	pattern     *regexp.Regexp
	replacement string
}

var rules = []rule{
	{
		[]string{"key=", "sig=", "auth=", "code=", "pwd=", "pass=", "jwt="},
		regexp.MustCompile(`(?i)(://[^\s"]*?[?&](?:key|sig|auth|code|pwd|pass|jwt)=)[^\s&"']+`), "${1}" + mask,
	},
	{[]string{"hooks.slack.com"}, regexp.MustCompile(`(hooks\.slack\.com/)[\w/]+`), "${1}" + mask},
	{
		[]string{"pass", "_pwd", "token", "secret", "credential", "signature", "key", `auth"`, `auth'`, `auth\`},
		regexp.MustCompile(`(?i)(` + secretName + `=|` + secretField + `|` + secretHeader +
			`|password(?::| =)\s*|--(?:password|token)\s+)` + value),
		"${1}" + mask,
	},
	// The logins of curl, skopeo, podman and the like, as a build's log shows their command lines.
	{
		[]string{" -u", "--user", "creds"},
		regexp.MustCompile(`(\s(?:-u|--user|--[\w-]*creds)[ =]["']?[^\s\d:][^\s:]*:)[^\s"']+`), "${1}" + mask,
	},
	{[]string{"login "}, regexp.MustCompile(`(\blogin (?:[^\n|;&]*? )?-p[ =])` + value), "${1}" + mask},
	{
		[]string{"private key-----"},
		regexp.MustCompile(`(?s)-----BEGIN [A-Z ]*PRIVATE KEY-----.*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)`), mask,
	},
	{
		[]string{"authorization", "bearer"},
		regexp.MustCompile(`(?i)(authorization:\s*(?:basic|bearer|token)\s+)\S+|(bearer\s+)[\w.~+/=-]{20,}`),
		"${1}${2}" + mask,
	},
	// The tokens of GitHub, GitLab, Slack, OpenShift and Kubernetes have a known form.
	{
		[]string{"ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_", "glpat-", "xox", "sha256~", "eyj"},
		regexp.MustCompile(`\b(?:gh[posur]_|github_pat_|glpat-|xox[abprs]-|sha256~)[\w-]{16,}|` +
			`\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*`),
		mask,
	},
}

// Text returns text without the logins of its URLs, and with every other secret that it can recognise masked.
func Text(text string) string {
	text = hideLogins(text)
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
