// Code generated from tasks/ by `make generate`. DO NOT EDIT.

package task

// catalogSettings has the keys of each task's settings, by the task's name.
var catalogSettings = map[string][]string{
	"apply-mapping": {
		"strict",
	},
	"collect-data": {},
	"cpo-override-check": {
		"enabled",
		"failOn",
		"required",
		"path",
		"architectures",
		"trustedRepositories",
		"publicKeys",
		"rules",
	},
	"promote-accepted":  {},
	"prune-nightlies":   {},
	"release-manifests": {},
	"rollout-operator": {
		"clusters",
		"waves",
		"onFailure",
		"clusterProxy",
		"allowUncheckedTenants",
		"imagestream",
		"component",
		"branch",
		"controller",
		"controllerStream",
		"enableCpoOverrides",
		"allowUnverified",
		"timeoutMinutes",
		"settleSeconds",
	},
	"tag-image": {
		"strict",
		"reference",
		"commitCountDigits",
		"older",
	},
	"verify-access": {},
	"verify-provenance": {
		"failOn",
		"publicKeys",
		"builds",
	},
	"watch-stream": {},
}
