package words

import "strings"

const shortestID, fullID = 7, 40

// IsCommitID reports whether a revision is the full id of a commit.
func IsCommitID(revision string) bool { return len(revision) == fullID && IsCommitPrefix(revision) }

// IsCommitPrefix reports whether a revision is a commit's id, or the first seven or more digits of one.
func IsCommitPrefix(revision string) bool {
	return len(revision) >= shortestID && len(revision) <= fullID && strings.Trim(revision, "0123456789abcdef") == ""
}
