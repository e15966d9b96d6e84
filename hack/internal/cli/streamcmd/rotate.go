package streamcmd

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/task/exit"
)

type rotateFlags struct {
	flags             command.Flags
	secret, purpose   string
	proxy             string
	streams, clusters []string
	dryRun            bool
}

func rotateCommand() *cobra.Command {
	r := new(rotateFlags)
	cmd := &cobra.Command{
		Use: "rotate-kubeconfig FILE", Args: cobra.ExactArgs(1),
		Short: "Prove that a new kubeconfig has the rights that it needs, then put it in its secret",
		Example: `  nightshift rotate-kubeconfig -n crt-redhat-acm-tenant ci.kubeconfig
  nightshift rotate-kubeconfig -n crt-redhat-acm-tenant --secret hypershift-hub-credentials hub.kubeconfig`,
		RunE: r.flags.Run(r.rotate),
	}
	r.flags.Register(cmd, command.Konflux)
	cmd.Flags().StringVar(&r.secret, "secret", cisecret.DefaultName, "the secret; a default name chooses the purpose")
	cmd.Flags().StringVar(&r.purpose, "purpose", "",
		fmt.Sprintf("what a secret of another name is for: one of %s (default tagger)", cisecret.Purposes()))
	cmd.Flags().StringArrayVar(&r.streams, "stream", nil,
		"a destination, as NAMESPACE/NAME (default: those of the namespace's admissions)")
	cmd.Flags().StringArrayVar(&r.clusters, "cluster", nil,
		"for the hub, a managed cluster (default: those of the namespace's admissions)")
	cmd.Flags().StringVar(&r.proxy, "cluster-proxy", "",
		"with --cluster, the URL of ACM's cluster proxy, through which those clusters are reached")
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false,
		"prove the kubeconfig, and leave the secret as it is; -f implies it")
	return cmd
}

func (r *rotateFlags) rotate(cmd *cobra.Command, env command.Env, args []string) error {
	r.followProfile(cmd)
	purpose, err := r.choosePurpose(cmd.Flags().Changed("secret"))
	if err != nil {
		return err
	}
	text, err := saved.Text(args[0], cmd.InOrStdin())
	if err != nil {
		return err
	}
	credential, err := cisecret.Parse(text, env.Policy())
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	cluster, err := env.Cluster()
	if err != nil {
		return err
	}
	secret, err := env.Ref(cluster, r.secret)
	if err != nil {
		return err
	}
	use := cisecret.Use{Purpose: purpose}
	if purpose == cisecret.Hub {
		use.Clusters, err = r.managedClusters(cmd.Context(), credential, cluster, secret.Namespace)
	} else {
		use.Streams, err = r.destinations(cmd.Context(), cluster, secret.Namespace)
	}
	if err != nil {
		return err
	}
	r.dryRun = r.dryRun || !env.Live()
	if r.dryRun {
		cluster = cluster.DryRun()
	}
	rotation, err := credential.Rotate(cmd.Context(), cluster, secret, use)
	if err != nil {
		return err
	}
	return r.report(env, credential, secret, use, rotation)
}

// followProfile takes the secret of a purpose, or the purpose of a secret, from the file.
func (r *rotateFlags) followProfile(cmd *cobra.Command) {
	config := command.ProfileOf(cmd).Config
	if config == nil || cmd.Flag("namespace").Value.String() != config.Namespace {
		return
	}
	for _, need := range config.Credentials() {
		switch given := cmd.Flags().Changed("secret"); {
		case given && r.purpose == "" && path.Base(r.secret) == need.Secret.Name:
			r.purpose = string(need.Purpose)
		case !given && cmp.Or(cisecret.Purpose(r.purpose), cisecret.Tagger) == need.Purpose:
			r.purpose = string(need.Purpose)
			_ = cmd.Flags().Set("secret", need.Secret.String())
		}
	}
}

