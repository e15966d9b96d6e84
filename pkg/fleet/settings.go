package fleet

import (
	"cmp"
	"context"
	"time"

	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/rollout"
)

// Settings are the section nightshift.rollout-operator of an admission. The command's flags fill in the same.
type Settings struct {
	Clusters           []string `json:"clusters" help:"The managed clusters, in order. Either this or waves is required."`
	Waves              []Wave   `json:"waves" sep:"none" placeholder:"JSON" help:"The waves, each with a name, clusters or a selector, and perhaps exclude, parallel and soak."`
	OnFailure          string   `json:"onFailure" default:"stop" enum:"stop,undo" help:"With waves: undo takes the rollout back if the image is at fault."`
	ClusterProxy       string   `json:"clusterProxy" help:"The URL of ACM's cluster proxy, to reach each cluster with the hub's credential and no context."`
	AllowUnchecked     bool     `json:"allowUncheckedTenants" name:"allow-unchecked-tenants" default:"false" help:"Go on although the tenants may not be listed, or all of a wave's are excused."`
	Imagestream        string   `json:"imagestream" default:"hypershift/hypershift-operator-main-nightly" help:"The stream in which the nightly must be Accepted."`
	Component          string   `json:"component" help:"The component that is the operator. Needed only if the stream holds several."`
	Branch             string   `json:"branch" help:"The branch that the nightly's commit must be on, unless it is on a git tag. If not set, the repository's default branch."`
	Controller         string   `json:"controller" help:"The release controller's URL, to ask that instead of the CI cluster."`
	ControllerStream   string   `json:"controllerStream" default:"hypershift" help:"The stream's name there."`
	EnableCPOOverrides bool     `json:"enableCpoOverrides" name:"enable-cpo-overrides" default:"false" help:"Install the operator with --enable-cpo-overrides."`
	AllowUnverified    bool     `json:"allowUnverified" default:"false" help:"Change clusters that have no context, where the change is requested but not verified."`
	TimeoutMinutes     float64  `json:"timeoutMinutes" default:"15" help:"How long to wait for each cluster's install, and then for its tenants."`
	SettleSeconds      float64  `json:"settleSeconds" default:"300" help:"How long the operator must stay rolled out before the tenants are judged."`
}

const taskName = "rollout-operator"

// badSettings returns a refusal of the settings, or of a file of waves.
func badSettings(format string, args ...any) error {
	return reason.BadSettings.Errorf(taskName, format, args...)
}

// Check refuses settings with which no rollout could begin. It asks no server.
func (s Settings) Check() error {
	if err := s.check(); err != nil || len(s.Waves) == 0 {
		return err
	}
	return Plan{Waves: s.Waves, OnFailure: s.OnFailure}.check()
}

// Longest is how long a rollout and its undo may take, if a selector chooses at most that many clusters.
func (s Settings) Longest(selectable int) time.Duration {
	turn := 2*s.timeout() + time.Duration(s.SettleSeconds*float64(time.Second)) // The install, then the tenants.
	longest := turn * time.Duration(1+len(s.Clusters))
	for _, wave := range s.Waves {
		clusters := len(wave.Clusters)
		if wave.Selector != "" {
			clusters += selectable
		}
		turns := max(clusters-1, 0)/max(wave.Parallel, 1) + 1
		longest += turn*time.Duration(turns) + wave.Soak.Duration
	}
	return longest
}

func (s Settings) check() error {
	inWaves, listed := len(s.Waves) > 0, len(s.Clusters) > 0
	switch {
	case !inWaves && !listed:
		return badSettings("the admission names no cluster: set nightshift.rollout-operator.clusters or waves in its data")
	case inWaves && listed:
		return badSettings("the admission has both clusters and waves in nightshift.rollout-operator: keep one")
	case listed && s.OnFailure == onFailureUndo:
		return badSettings("onFailure: undo works only with waves: put the admission's clusters in one")
	}
	return nil
}

// Layout returns the waves with the clusters that the hub has now. A list of clusters is one wave, which has no name.
func (s Settings) Layout(ctx context.Context, hub *kube.Client) (Layout, error) {
	return s.layOut(ctx, hub, Plan.Resolve)
}

// A resolver gives a plan's waves their clusters.
type resolver func(Plan, context.Context, *kube.Client) (Layout, error)

func (s Settings) layOut(ctx context.Context, hub *kube.Client, resolve resolver) (Layout, error) {
	if err := s.check(); err != nil {
		return Layout{}, err
	}
	if len(s.Waves) == 0 {
		return Layout{Waves: []Wave{{Clusters: s.Clusters}}}, nil
	}
	return resolve(Plan{Waves: s.Waves, OnFailure: s.OnFailure}, ctx, hub)
}

func (s Settings) timeout() time.Duration {
	return time.Duration(s.TimeoutMinutes * float64(time.Minute))
}

func (s Settings) settle() time.Duration {
	return cmp.Or(time.Duration(s.SettleSeconds*float64(time.Second)), rollout.NoSettling)
}
