package acm

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/nightshift/nightshift/pkg/kube"
)

// AgentNamespace is where the agent and its jobs run.
const AgentNamespace = "open-cluster-management-agent-addon"

var operator = kube.Ref{Namespace: "hypershift", Name: "operator"}

// Agent stands in for the addon's agent on one hosting cluster. Like the real one it polls the hub, installs through
// a job that runs the new image, and goes on reporting good health when that fails.
type Agent struct {
	Hub, Hosting *kube.Client
	Cluster      string
	// Default is MCE's own image.
	Default string

	seen string
	// job is under way, or else failed at failedAt.
	job      kube.Ref
	failedAt time.Time
}

// Install makes the addon, the agent and an operator with the default image.
func (a *Agent) Install() {
	hub, hosting := api{a.Hub}, api{a.Hosting}
	addon := kube.Ref{Namespace: a.Cluster, Name: "hypershift-addon"}
	hub.put("ManagedClusterAddOn", addon, "", "spec: {}")
	hub.setStatus("ManagedClusterAddOn", addon, `{conditions: [{type: Degraded, status: "False", reason: HypershiftDeployed}]}`)
	list := base64.StdEncoding.EncodeToString(toJSON(`spec: {tags: [{name: hypershift-operator, from: {name: %q}}]}`, a.Default))
	hosting.put("ConfigMap", kube.Ref{Namespace: AgentNamespace, Name: "hypershift-operator-imagestream"}, "", fmt.Sprintf("data: {imagestream: %q}", list))
	hosting.put("Deployment", kube.Ref{Namespace: AgentNamespace, Name: "hypershift-addon-agent"}, "",
		"spec: "+deploymentSpec("hypershift-addon-agent", a.Default, "args: [--with-image-override=true, --cluster-name="+a.Cluster+"]"))
	hosting.put("Deployment", operator, "", "spec: "+deploymentSpec("operator", a.Default, ""))
	a.seen = a.Default + " "
}

// Step is one pass.
func (a *Agent) Step() {
	hub, hosting := api{a.Hub}, api{a.Hosting}
	image := cmp.Or(hub.get("ConfigMap", kube.Ref{Namespace: a.Cluster, Name: "hypershift-override-images"}).Get("data.hypershift-operator").Str, a.Default)
	flags := hub.get("ConfigMap", kube.Ref{Namespace: a.Cluster, Name: "hypershift-operator-install-flags"}).Get("data.installFlagsToAdd").Str
	if wanted := image + " " + flags; wanted != a.seen || !a.failedAt.IsZero() && time.Since(a.failedAt) > 2*time.Second {
		a.seen, a.failedAt, a.job = wanted, time.Time{}, kube.Ref{Namespace: AgentNamespace, Name: "hypershift-install-job-" + rand.String(5)}
		hosting.put("Job", a.job, "", fmt.Sprintf(`spec: {backoffLimit: 0, template: {spec: {restartPolicy: Never,
 containers: [{name: hypershift-operator, image: %q, args: [install]}]}}}`, image))
	}
	switch status := hosting.get("Job", a.job).Get("status"); {
	case status.Get("failed").Int() > 0:
		a.job, a.failedAt = kube.Ref{}, time.Now()
	case status.Get("succeeded").Int() > 0:
		env := ""
		if slices.Contains(strings.Fields(flags), "--enable-cpo-overrides") {
			env = `env: [{name: ENABLE_CPO_OVERRIDES, value: "1"}]`
		}
		a.job = kube.Ref{}
		hosting.put("Deployment", operator, "", "spec: "+deploymentSpec("operator", image, env))
	}
}
