package catalog

import (
	"github.com/nightshift/nightshift/pkg/manifest"
	"github.com/nightshift/nightshift/pkg/setup"
)

// addAccounts adds the samples that grant the accounts' rights, of those that the working tree has.
func (c *Catalog) addAccounts(files manifest.Files) (err error) {
	for path, purpose := range map[string]string{
		"pipelines/nightly-release-tag/samples/rbac-ci.yaml": "tagger",
		"pipelines/nightly-rollout/samples/rbac-ci.yaml":     "reader",
		"pipelines/nightly-rollout/samples/rbac-hub.yaml":    "hub",
		"tasks/promote-accepted/samples/rbac-ci.yaml":        "promoter",
		"tasks/prune-nightlies/samples/rbac-ci.yaml":         "pruner",
		"tasks/watch-stream/samples/rbac-ci.yaml":            "watcher",
	} {
		switch {
		case c.Samples[path] == nil:
		case purpose == "hub":
			files[path], err = setup.HubAccount("local-cluster")
		default:
			files[path], err = setup.CIAccount(purpose, "hypershift")
		}
		if err != nil {
			return err
		}
	}
	return nil
}
