// Package account knows the Secrets from which the tasks log in to other clusters, and checks the tagger's.
package account

// The accounts. All but Hub are on the CI cluster.
const (
	Tagger   = "tagger"
	Promoter = "promoter"
	Reader   = "reader"
	Watcher  = "watcher"
	Pruner   = "pruner"
	Hub      = "hub"
)

// TaggerSecret is the Secret that the shipped Pipelines mount.
const TaggerSecret = "hypershift-ci-cluster-credentials"

var secretNames = map[string]string{
	Tagger:   TaggerSecret,
	Promoter: "hypershift-ci-promoter-credentials",
	Reader:   "hypershift-ci-reader-credentials",
	Watcher:  "hypershift-ci-watcher-credentials",
	Pruner:   "hypershift-ci-pruner-credentials",
	Hub:      "hypershift-hub-credentials",
}

// SecretOf returns the default name of an account's Secret, or "" if there is no such account.
func SecretOf(account string) string { return secretNames[account] }

// OfSecret returns the account whose Secret has that name by default, or "".
func OfSecret(secret string) string {
	for account, name := range secretNames {
		if name == secret {
			return account
		}
	}
	return ""
}
