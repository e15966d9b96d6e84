package cpo

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/internal/words"
	"github.com/nightshift/nightshift/pkg/registry"
)

// Policy says what the check demands.
type Policy struct {
	FailOn              string        `json:"failOn" default:"error" enum:"error,warning,never" help:"The mildest severity that fails the task: error, warning or never. never also covers an outage."`
	Required            bool          `json:"required" default:"false" help:"Fail if no component has an overrides file."`
	Path                string        `json:"path" default:"hypershift-operator/controlplaneoperator-overrides/assets/overrides.yaml" help:"Where the file is in each component's repository."`
	Architectures       []string      `json:"architectures" default:"amd64,arm64" help:"The architectures that each image must have, for Linux."`
	TrustedRepositories []string      `json:"trustedRepositories" help:"Images must be under one of these, by whole path segments. Without any, all are trusted."`
	PublicKeys          []string      `json:"publicKeys" help:"Each image must have a cosign signature by one of these keys, given as PEM. The flag takes files."`
	Rules               []RuleSetting `json:"rules" help:"A list of {rule, severity, image}. The severity is error, warning, info or off; the image, or its repository, is optional. The flag takes RULE=SEVERITY[=IMAGE]."`
}

// The values of FailOn.
const (
	failOnError   = "error"
	failOnWarning = "warning"
	failNever     = "never"
)

func (p Policy) withDefaults() Policy {
	p.FailOn = cmp.Or(p.FailOn, failOnError)
	p.Path = cmp.Or(p.Path, DefaultPath)
	if p.Architectures == nil {
		p.Architectures = []string{"amd64", "arm64"}
	}
	return p
}

// check refuses a misspelt value, which would make the policy milder than was meant.
func (p Policy) check() error {
	if !slices.Contains([]string{failOnError, failOnWarning, failNever}, p.FailOn) {
		return fmt.Errorf("failOn is %q, and must be error, warning or never", p.FailOn)
	}
	for _, setting := range p.Rules {
		if err := setting.check(); err != nil {
			return err
		}
	}
	return nil
}

// RuleSetting changes the severity of a rule, for one image or repository if Image is set.
type RuleSetting struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Image    string   `json:"image,omitempty"`
}

// UnmarshalText reads RULE=SEVERITY[=IMAGE].
func (r *RuleSetting) UnmarshalText(text []byte) error {
	rule, rest, _ := strings.Cut(string(text), "=")
	severity, image, _ := strings.Cut(rest, "=")
	*r = RuleSetting{Rule: rule, Severity: Severity(severity), Image: image}
	return r.check()
}

// UnmarshalJSON refuses unknown keys.
func (r *RuleSetting) UnmarshalJSON(text []byte) error {
	var fields map[string]json.RawMessage
	if err := document.Decode(text, &fields); err != nil {
		return err
	}
	// YAML reads off without quotes as false.
	if string(fields["severity"]) == "false" {
		fields["severity"] = json.RawMessage(`"off"`)
	}
	targets := map[string]*string{"rule": &r.Rule, "severity": (*string)(&r.Severity), "image": &r.Image}
	for key, value := range fields {
		if targets[key] == nil {
			return fmt.Errorf("unknown key %q; the valid keys are rule, severity and image", key)
		}
		if err := document.Decode(value, targets[key]); err != nil {
			return fmt.Errorf("%s: %w", key, err)
		}
	}
	return r.check()
}

func (r *RuleSetting) check() error {
	if usualSeverity[r.Rule] == "" {
		nearest, _ := words.Nearest(r.Rule, slices.Sorted(maps.Keys(usualSeverity)))
		return fmt.Errorf("there is no rule %q; the nearest is %q", r.Rule, nearest)
	}
	if !slices.Contains([]Severity{Error, Warning, Info, Off}, r.Severity) {
		return fmt.Errorf("the severity of %s is %q, and must be error, warning, info or off", r.Rule, r.Severity)
	}
	return nil
}

// severity returns a finding's severity under the policy.
func (p Policy) severity(f Finding) Severity {
	return cmp.Or(p.severitySetFor(f), f.Severity, usualSeverity[f.Rule])
}

// severitySetFor returns "" if no setting is about the finding. A setting for its image wins over one for all images,
// and a later setting wins over an earlier one.
func (p Policy) severitySetFor(f Finding) Severity {
	var forImage, forAll Severity
	for _, setting := range p.Rules {
		if setting.Rule != f.Rule {
			continue
		}
		switch setting.Image {
		case "":
			forAll = setting.Severity
		case f.Image, registry.Split(f.Image).Repository:
			forImage = setting.Severity
		}
	}
	return cmp.Or(forImage, forAll)
}

func (p Policy) trusts(image string) bool {
	if len(p.TrustedRepositories) == 0 {
		return true
	}
	for _, trusted := range p.TrustedRepositories {
		if strings.HasPrefix(registry.Split(image).Repository+"/", strings.TrimSuffix(trusted, "/")+"/") {
			return true
		}
	}
	return false
}
