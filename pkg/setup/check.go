package setup

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/nightshift/nightshift/pkg/imagestream"
	"github.com/nightshift/nightshift/pkg/internal/account"
	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

// check returns the first value that cannot work.
func (c *Config) check() error {
	for _, check := range []func() error{
		c.checkNames, c.checkComponents, c.checkPipeline, c.checkParts, c.checkRollout, c.checkSettings, c.checkPatches,
	} {
		if err := check(); err != nil {
			return err
		}
	}
	return nil
}

// checkName takes an empty name, which stands for a default.
func (c *Config) checkName(key, name string, rule func(string) []string) error {
	if complaints := rule(name); name != "" && len(complaints) > 0 {
		return c.problem(key, "%q cannot be a name here: %s", name, complaints[0])
	}
	return nil
}

// isObjectName also demands that the name fits in a label, where Konflux puts most of them.
func isObjectName(name string) []string {
	return append(validation.IsDNS1123Subdomain(name), validation.IsValidLabelValue(name)...)
}

func (c *Config) checkNames() error {
	switch {
	case c.Namespace == "":
		return c.problem("namespace", "it is missing: name the tenant's")
	case (c.Application == "") == (c.ComponentGroup == ""):
		return c.problem("application", "give either application or componentGroup")
	}
	n := c.Named()
	errs := []error{
		c.checkName("namespace", c.Namespace, validation.IsDNS1123Label),
		c.checkName("target", c.Target, validation.IsDNS1123Label),
		c.checkName("application", c.Application, isObjectName),
		c.checkName("componentGroup", c.ComponentGroup, isObjectName),
		c.checkName("names.plan", n.Plan, isObjectName),
		c.checkName("names.admission", n.Admission, isObjectName),
		c.checkName("names.policy", n.Policy, validation.IsDNS1123Subdomain),
		c.checkName("names.serviceAccount", n.ServiceAccount, validation.IsDNS1123Subdomain),
	}
	if c.promotes() {
		errs = append(errs, c.checkName("names.promotionPlan", n.PromotionPlan, isObjectName),
			c.checkName("names.rolloutAdmission", n.RolloutAdmission, isObjectName))
		if n.PromotionPlan == n.Plan || c.PromotionAdmission() == c.Admission() {
			errs = append(errs, c.problem("names", "the promotion's plan and admission must not be the nightly's"))
		}
	}
	for i, name := range c.LinkedSecrets {
		errs = append(errs, c.checkName(fmt.Sprint("linkedSecrets.", i), name, validation.IsDNS1123Subdomain))
	}
	for i, kept := range c.Keep {
		if kept != keepPolicy && kept != keepAccount {
			errs = append(errs, c.problem(fmt.Sprint("keep.", i), "it must be %s or %s", keepPolicy, keepAccount))
		}
	}
	if len(c.LinkedSecrets) > 0 && slices.Contains(c.Keep, keepAccount) {
		errs = append(errs, c.problem("linkedSecrets", "the service account is in keep, so link them where that is made"))
	}
	return cmp.Or(errs...)
}

func (c *Config) checkComponents() error {
	if len(c.Components) == 0 {
		return c.problem("components", "list at least one")
	}
	holders := map[string]string{}
	for i, component := range c.Components {
		at := fmt.Sprint("components.", i)
		_, badStream := imagestream.ParseRef(component.Stream)
		switch {
		case component.Name == "":
			return c.problem(at, "it has no name")
		case c.Component(component.Name) != &c.Components[i]:
			return c.problem(at+".name", "%s is there twice", component.Name)
		case badStream != nil:
			return c.problem(at+".stream", "%w", badStream)
		case holders[component.Stream] != "":
			return c.problem(at+".stream", "it is %s's too, and the release controller would test only one of them: "+
				"give each its own", holders[component.Stream])
		}
		holders[component.Stream] = component.Name
		err := cmp.Or(c.checkName(at+".name", component.Name, isObjectName), c.checkMapping(at+".mapping", component.Mapping))
		if err != nil {
			return err
		}
		if err := component.build().Check(); err != nil && c.Pipeline.isVerified() {
			return c.problem(at, "for its builds to be verified, the component %w", err)
		}
	}
	return nil
}

func (c *Config) checkMapping(key string, mapping Value) error {
	var entry snapshot.Component
	if mapping == nil {
		return nil
	}
	if err := document.Decode(mapping, &entry); err != nil {
		return c.problem(key, "%w", err)
	}
	if entry.Name != "" || entry.Destination != "" {
		return c.problem(key, "the component's name and stream give name and destination-imagestream: take those out")
	}
	return nil
}

// notABranch matches a git tag or a short commit id. A manual run takes those, but release-service does not.
var notABranch = regexp.MustCompile(`^(refs/tags/|v\d+\.\d+\.\d+|[0-9a-f]{7,39}$)`)

func isWebAddress(text string) bool {
	address, err := url.Parse(text)
	return err == nil && address.Host != "" && address.User == nil &&
		slices.Contains([]string{"http", "https"}, address.Scheme)
}

