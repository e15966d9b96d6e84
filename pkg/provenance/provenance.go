// Package provenance decides whether an image is what Konflux built from an allowed ref of an allowed repository.
//
// It reads the signature and the SLSA attestations that Tekton Chains attaches to the image, and asks git whether the
// commit is on that ref. It fails closed: what it could not see never counts as a pass.
package provenance

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/sirupsen/logrus"

	"github.com/nightshift/nightshift/pkg/gitsource"
	"github.com/nightshift/nightshift/pkg/internal/cosign"
	"github.com/nightshift/nightshift/pkg/internal/jobspec"
	"github.com/nightshift/nightshift/pkg/internal/reason"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/kube"
	"github.com/nightshift/nightshift/pkg/registry"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

const taskName = "verify-provenance"

// ErrNoSettings is for an admission that has no section for verify-provenance.
var ErrNoSettings = reason.BadSettings.Errorf(taskName,
	"the admission's data has no section nightshift.verify-provenance, so no build is allowed: "+
		"add it, or use the Pipeline nightly-release-tag")

// Settings are the admission's section nightshift.verify-provenance.
type Settings struct {
	FailOn     string   `json:"failOn" default:"error" enum:"error,never" help:"never only reports, also through an outage."`
	PublicKeys []string `json:"publicKeys" sep:"none" placeholder:"PEM" help:"The keys that sign builds. By default, the policy's publicKey."`
	Builds     []Build  `json:"builds" sep:"none" placeholder:"JSON" help:"For each mapped component: its name (component), its image repository (image), its git repository (repository) and the allowed refs (refs)."`
}

// Gate checks the components of one release.
type Gate struct {
	Settings Settings
	// Policy gives the key if the settings have none. It is the spec of an EnterpriseContractPolicy as JSON, or the
	// namespace/name of one.
	Policy string
	// Konflux is called only if a policy or a key must be read from the cluster.
	Konflux  func() (*kube.Client, error)
	Registry *registry.Client
	Git      gitsource.Client
	Log      logrus.FieldLogger
}

// Report says what became of each component. One that is in neither list could not be checked.
type Report struct {
	Passed   []string
	Refusals []Refusal
	// complete is set if every component was checked.
	complete bool
}

// Pass reports whether every component was checked and has passed.
func (r Report) Pass() bool { return r.complete && len(r.Refusals) == 0 }

// Refusal is a rule that a component breaks. docs/provenance.md lists the rules.
type Refusal struct {
	Component, Rule string
	wanted, found   string
}

func (r Refusal) Error() string {
	return fmt.Sprintf("component %s breaks the rule %s: wanted %s, found %s", r.Component, r.Rule, r.wanted, r.found)
}

// Reason is what is recorded on the Release beside the text.
func (r Refusal) Reason() reason.Reason {
	return reason.Reason{Code: reason.Provenance, Subject: r.Component}
}

// Run checks every component. Unless the settings say to report only, there is an error if the report is not a pass.
// It matches network.ErrUnavailable if a retry may pass.
func (g Gate) Run(ctx context.Context, components []snapshot.Component) (Report, error) {
	if err := (jobspec.Required{"Registry": g.Registry != nil}).Check("provenance.Gate"); err != nil {
		return Report{}, err
	}
	builds, err := buildsByComponent(g.Settings.Builds)
	if err == nil {
		_, err = cosign.ParseKeys(g.Settings.PublicKeys)
	}
	if err != nil {
		return Report{}, reason.BadSettings.Errorf(taskName,
			"in nightshift.verify-provenance of the admission's data, %w", err)
	}
	g.Log = jobspec.Logger(g.Log)
	report, err := g.check(ctx, builds, components)
	if err != nil && g.Settings.FailOn == "never" {
		g.Log.Warnf("failOn is never, so the release goes on although: %v", err)
		return report, nil
	}
	return report, err
}

func (g Gate) check(ctx context.Context, builds map[string]Build, components []snapshot.Component) (Report, error) {
	var report Report
	if len(components) == 0 {
		return report, reason.NoComponents.Errorf("",
			"the mapped snapshot has no component, so there is nothing to verify")
	}
	keys, err := g.keys(ctx)
	if err != nil {
		return report, reason.NoSigningKey.About("", err)
	}
	v := verifier{keys: keys, builds: builds, registry: g.Registry, git: g.Git, outages: outages{}}
	var unchecked error
	for _, component := range components {
		err := v.verify(ctx, component)
		refusal, refused := errors.AsType[Refusal](err)
		switch {
		case refused:
			refusal.Component = component.Name
			report.Refusals = append(report.Refusals, refusal)
			g.Log.Infof("Refused: %v", refusal)
		case err != nil:
			err = fmt.Errorf("component %s could not be verified: %w", component.Name, err)
			unchecked = cmp.Or(unchecked, reason.BadImage.Default(component.Name, err))
			g.Log.Infof("Not checked: %v", err)
		default:
			report.Passed = append(report.Passed, component.Name)
			g.Log.Infof("Verified %s: %s was built from commit %s",
				component.Name, component.ContainerImage, component.Source.Git.Revision)
		}
	}
	report.complete = unchecked == nil
	switch len(report.Refusals) {
	case 0:
		return report, unchecked
	case 1:
		return report, report.Refusals[0]
	}
	others := words.Count(len(report.Refusals)-1, "more refusal")
	return report, fmt.Errorf("%w; the log has %s", report.Refusals[0], others)
}
