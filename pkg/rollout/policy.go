package rollout

import (
	"strings"

	"github.com/sirupsen/logrus"
)

// A policy is all that differs between a list of clusters and named waves.
type policy struct {
	// takesLease keeps rollouts apart. An account that only changes single clusters need not have that right.
	takesLease bool
	// checksWholeHub refuses a digest that was backed out of any cluster, and not only of the rollout's own.
	checksWholeHub bool
	// soaks needs the hub's record that a cluster was verified, and needs its wave to have shown something.
	soaks bool
	// logsWaves logs one line for each event of a wave, in place of each cluster's every step.
	logsWaves bool
	// scope returns the flags with which the command names the clusters that a rollout has changed.
	scope func(changed []string) string
}

var (
	listPolicy = policy{scope: func(changed []string) string { return "--cluster " + strings.Join(changed, ",") }}
	wavePolicy = policy{
		takesLease: true, checksWholeHub: true, soaks: true, logsWaves: true,
		scope: func([]string) string { return "--waves FILE" },
	}
)

func policyOf(waves []Wave) policy {
	if len(waves) == 1 && waves[0].Name == "" {
		return listPolicy
	}
	return wavePolicy
}

// warningsOnly drops what a logger is told for information.
type warningsOnly struct{ logrus.FieldLogger }

func (warningsOnly) Infof(string, ...any) {}
