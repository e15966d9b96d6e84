package acm

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"

	"github.com/nightshift/nightshift/pkg/kube"
)

// AgentNamespace is where the agent and its jobs run.
const AgentNamespace = "open-cluster-management-agent-addon"

var operator = kube.Ref{Namespace: "hypershift", Name: "operator"}

// Agent stands in for the addon's agent on one hosting cluster. Like the real one it polls the hub, installs through
// a job that runs the new image, and starts another after each failure, while it goes on reporting good health.
type Agent struct {
	Hub, Hosting *kube.Client
	Cluster      string
	// Default is MCE's own image.
	Default string
	// Degrades is an image. While the operator runs it, the addon reports Degraded=True.
	Degrades string
	// AppliesAndFails is an image whose job, if it fails, has first applied the Deployment.
	AppliesAndFails string
	// RetryAfter is the pause after a failed job; two seconds if zero.
	RetryAfter time.Duration

	// seen is what the last job was started for.
	seen installation
	// job is under way, or else failed at failedAt.
	job      kube.Ref
	failedAt time.Time
	jobs     int
	// health is the addon's condition as it was last reported, and has been so since healthSince.
	health      string
	healthSince time.Time
}

// An installation is the operator's image, and the flags that it is installed with.
type installation struct{ image, flags string }

// Install makes the addon, the agent and an operator with the default image.
func (a *Agent) Install() {
	hub, hosting := api{a.Hub}, api{a.Hosting}
	hub.put("ManagedClusterAddOn", a.addon(), "", "spec: {}")
	a.reportHealth(a.Default)

	images := kube.Ref{Namespace: AgentNamespace, Name: "hypershift-operator-imagestream"}
	stream := toJSON(`spec: {tags: [{name: hypershift-operator, from: {name: %q}}]}`, a.Default)
	hosting.put("ConfigMap", images, "", fmt.Sprintf("data: {imagestream: %q}", base64.StdEncoding.EncodeToString(stream)))

	agent := kube.Ref{Namespace: AgentNamespace, Name: "hypershift-addon-agent"}
	args := "args: [--with-image-override=true, --cluster-name=" + a.Cluster + "]"
	hosting.put("Deployment", agent, "", "spec: "+deploymentSpec(agent.Name, a.Default, args))
	hosting.put("Deployment", operator, "", "spec: "+deploymentSpec(operator.Name, a.Default, ""))
	a.seen = installation{image: a.Default}
}

// Step is one pass.
func (a *Agent) Step() {
	hosting := api{a.Hosting}
	desired := a.desired()
	if desired != a.seen || a.retryIsDue() {
		a.startJob(desired)
	}
	status := hosting.get("Job", a.job).Get("status")
	switch {
	case status.Get("failed").Int() > 0 || status.Get(`conditions.#(type=="Failed")`).Exists():
		a.job = kube.Ref{}
		a.failedAt = time.Now()
		if desired.image == a.AppliesAndFails {
			a.deploy(desired)
		}
	case status.Get("succeeded").Int() > 0:
		a.job = kube.Ref{}
		a.deploy(desired)
	}
	if a.Degrades != "" {
		a.reportHealth(hosting.get("Deployment", operator).Get(firstImage).Str)
	}
}

func (a *Agent) retryIsDue() bool {
	return !a.failedAt.IsZero() && time.Since(a.failedAt) >= cmp.Or(a.RetryAfter, 2*time.Second)
}

func (a *Agent) addon() kube.Ref { return kube.Ref{Namespace: a.Cluster, Name: "hypershift-addon"} }

// desired returns what the cluster's ConfigMaps on the hub ask for.
func (a *Agent) desired() installation {
	hub := api{a.Hub}
	images := hub.get("ConfigMap", kube.Ref{Namespace: a.Cluster, Name: "hypershift-override-images"})
	flags := hub.get("ConfigMap", kube.Ref{Namespace: a.Cluster, Name: "hypershift-operator-install-flags"})
	return installation{
		image: cmp.Or(images.Get("data.hypershift-operator").Str, a.Default),
		flags: flags.Get("data.installFlagsToAdd").Str,
	}
}

func (a *Agent) startJob(desired installation) {
	a.seen = desired
	a.failedAt = time.Time{}
	a.jobs++
	// The suffix says nothing of the order, like the real one, but is the same each time that a simulation is run.
	suffix := crc32.ChecksumIEEE(fmt.Append(nil, time.Now().UnixNano(), a.jobs))
	a.job = kube.Ref{Namespace: AgentNamespace, Name: fmt.Sprintf("hypershift-install-job-%08x", suffix)}
	api{a.Hosting}.put("Job", a.job, "", fmt.Sprintf(`spec: {backoffLimit: 0, activeDeadlineSeconds: 600,
 template: {spec: {restartPolicy: Never,
 containers: [{name: hypershift-operator, image: %q, args: [install]}]}}}`, desired.image))
}

// deploy does what a successful install job does.
func (a *Agent) deploy(desired installation) {
	if desired.image == a.Degrades {
		a.reportHealth(desired.image) // First, so that nobody sees this image beside a healthy addon.
	}
	env := ""
	if slices.Contains(strings.Fields(desired.flags), "--enable-cpo-overrides") {
		env = `env: [{name: ENABLE_CPO_OVERRIDES, value: "1"}]`
	}
	api{a.Hosting}.put("Deployment", operator, "", "spec: "+deploymentSpec(operator.Name, desired.image, env))
}

// reportHealth sets the addon's condition for an operator that runs image.
func (a *Agent) reportHealth(image string) {
	health := `status: "False", reason: HypershiftDeployed, message: The operator is deployed.`
	if a.Degrades != "" && image == a.Degrades {
		health = `status: "True", reason: OperatorNotAllAvailableReplicas, message: A replica is not available.`
	}
	if health != a.health {
		a.health, a.healthSince = health, time.Now().UTC()
	}
	// OCM's schema refuses a condition that lacks any of these fields.
	const status = "{conditions: [{type: Degraded, %s, lastTransitionTime: %q}]}"
	api{a.Hub}.setStatus("ManagedClusterAddOn", a.addon(), status, health, a.healthSince.Format(time.RFC3339))
}