// choosePurpose also chooses the secret, if only the purpose was given.
func (r *rotateFlags) choosePurpose(secretGiven bool) (cisecret.Purpose, error) {
	given := cisecret.Purpose(r.purpose)
	if given != "" && given.Secret() == "" {
		return "", command.Usagef("--purpose takes one of %s, not %q", cisecret.Purposes(), given)
	}
	if given != "" && !secretGiven {
		r.secret = given.Secret()
	}
	byName, _ := cisecret.PurposeOf(path.Base(r.secret))
	purpose := cmp.Or(byName, given, cisecret.Tagger)
	switch {
	case given != "" && given != purpose:
		return "", command.Usagef("the secret %s is the %s's, not the %s's: correct --secret or --purpose",
			r.secret, purpose, given)
	case purpose == cisecret.Hub && len(r.streams) > 0:
		return "", command.Usagef("the hub has no stream: name its clusters with --cluster")
	case purpose != cisecret.Hub && len(r.clusters) > 0:
		return "", command.Usagef("--cluster is for the hub's kubeconfig, and this is the %s's: see --purpose", purpose)
	case r.proxy != "" && len(r.clusters) == 0:
		return "", command.Usagef("--cluster-proxy goes with --cluster: an admission names its own proxy in clusterProxy")
	}
	return purpose, nil
}

// managedClusters returns those that --cluster names, or else those of the namespace's admissions.
func (r *rotateFlags) managedClusters(
	ctx context.Context, credential *cisecret.Credential, cluster *kube.Client, namespace string,
) (clusters []cisecret.Cluster, err error) {
	for _, name := range r.clusters {
		clusters = append(clusters, cisecret.Cluster{Name: name, Proxy: r.proxy})
	}
	if len(clusters) > 0 {
		return clusters, nil
	}
	clusters, err = credential.Clusters(ctx, cluster, namespace)
	if err == nil && len(clusters) == 0 {
		return nil, fmt.Errorf("no admission in %s has clusters or waves for rollout-operator: "+
			"name the namespace with -n, or a cluster with --cluster", namespace)
	}
	return clusters, err
}

// destinations returns the streams that --stream names, or else those of the namespace's admissions.
func (r *rotateFlags) destinations(ctx context.Context, cluster *kube.Client, namespace string) ([]kube.Ref, error) {
	var named []kube.Ref
	for _, text := range r.streams {
		ref, err := imagestream.ParseRef(text)
		if err != nil {
			return nil, exit.With(err, exit.Usage)
		}
		named = append(named, ref)
	}
	if len(named) > 0 {
		return named, nil
	}
	mapped, err := cisecret.Destinations(ctx, cluster, namespace)
	if err == nil && len(mapped) == 0 {
		return nil, fmt.Errorf("no admission in %s has a destination-imagestream: "+
			"name the namespace with -n, or a destination with --stream", namespace)
	}
	return mapped, err
}

func (r *rotateFlags) report(
	env command.Env, credential *cisecret.Credential, secret kube.Ref, use cisecret.Use, rotation cisecret.Rotation,
) error {
	changed := rotation.Changed
	report := struct {
		Secret     string           `json:"secret"`
		Purpose    cisecret.Purpose `json:"purpose"`
		Streams    []string         `json:"streams,omitempty"`
		Clusters   []string         `json:"clusters,omitempty"`
		Changed    bool             `json:"changed"`
		DryRun     bool             `json:"dryRun"`
		StillValid []string         `json:"stillValid,omitempty"`
		Expires    time.Time        `json:"expires,omitzero"`
	}{
		Secret: secret.String(), Purpose: use.Purpose,
		Changed: changed && !r.dryRun, DryRun: r.dryRun, Expires: credential.FirstExpiry(),
	}
	if report.Changed {
		report.StillValid = rotation.StillValid
	}
	for _, stream := range use.Streams {
		report.Streams = append(report.Streams, stream.String())
	}
	for _, cluster := range use.Clusters {
		if !slices.Contains(report.Clusters, cluster.Name) {
			report.Clusters = append(report.Clusters, cluster.Name)
		}
	}
	return env.Print(report, func() {
		targets, server := strings.Join(slices.Concat(report.Streams, report.Clusters), ", "), credential.CI.Server()
		if use.Purpose == cisecret.Tagger {
			env.Out.Line("The kubeconfig can tag %s on %s.", targets, server)
		} else {
			env.Out.Line("The kubeconfig has the %s's rights for %s on %s.", use.Purpose, targets, server)
		}
		switch {
		case !changed:
			env.Out.Line("The secret %s holds it already.", report.Secret)
		case r.dryRun:
			env.Out.Line("Dry run: would replace the key kubeconfig of the secret %s.", report.Secret)
		default:
			env.Out.Line("Replaced the key kubeconfig of the secret %s.", report.Secret)
		}
		env.Out.Warn(report.StillValid...)
		if !report.Expires.IsZero() && time.Until(report.Expires) < cisecret.ShortLived {
			env.Out.Warn("its token expires at " + report.Expires.Format(time.RFC3339) +
				": make a longer one with oc create token --duration")
		}
	})
}
