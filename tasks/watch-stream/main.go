// Command watch-stream tells people when nightlies stop.
package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/doctor"
	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/notify"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/stream"
	"github.com/nightshift/nightshift/pkg/task"
)

const heartbeatFile = "/heartbeat/url"

type watchStream struct {
	params struct {
		Plan        string        `name:"releasePlan" default:"" help:"The ReleasePlan for nightlies or the one that promotes them, as namespace/name, or a name in the pod's namespace. If empty, that namespace is searched."`
		Imagestream string        `name:"imagestream" default:"hypershift/hypershift-operator-main-nightly" help:"The stream of nightlies, as namespace/name. The other destinations of its admission are watched too."`
		Component   string        `name:"component" default:"" help:"The component whose nightlies are meant. Needed only if the stream holds several."`
		Format      string        `name:"format" default:"slack" enum:"slack,json" help:"slack, or json for the whole report with each message."`
		Branch      string        `name:"branch" default:"" help:"The branch whose commits should become nightlies. If empty, the one that Konflux built, or else the default branch."`
		IgnorePaths string        `name:"ignorePaths" aliases:"ignore-paths" default:"" help:"The files whose change starts no build, as patterns of a .gitignore file with commas between them."`
		StaleAfter  time.Duration `name:"staleAfter" aliases:"stale-after" default:"72h" help:"How long a commit may wait for a nightly, and a nightly for an Accepted one."`
		StuckAfter  time.Duration `name:"stuckAfter" aliases:"stuck-after" default:"12h" help:"How long a build, tests, a pipeline or a verification may take."`
		OutageAfter time.Duration `name:"outageAfter" default:"1h" help:"How long something may be impossible to check before that is told."`
		URL         string        `name:"url" default:"" help:"The page to open when a message has none of its own, such as the release controller's."`
		ConfigMap   string        `name:"configMap" default:"watch-stream" help:"The ConfigMap that keeps what has been told, in the plan's namespace."`
		CISecret    string        `name:"ci-cluster-credentials-secret" default:"hypershift-ci-watcher-credentials" help:"The Secret whose key kubeconfig reads the CI cluster."`
		HookSecret  string        `name:"webhook-secret" default:"nightly-webhook" help:"The Secret whose key url is the webhook, and whose key heartbeat, if it has one, is the heartbeat."`
	}
	flags struct {
		Kubeconfig string `name:"ci-kubeconfig" default:"/credentials/kubeconfig" help:"The CI cluster's kubeconfig."`
		Webhook    string `name:"webhook-file" default:"/webhook/url" help:"The file that holds the webhook's URL."`
		Heartbeat  string `name:"heartbeat-file" default:"/heartbeat/url" help:"The file that holds a URL to get after each complete run. The default need not exist."`
	}
	results struct {
		Broken string `name:"broken" help:"The name of the first broken link; empty if there is none."`
		Sent   int    `name:"sent" help:"How many messages this run sent."`
	}
}

func main() {
	t := new(watchStream)
	task.Main(task.Spec{
		Name:    "watch-stream",
		Summary: "Tells a webhook when nightlies stop, when they go on, and when one is rejected.",
		Description: `It runs nightshift doctor, and posts what has changed since its last run. It succeeds if people have
been told, even of a broken stream. It reads no Secret through the API, and its credential can only read. samples/ runs
it as a CronJob, and docs/unattended.md lists its messages.`,
		Params:  &t.params,
		Flags:   &t.flags,
		Results: &t.results,
		Secrets: []task.Secret{
			{Param: "ci-cluster-credentials-secret", Key: "kubeconfig", Path: "/credentials/kubeconfig", Flag: "ci-kubeconfig"},
			{Param: "webhook-secret", Key: "url", Path: "/webhook/url", Flag: "webhook-file"},
			{Param: "webhook-secret", Key: "heartbeat", Path: heartbeatFile, Flag: "heartbeat-file"},
		},
		MemoryMiB: 192,
		Run:       t.run,
	})
}

func (t *watchStream) run(ctx context.Context, env *task.Env) (err error) {
	w := notify.Watcher{
		JSON: t.params.Format == "json", OutageAfter: t.params.OutageAfter, Network: env.Network, Log: env.Log,
	}
	if w.Webhook, err = notify.ReadHook(t.flags.Webhook); err != nil {
		return fmt.Errorf("reading the key url of the secret %s: %w", t.params.HookSecret, err)
	}
	w.Heartbeat, err = notify.ReadHook(t.flags.Heartbeat)
	if err != nil && (t.flags.Heartbeat != heartbeatFile || !errors.Is(err, fs.ErrNotExist)) {
		return fmt.Errorf("reading the heartbeat's URL: %w", err)
	}
	if w.Doctor, err = t.doctor(env); err != nil {
		return err
	}
	if w.Registry, err = registry.New(env.Network, env.RegistryOptions()); err != nil {
		return err
	}
	w.State = kube.Ref{Namespace: w.Doctor.Namespace, Name: t.params.ConfigMap}

	outcome, err := w.Run(ctx)
	for _, link := range outcome.Report {
		env.Log.Infof("%s %s: %s", link.State, link.Label(), link.Message)
	}
	t.results.Sent = outcome.Sent
	if broken := outcome.Report.First(doctor.Broken); broken != nil {
		t.results.Broken = broken.Name
	}
	return err
}

func (t *watchStream) doctor(env *task.Env) (d doctor.Doctor, err error) {
	d = doctor.Doctor{
		Source:    stream.Source{Component: t.params.Component, Network: env.Network},
		NoSecrets: true, OwnSecret: t.params.CISecret, StuckAfter: t.params.StuckAfter, StaleAfter: t.params.StaleAfter,
		Git: env.Git(), Branch: t.params.Branch, URL: t.params.URL,
		IgnorePaths: strings.FieldsFunc(t.params.IgnorePaths, func(r rune) bool { return r == ',' }),
	}
	if d.Source.Imagestream, err = imagestream.ParseRef(t.params.Imagestream); err != nil {
		return d, task.BadParam("imagestream", err)
	}
	d.Source.CI, err = kube.Kubeconfig{Path: t.flags.Kubeconfig}.ConnectSecret(env.Network, t.params.CISecret)
	if err != nil {
		return d, err
	}
	if d.Konflux, err = (kube.Kubeconfig{}).Connect(env.Network); err != nil {
		return d, err
	}
	d.Namespace = d.Konflux.Namespace()
	if t.params.Plan != "" {
		plan, err := d.Konflux.ParseRef(t.params.Plan)
		if err != nil {
			return d, task.BadParam("releasePlan", fmt.Errorf("the param releasePlan: %w", err))
		}
		d.Namespace, d.Plan = plan.Namespace, plan.Name
	}
	return d, nil
}
