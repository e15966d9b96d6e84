package setupcmd

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/spf13/cobra"

	"github.com/nightshift/nightshift/hack/internal/cli/command"
	"github.com/nightshift/nightshift/hack/internal/cli/display"
	"github.com/nightshift/nightshift/hack/internal/saved"
	"github.com/nightshift/nightshift/pkg/cisecret"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/setup"
)

type credentialsFlags struct {
	common
	logins             logins
	webhook, heartbeat string
	dryRun             bool
}

func credentialsCommand() *cobra.Command {
	c := new(credentialsFlags)
	cmd := &cobra.Command{
		Use: "credentials", Args: cobra.NoArgs,
		Short: "Give each account that nightshift.yaml needs a token, or rotate them all",
		Long: `With your own logins, get a token for each account that nightshift.yaml needs, prove its rights, and write
its Secret.

Run again, it rotates them all. It revokes the earlier tokens that it made, but not while a Release runs: it then exits
with 3, and a rerun finishes. No token is written to a file or shown.`,
		Example: "  nightshift credentials --webhook-file slack-url\n  nightshift credentials --dry-run",
		RunE:    c.run,
	}
	c.register(cmd)
	c.logins.register(cmd)
	flags := cmd.Flags()
	flags.StringVar(&c.webhook, "webhook-file", "", "a file with the URL to which the watcher posts, or - for stdin")
	flags.StringVar(&c.heartbeat, "heartbeat-file", "",
		"a file with a URL that the watcher calls after each run, or - for stdin")
	flags.BoolVar(&c.dryRun, "dry-run", false, "list each expiry and what would be done, and write nothing")
	return cmd
}

func (c *credentialsFlags) run(cmd *cobra.Command, _ []string) error {
	ctx, env := cmd.Context(), c.env(cmd)
	config, err := readConfig(cmd)
	if err != nil {
		return err
	}
	konflux, ci, hub, err := c.logins.connect(env, config.Contexts)
	switch {
	case err != nil:
		return err
	case ci == nil:
		return command.Usagef("name the CI cluster: set contexts.ci in %s, or give --ci-context", configPath(cmd))
	case hub == nil && config.Rollout != nil:
		return command.Usagef("name the hub: set contexts.hub in %s, or give --hub-context", configPath(cmd))
	}
	if err := config.ProveTenant(ctx, konflux); err != nil {
		return err
	}
	hooksChanged, err := c.storeHooks(cmd, config, konflux)
	if err != nil {
		return err
	}
	renewal, kept, err := config.Renewal(ctx, konflux)
	if err != nil {
		return err
	}
	renewal.CI, renewal.Hub, renewal.Hosting = ci, hub, c.logins.hostingContexts()
	renewal.DryRun, renewal.Network = c.dryRun, env.Policy()
	renewed, failure := renewal.Run(ctx)
	report := struct {
		Credentials    []cisecret.Renewed `json:"credentials"`
		Kept           string             `json:"kept,omitempty"`
		WebhookChanged bool               `json:"webhookChanged"`
		DryRun         bool               `json:"dryRun"`
	}{renewed, kept, hooksChanged, c.dryRun}
	return cmp.Or(failure, env.Print(report, func() {
		c.describe(env.Out, renewed)
		if hooksChanged {
			env.Out.Line("%s the watcher's URL in the secret %s.", c.either("Stored", "Would store"), config.Webhook())
		}
		if kept != "" {
			env.Out.Warn(kept)
		}
	}))
}

// storeHooks comes first, so that a missing URL is asked for before any token is made.
func (c *credentialsFlags) storeHooks(cmd *cobra.Command, config *setup.Config, konflux *kube.Client) (bool, error) {
	switch {
	case !config.Watch.On && c.webhook+c.heartbeat != "":
		return false, command.Usagef("only the watcher has a use for a URL: set watch: true in %s", configPath(cmd))
	case !config.Watch.On:
		return false, nil
	case c.webhook == "-" && c.heartbeat == "-":
		return false, command.Usagef("only one URL can come from standard input")
	}
	webhook, noWebhook := readHook(cmd, "--webhook-file", c.webhook)
	heartbeat, noHeartbeat := readHook(cmd, "--heartbeat-file", c.heartbeat)
	if err := cmp.Or(noWebhook, noHeartbeat); err != nil {
		return false, err
	}
	if c.dryRun {
		konflux = konflux.DryRun()
	}
	changed, err := config.StoreHooks(cmd.Context(), konflux, setup.Hooks{Webhook: webhook, Heartbeat: heartbeat})
	if errors.Is(err, setup.ErrNoWebhook) {
		return false, command.Usagef("%w: put its URL in a file, and give --webhook-file", err)
	}
	return changed, err
}

// readHook returns nil if path is "". Its errors leave the path out, which may be the URL itself by mistake.
func readHook(cmd *cobra.Command, flag, path string) ([]byte, error) {
	if path == "" {
		return nil, nil
	}
	text, err := saved.Text(path, cmd.InOrStdin())
	if unreadable, isAboutFile := errors.AsType[*fs.PathError](err); isAboutFile {
		return nil, command.Usagef("%s takes a file that holds the URL, or -: %w", flag, unreadable.Err)
	}
	return append([]byte{}, text...), err
}

func (c *credentialsFlags) either(done, planned string) string {
	if c.dryRun {
		return planned
	}
	return done
}

func (c *credentialsFlags) describe(out display.Printer, all []cisecret.Renewed) {
	out.Table(func(out display.Printer) {
		out.Line("ACCOUNT\tSECRET\tEXPIRES\tOUTCOME")
		for _, one := range all {
			out.Line("%s\t%s\t%s\t%s", one.Purpose, one.Secret, expiryOf(one), c.outcomeOf(one))
		}
	})
	for _, one := range all {
		for _, sentence := range one.StillValid {
			out.Warn(fmt.Sprintf("%s: %s", one.Purpose, sentence))
		}
		if one.Changed && !c.dryRun && !one.Expires.IsZero() && time.Until(one.Expires) < cisecret.ShortLived {
			out.Warn(fmt.Sprintf("%s: the cluster gives no token that lasts beyond %s, so consider the key tokenSecrets",
				one.Purpose, one.Expires.Format(time.RFC3339)))
		}
	}
}

func expiryOf(one cisecret.Renewed) string {
	switch {
	case !one.Present:
		return "-"
	case one.Expires.IsZero():
		return "never"
	}
	return one.Expires.Format(time.DateOnly)
}

func (c *credentialsFlags) outcomeOf(one cisecret.Renewed) string {
	outcome := c.either("stored a new token", "would store a new token")
	switch {
	case one.Error != "":
		return "failed: " + one.Error
	case !one.Changed:
		outcome = "it has the account's stored token, which only an administrator can replace"
	}
	if one.Revoked > 0 {
		outcome += fmt.Sprintf("; revoked %d earlier", one.Revoked)
	}
	if one.Left > 0 {
		outcome += fmt.Sprintf(c.either("; %d earlier not revoked yet", "; would revoke %d earlier"), one.Left)
	}
	return outcome
}
