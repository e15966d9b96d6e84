package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
)

type rotation struct {
	clusterFlags
	outputFlag
	secret  string
	streams []string
	dryRun  bool
}

func rotateCommand() *cobra.Command {
	r := new(rotation)
	cmd := &cobra.Command{
		Use: "rotate-kubeconfig FILE", Args: cobra.ExactArgs(1),
		Short:   "Prove that a new CI kubeconfig can tag each destination, then put it in the secret",
		Example: "  nightshift rotate-kubeconfig -n crt-redhat-acm-tenant ci.kubeconfig",
		RunE:    r.run(r.rotate),
	}
	r.clusterFlags.register(cmd, konfluxCluster)
	r.outputFlag.register(cmd)
	cmd.Flags().StringVar(&r.secret, "secret", cisecret.DefaultName, "the secret that the Pipeline mounts")
	cmd.Flags().StringArrayVar(&r.streams, "stream", nil,
		"a destination, as NAMESPACE/NAME (default: those of the namespace's admissions)")
	cmd.Flags().BoolVar(&r.dryRun, "dry-run", false,
		"prove the kubeconfig, and leave the secret as it is; -f implies it")
	return cmd
}

func (r *rotation) rotate(cmd *cobra.Command, out printer, args []string) error {
	text, err := saved.Text(args[0], cmd.InOrStdin())
	if err != nil {
		return err
	}
	credential, err := cisecret.Parse(text, r.policy())
	if err != nil {
		return fmt.Errorf("%s: %w", args[0], err)
	}
	cluster, err := r.cluster()
	if err != nil {
		return err
	}
	secret, err := r.ref(r.secret)
	if err != nil {
		return err
	}
	streams, err := r.destinations(cmd.Context(), cluster, secret.Namespace)
	if err != nil {
		return err
	}
	r.dryRun = r.dryRun || !r.live()
	if r.dryRun {
		cluster = cluster.DryRun()
	}
	changed, err := credential.Rotate(cmd.Context(), cluster, secret, streams...)
	if err != nil {
		return err
	}
	return r.report(out, credential, secret, streams, changed)
}

// destinations returns the streams that --stream names, or else those of the namespace's admissions.
func (r *rotation) destinations(ctx context.Context, cluster *kube.Client, namespace string) ([]kube.Ref, error) {
	var named []kube.Ref
	for _, text := range r.streams {
		ref, err := imagestream.ParseRef(text)
		if err != nil {
			return nil, codedError{err, exitUsage}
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

func (r *rotation) report(
	out printer, credential *cisecret.Credential, secret kube.Ref, streams []kube.Ref, changed bool,
) error {
	report := struct {
		Secret  string    `json:"secret"`
		Streams []string  `json:"streams"`
		Changed bool      `json:"changed"`
		DryRun  bool      `json:"dryRun"`
		Expires time.Time `json:"expires,omitzero"`
	}{Secret: secret.String(), Changed: changed && !r.dryRun, DryRun: r.dryRun, Expires: credential.Expires}
	for _, stream := range streams {
		report.Streams = append(report.Streams, stream.String())
	}
	return r.print(out, report, func() {
		out.line("The kubeconfig can tag %s on %s.", strings.Join(report.Streams, ", "), credential.CI.Server())
		switch {
		case !changed:
			out.line("The secret %s holds it already.", report.Secret)
		case r.dryRun:
			out.line("Dry run: would replace the key kubeconfig of the secret %s.", report.Secret)
		default:
			out.line("Replaced the key kubeconfig of the secret %s.", report.Secret)
		}
		if !report.Expires.IsZero() && time.Until(report.Expires) < 7*24*time.Hour {
			out.warn("its token expires at " + report.Expires.Format(time.RFC3339) +
				": make a longer one with oc create token --duration")
		}
	})
}
