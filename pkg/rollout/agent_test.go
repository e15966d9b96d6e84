package rollout_test

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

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

func fail(name string, status int) func(*fleet) {
	return func(f *fleet) { f.handle(name, answerWith(status)) }
}

func TestWhyTheAgentWouldIgnoreTheChange(t *testing.T) {
	for complaint, arrange := range map[string]func(*fleet){
		"no ManagedClusterAddOn":     func(f *fleet) { f.hub.Delete("ManagedClusterAddOn") },
		"the hub could not be asked": fail(addonName, http.StatusUnauthorized),
		"is not Available":           patchAddon(`status: {conditions: [{type: Available, status: "False"}]}`),
		"disableHOManagement=true":   setAddonVariables(`{name: disableHOManagement, value: "true"}`),
		"has no tag":                 setImageList("spec: {tags: [{name: other, from: {name: other}}]}"),
		"has no tag hypershift-operator": func(f *fleet) {
			f.Hosting = nil
			f.hub.PutYAML(`{apiVersion: v1, kind: ConfigMap, data: {imagestream: "spec: {tags: []}"},
 metadata: {namespace: multicluster-engine, name: ` + imageList + `}}`)
		},
		"not-by-mce": func(f *fleet) {
			f.patch(operatorDeployment, `metadata: {annotations: {hypershift.open-cluster-management.io/not-by-mce: "True"}}`)
		},
		"has no Deployment reported/": patchAddon("{spec: {installNamespace: chosen}, status: {namespace: reported}}"),
		"has no Deployment chosen/":   patchAddon("spec: {installNamespace: chosen}"),
		"is the managed cluster mc-2": setAgent(`args: [--with-image-override, --cluster-name=mc-2]`),
		"DISABLE_HO_MANAGEMENT=true":  setAgent(`env: [{name: DISABLE_HO_MANAGEMENT, value: "True"}]`),
		"ignores overrides":           setAgent(`args: [--with-image-override=false]`),
		"no available replica":        func(f *fleet) { f.patch(agentDeployment, "status: {availableReplicas: 0}") },
	} {
		t.Run(complaint, func(t *testing.T) {
			f := newFleet(t)
			arrange(f)
			before := f.versions()
			tasktest.ErrorContains(t, f.apply(imageA), "nothing was changed, as ", complaint)
			tasktest.Equal(t, f.versions(), before)
		})
	}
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
		"no right to the list of images": {arrange: fail(imageList, http.StatusForbidden)},
		"no right to the addon's config": {arrange: fail(addonConfig, http.StatusForbidden)},
		"no right to pods":               {arrange: fail("pods", http.StatusForbidden)},
		"no right to the addon":          {fail(addonName, http.StatusForbidden), "the addon's health is unknown"},
		"no right to the agent": {
			fail(agentDeployment.Name, http.StatusForbidden), "the agent's settings are unknown",
		},
		"no right to jobs": {fail("jobs", http.StatusForbidden), "the agent's install jobs are unknown"},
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
