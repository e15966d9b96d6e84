package cisecret

import (
	"maps"
	"slices"

	"github.com/nightshift/nightshift/pkg/internal/account"
)

// Purpose is what a kubeconfig is for, which decides the rights that it must have, and those that it must lack.
type Purpose string

// Two of the Purposes. All but Hub are accounts on the CI cluster.
const (
	Tagger Purpose = account.Tagger
	// Hub has the hub as its current context and, without a cluster proxy, a context named after each hosting cluster.
	Hub Purpose = account.Hub
)

// Purposes returns them all, sorted.
func Purposes() (all []Purpose) {
	for _, purpose := range slices.Sorted(maps.Keys(account.All)) {
		all = append(all, Purpose(purpose))
	}
	return all
}

func (p Purpose) account() account.Account { return account.All[string(p)] }

// Secret returns the default name of the Secret that holds such a kubeconfig. It is "" for an unknown purpose.
func (p Purpose) Secret() string { return p.account().Secret }

// PurposeOf returns the purpose of the Secret that has a default name.
func PurposeOf(secret string) (purpose Purpose, found bool) {
	purpose = Purpose(account.OfSecret(secret))
	return purpose, purpose != ""
}
