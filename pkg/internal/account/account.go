// Package account declares the accounts with which the tasks log in to other clusters. Each one's rights stand here
// once, and give both its RBAC and the proof of its credential.
package account

// The purposes of the accounts. All but Hub are on the CI cluster.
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

// An Account is a service account of another cluster.
type Account struct {
	// Name is the service account's, and Secret the default name of the Secret that holds its kubeconfig.
	Name, Secret string
	// About is a sentence for the file that grants its rights.
	About string
	// Refuses are the rights with which it could do another account's harm.
	Needs, Refuses []Right
}

// All has the accounts by purpose. An update can create a tag, and so can any change to the imagestream.
var All = map[string]Account{
	Tagger: {
		Name: "nightly-tagger", Secret: TaggerSecret,
		About: "It can add tags, but not change or delete one.",
		Needs: []Right{on(streams, "get"), on(tags, "create")},
	},
	Promoter: {
		Name: "nightly-promoter", Secret: "hypershift-ci-promoter-credentials",
		About: "The right to annotate a tag is also the right to repoint it, so the pipeline has another account.",
		Needs: []Right{on(streams, "get"), on(tags, "patch"), on(payloads, "list")},
	},
	Reader: {
		Name: "nightly-reader", Secret: "hypershift-ci-reader-credentials",
		About: "With it a rollout reads the nightly's verdict.",
		Needs: []Right{on(streams, "get"), on(payloads, "list")},
	},
	Watcher: {
		Name: "nightly-watcher", Secret: "hypershift-ci-watcher-credentials",
		About:   "It only reads.",
		Needs:   []Right{on(streams, "get"), on(payloads, "list")},
		Refuses: []Right{on(tags, "create", "update", "patch", "delete"), on(streams, "update", "patch", "delete")},
	},
	Pruner: {
		Name: "nightly-pruner", Secret: "hypershift-ci-pruner-credentials",
		About:   "The rights to delete and to create a tag are the right to repoint it, so the pipeline has another account.",
		Needs:   []Right{on(streams, "get"), on(imageTags, "get"), on(tags, "delete")},
		Refuses: []Right{on(tags, "create", "update"), on(streams, "update", "patch")},
	},
	Hub: {
		Name: "nightly-rollout", Secret: "hypershift-hub-credentials",
		About: "The operator runs with wide rights, so whoever may set its image controls the cluster.",
		Needs: hubNeeds,
	},
}

// OfSecret returns the purpose of the account whose Secret has that name by default, or "".
func OfSecret(secret string) string {
	for purpose, account := range All {
		if account.Secret == secret {
			return purpose
		}
	}
	return ""
}
