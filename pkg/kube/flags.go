package kube

import "github.com/nightshift/nightshift/pkg/internal/words"

// Flags returns the flags, each after a space, by which a printed command of oc or nightshift reaches the same cluster.
func (k Kubeconfig) Flags() (flags string) {
	if k.Path != "" {
		flags += " --kubeconfig " + words.ForShell(k.Path)
	}
	if k.Context != "" {
		flags += " --context " + words.ForShell(k.Context)
	}
	return flags
}
