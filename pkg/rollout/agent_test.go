package rollout_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/nightshift/nightshift/pkg/internal/expect"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/rollout"
	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

const (
	addonName   = "hypershift-addon"
	addonConfig = "hypershift-addon-deploy-config"
	imageList   = "hypershift-operator-imagestream"
)

func patchAddon(patch string) func(*fleet) {
	return func(f *fleet) { f.hub.Patch("ManagedClusterAddOn", patch) }
}

// setAgent replaces the agent's container with one that has these fields.
func setAgent(fields string) func(*fleet) {
	const format = `spec: {template: {spec: {containers: [{name: proxy}, {name: hypershift-addon-agent, %s}]}}}`
	return func(f *fleet) { f.patch(agentDeployment, fmt.Sprintf(format, fields)) }
}

func setAddonVariables(variables string) func(*fleet) {
	return func(f *fleet) {
		f.hub.PutYAML(fmt.Sprintf(`{apiVersion: addon.open-cluster-management.io/v1alpha1, kind: AddOnDeploymentConfig,
 metadata: {namespace: multicluster-engine, name: %s}, spec: {customizedVariables: [%s]}}`, addonConfig, variables))
	}
}

func setImageList(text string) func(*fleet) {
	return func(f *fleet) {
		f.hosting.Patch("ConfigMap", "data: {imagestream: "+base64.StdEncoding.EncodeToString([]byte(text))+"}")
	}
}

func removeOperator(f *fleet) {
	deployments := f.hosting.List("Deployment")
	f.hosting.Delete("Deployment")
	for _, deployment := range deployments {
		if deployment.GetName() != operatorDeployment.Name {
			f.hosting.Put(deployment)
		}
	}
}

func forbid(name string) func(*fleet) {
	return func(f *fleet) { f.handle(name, answerWith(http.StatusForbidden)) }
}

func TestWhyTheAgentWouldIgnoreTheChange(t *testing.T) {
	const ignores, wrong = reason.AgentIgnores, reason.WrongCluster
	// Each key is the object or the setting that the refusal must name.
	for name, c := range map[string]struct {
		code    reason.Code
		arrange func(*fleet)
	}{
		"mc-1/hypershift-addon":    {wrong, func(f *fleet) { f.hub.Delete("ManagedClusterAddOn") }},
		"ManagedClusterAddOn":      {ignores, patchAddon(`status: {conditions: [{type: Available, status: "False"}]}`)},
		"disableHOManagement=true": {ignores, setAddonVariables(`{name: disableHOManagement, value: "true"}`)},
		imageList:                  {ignores, setImageList("spec: {tags: [{name: other, from: {name: other}}]}")},
		"tag hypershift-operator": {ignores, func(f *fleet) {
			f.Hosting = nil
			f.hub.PutYAML(`{apiVersion: v1, kind: ConfigMap, data: {imagestream: "spec: {tags: []}"},
 metadata: {namespace: multicluster-engine, name: ` + imageList + `}}`)
		}},
		"not-by-mce": {
			ignores, patchOperator(`metadata: {annotations: {hypershift.open-cluster-management.io/not-by-mce: "True"}}`),
		},
		"reported/":             {wrong, patchAddon("{spec: {installNamespace: chosen}, status: {namespace: reported}}")},
		"chosen/":               {wrong, patchAddon("spec: {installNamespace: chosen}")},
		"mc-2":                  {wrong, setAgent(`args: [--with-image-override, --cluster-name=mc-2]`)},
		"DISABLE_HO_MANAGEMENT": {ignores, setAgent(`env: [{name: DISABLE_HO_MANAGEMENT, value: "True"}]`)},
		"--with-image-override": {ignores, setAgent(`args: [--with-image-override=false]`)},
		agentDeployment.Name: {
			ignores, func(f *fleet) { f.patch(agentDeployment, "status: {availableReplicas: 0}") },
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			c.arrange(f)
			before := f.versions()
			expect.Reason(t, f.apply(imageA), c.code, name)
			tasktest.Equal(t, f.versions(), before)
		})
	}
}

func TestAHubThatRefusesTheTokenChangesNothing(t *testing.T) {
	f := newFleet(t)
	f.handle(addonName, answerWith(http.StatusUnauthorized))
	tasktest.Equal(t, apierrors.IsUnauthorized(f.apply(imageA)), true)
	tasktest.Equal(t, f.data(), "[]")
}

func TestWhatDoesNotStopARollout(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*fleet)
		warning string
	}{
		"other variables": {
			arrange: setAddonVariables(`{name: disableHOManagement, value: "false"}, {name: other, value: "true"}`),
		},
		"the flag without a value":       {arrange: setAgent(`args: [--with-image-override]`)},
		"a list of images, not YAML":     {arrange: setImageList("[")},
		"a list of images, no tags":      {arrange: setImageList("kind: ImageStream")},
		"no operator yet":                {arrange: removeOperator},
		"no right to the list of images": {arrange: forbid(imageList)},
		"no right to the addon's config": {arrange: forbid(addonConfig)},
		"no right to pods":               {arrange: forbid("pods")},
		"no right to the addon":          {forbid(addonName), "the addon's health is unknown"},
		"no right to the agent": {
			forbid(agentDeployment.Name), "the agent's settings are unknown",
		},
		"no right to jobs": {forbid("jobs"), "the agent's install jobs are unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t)
			c.arrange(f)
			result := f.mustApply(imageA)
			tasktest.Equal(t, result.State, rollout.Verified)
			if c.warning == "" {
				wantWarnings(t, result, cpoInactive)
			} else {
				wantWarnings(t, result, c.warning, cpoInactive)
			}
		})
	}
}

func TestHubAloneWarnsOfAConfigThatItCannotRead(t *testing.T) {
	f := newFleet(t)
	f.Hosting = nil
	f.handle(addonConfig, answerWith(http.StatusForbidden))
	wantWarnings(t, f.mustApply(imageA), "cannot tell whether the agent manages the operator", cpoInactive)
}
