package lineage

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"strconv"
	"strings"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/words"
)

// ErrBadName matches the error for text that names no change.
var ErrBadName = errors.New("it is not a pull request's number or URL, an issue key or a commit id")

var (
	issueKey = regexp.MustCompile(`^[A-Za-z]\w*-\d+$`)
	// Seven bare digits are a commit.
	pullNumber = regexp.MustCompile(`^(?:#(\d{1,9})|(\d{1,6}))$`)
	pullURL    = regexp.MustCompile(`^(https?://[^\s?#]+?)/pull/(\d{1,9})(?:[/?#]\S*|\.diff|\.patch)?$`)
	pullInRepo = regexp.MustCompile(`^([\w.-]+/[\w.-]+)#(\d{1,9})$`)
)

// Name is how a person names a change. One of PullRequest, Issue and Commit is set.
type Name struct {
	PullRequest int
	// Repository is that of the pull request, as a URL or as OWNER/NAME, if the name gives it.
	Repository string
	// Issue is a Jira key, in capitals.
	Issue string
	// Commit is a commit's id, or its first seven or more digits.
	Commit string
}

// ParseName reads 9374, #9374, OWNER/NAME#9374, the URL of any page of a pull request, an issue key or a commit id.
func ParseName(text string) (Name, error) {
	text = strings.TrimSpace(text)
	var name Name
	if match := pullNumber.FindStringSubmatch(text); match != nil {
		name.PullRequest, _ = strconv.Atoi(match[1] + match[2]) // It has at most nine digits.
	}
	for _, pattern := range []*regexp.Regexp{pullURL, pullInRepo} {
		if match := pattern.FindStringSubmatch(text); match != nil {
			name.Repository = gitsource.Canonical(match[1])
			name.PullRequest, _ = strconv.Atoi(match[2])
		}
	}
	switch {
	case name.PullRequest > 0:
		return name, nil
	case issueKey.MatchString(text):
		return Name{Issue: strings.ToUpper(text)}, nil
	case words.IsCommitPrefix(strings.ToLower(text)):
		return Name{Commit: strings.ToLower(text)}, nil
	}
	return Name{}, fmt.Errorf("%q names no change: %w", gitsource.Canonical(text), ErrBadName)
}

// String returns #9374, the issue key or the commit.
func (n Name) String() string {
	if n.PullRequest > 0 {
		return "#" + strconv.Itoa(n.PullRequest)
	}
	return n.Issue + n.Commit
}

// isElsewhere reports whether the name is a link to another repository on the same server. One on another
// server may be a mirror.
func (n Name) isElsewhere(repository string) bool {
	ourHost, ourPath := hostAndPath(repository)
	host, path := hostAndPath(n.Repository)
	if ourHost == "" || n.Repository == "" {
		return false
	}
	return (host == ourHost || host == "") && path != ourPath
}

// isNoneOf reports whether the name is a link to a server on which a checkout has remotes, but to none of them. It
// ignores the owner, since a remote may be a fork.
func (n Name) isNoneOf(remotes []string) (none bool) {
	host, linked := hostAndPath(n.Repository)
	for _, remote := range remotes {
		// A remote may also be written as git@HOST:OWNER/NAME.
		remote = strings.ToLower(remote)
		if n.Repository == "" || !strings.Contains(remote, ":") || !strings.Contains(remote, host) {
			continue
		}
		if path.Base(remote) == path.Base(linked) {
			return false
		}
		none = true
	}
	return none
}

func hostAndPath(repository string) (host, path string) {
	repository = strings.ToLower(repository)
	_, rest, isURL := strings.Cut(repository, "://")
	if !isURL {
		return "", repository
	}
	host, path, _ = strings.Cut(rest, "/")
	return host, path
}