func (c *Config) checkPipeline() error {
	p := c.Pipeline
	_, badCatalog := registry.ParseReference(c.Catalog)
	_, badStorage := registry.ParseReference(p.OCIStorage + ":tag")
	switch {
	case c.Catalog != "" && (badCatalog != nil || registry.Split(c.Catalog).Digest == ""):
		return c.problem("catalog", "it must be a reference by digest, as make publish prints it")
	case !slices.Contains([]int{0, 1, 5}, p.Pods):
		return c.problem("pipeline.pods", "it must be 1 or 5")
	case p.OCIStorage != "" && badStorage != nil:
		return c.problem("pipeline.ociStorage", "it must be a registry and a path, with no tag")
	case p.Git == nil:
	case !isWebAddress(p.Git.URL):
		return c.problem("pipeline.git.url", "it must be an http or https URL with no login in it")
	case p.Git.Revision == "" || notABranch.MatchString(p.Git.Revision):
		return c.problem("pipeline.git.revision", "it must be a branch or a whole commit id, or every Release fails")
	}
	return cmp.Or(c.checkName("pipeline.secret", p.Secret, validation.IsDNS1123Subdomain), c.checkSharing())
}

// checkSharing keeps the pipeline from the Secret and the account of another part, and so from its rights.
func (c *Config) checkSharing() error {
	for _, need := range c.Credentials()[1:] {
		if need.Secret == c.secretOf(account.Tagger) {
			return c.problem("pipeline.secret", "it is the %s's: choose another name", need.Purpose)
		}
		if need.Account.Name == c.Named().ServiceAccount {
			return c.problem("names.serviceAccount", "it is the %s's: choose another name", need.Purpose)
		}
	}
	return nil
}

func (c *Config) checkParts() error {
	watch, promote := c.Watch.Options, c.Promote.Options
	hasComma := func(pattern string) bool { return strings.Contains(pattern, ",") }
	age, noAge := time.ParseDuration(string(c.Prune.Options.OlderThan))
	switch {
	case noAge == nil && age == 0:
		return c.problem("prune.olderThan", "it must be above zero")
	case !slices.Contains([]string{"", "slack", "json"}, watch.Format):
		return c.problem("watch.format", "it must be slack or json")
	case slices.ContainsFunc(watch.IgnorePaths, hasComma):
		return c.problem("watch.ignorePaths", "a pattern cannot have a comma: make each an item of the list")
	case watch.URL != "" && !isWebAddress(watch.URL):
		return c.problem("watch.url", "it must be an http or https URL")
	case promote.Controller != "" && !isWebAddress(promote.Controller):
		return c.problem("promote.controller", "it must be an http or https URL")
	case !slices.Contains([]string{"", "true", "false"}, promote.DryRun):
		return c.problem("promote.dryRun", "it must be true or false")
	case c.Promote.On && c.Rollout == nil && promote.Admission == "":
		return c.problem("promote", "it needs an admission to release to: write promote: {admission: NAME}")
	case c.Rollout != nil && promote.Admission+promote.Target != "":
		return c.problem("promote.admission", "promotion releases to the rollout's admission: leave this out")
	case c.TokenSecrets && c.People.subjects() == nil:
		return c.problem("tokenSecrets", "someone must be able to read them: name groups or users in people")
	}
	return cmp.Or(
		c.checkName("promote.admission", promote.Admission, isObjectName),
		c.checkName("promote.target", promote.Target, validation.IsDNS1123Label),
		c.checkSchedule("prune", c.Prune.Options.Timing),
		c.checkSchedule("watch", watch.Timing),
		c.checkSchedule("promote", promote.Timing))
}

func (c *Config) checkSchedule(part string, timing Timing) error {
	// Kubernetes refuses a time zone there, and the parser panics on one with nothing after it.
	if strings.Contains(timing.Schedule, "TZ") {
		return c.problem(part+".schedule", "it cannot name a time zone")
	}
	if _, err := cron.ParseStandard(timing.Schedule); timing.Schedule != "" && err != nil {
		return c.problem(part+".schedule", "%w", err)
	}
	return nil
}

// ownFields are those that other keys set, and that check and the other commands rely on.
var ownFields = []string{
	"apiVersion", "kind", "metadata.name", "metadata.namespace", "spec.application", "spec.componentGroup", "spec.target",
	"spec.origin", "spec.policy", "spec.pipeline.serviceAccountName", "spec.pipeline.pipelineRef.resolver",
	"spec.pipeline.pipelineRef.params", "spec.pipeline.pipelineRef.ociStorage", "spec.data.mapping.components",
	"spec.data.nightshift",
}

func (c *Config) checkPatches() error {
	p := c.Patches
	for _, patch := range []struct {
		key  string
		text Value
	}{
		{"plan", p.Plan}, {"admission", p.Admission},
		{"promotionPlan", p.PromotionPlan}, {"rolloutAdmission", p.RolloutAdmission},
	} {
		if err := c.checkPatch("patches."+patch.key, gjson.ParseBytes(patch.text)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Config) checkPatch(at string, patch gjson.Result) error {
	for key := range patch.ForEach {
		if key.Str != "metadata" && key.Str != "spec" {
			return c.problem(at, "it may have only the keys metadata and spec")
		}
	}
	for _, field := range ownFields {
		steps := strings.Split(field, ".")
		for i := range steps { // Anything but an object replaces all that is under it.
			here := strings.Join(steps[:i+1], ".")
			if found := patch.Get(here); found.Exists() && (here == field || !found.IsObject()) {
				return c.problem(at+"."+here, "another key of this file sets that")
			}
		}
	}
	for _, field := range []string{"metadata.labels", "metadata.annotations"} {
		for key, value := range patch.Get(field).ForEach {
			if value.Type != gjson.String && value.Type != gjson.Null {
				return c.problem(at+"."+field, "the value of %s must be text: put it in quotes", key.Str)
			}
		}
	}
	return nil
}
