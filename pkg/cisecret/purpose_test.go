package cisecret

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/yaml"

	"github.com/nightshift/nightshift/pkg/sandbox/tasktest"
)

var samples = map[Purpose]string{
	Tagger:   "pipelines/nightly-release-tag/samples/rbac-ci.yaml",
	promoter: "tasks/promote-accepted/samples/rbac-ci.yaml",
	reader:   "pipelines/nightly-rollout/samples/rbac-ci.yaml",
	watcher:  "tasks/watch-stream/samples/rbac-ci.yaml",
	pruner:   "tasks/prune-nightlies/samples/rbac-ci.yaml",
	Hub:      "pipelines/nightly-rollout/samples/rbac-hub.yaml",
}

// grants spells rules out as "verb group/resource/name", sorted. It leaves out a name if all names are granted.
func grants(rules []rbacv1.PolicyRule) (all []string) {
	for _, rule := range rules {
		names := rule.ResourceNames
		if len(names) == 0 {
			names = []string{""}
		}
		for _, verb := range rule.Verbs {
			for _, group := range rule.APIGroups {
				for _, resource := range rule.Resources {
					for _, name := range names {
						all = append(all, verb+" "+group+"/"+resource+"/"+name)
					}
				}
			}
		}
	}
	slices.Sort(all)
	return slices.DeleteFunc(slices.Compact(slices.Clone(all)), func(grant string) bool {
		onAllNames, name := filepath.Split(grant)
		return name != "" && slices.Contains(all, onAllNames)
	})
}

func TestTheRightsAreThoseOfTheSamples(t *testing.T) {
	t.Parallel()
	var compared []string
	for _, purpose := range Purposes() {
		path := filepath.Join("../..", samples[purpose])
		compared = append(compared, path)
		var inSample, inTable []rbacv1.PolicyRule
		for document := range strings.SplitSeq(string(tasktest.ReadFile(t, path)), "\n---\n") {
			var role rbacv1.Role
			tasktest.NoError(t, yaml.Unmarshal([]byte(document), &role))
			inSample = append(inSample, role.Rules...)
		}
		for _, r := range accounts[purpose].needs {
			inTable = append(inTable, rbacv1.PolicyRule{
				Verbs: r.verbs, APIGroups: []string{r.group}, Resources: []string{r.resource},
				ResourceNames: strings.Fields(r.name),
			})
		}
		tasktest.Equal(t, grants(inTable), grants(inSample))
	}
	for _, pattern := range []string{"../../*/*/samples/rbac-ci.yaml", "../../*/*/samples/rbac-hub.yaml"} {
		for _, path := range tasktest.Must(filepath.Glob(pattern)) {
			if !slices.Contains(compared, path) {
				t.Errorf("%s is the sample of no purpose", path)
			}
		}
	}
}
