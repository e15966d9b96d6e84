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

// RuleSetting changes the severity of a rule, for one image or repository if Image is set.
type RuleSetting struct {
	Rule     string   `json:"rule"`
	Severity Severity `json:"severity"`
	Image    string   `json:"image,omitempty"`
}

// UnmarshalText reads RULE=SEVERITY[=IMAGE].
func (r *RuleSetting) UnmarshalText(text []byte) error {
	parts := append(strings.SplitN(string(text), "=", 3), "", "")
	*r = RuleSetting{parts[0], Severity(parts[1]), parts[2]}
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

// severity lets the setting for an image win over that for all, and among equals the last.
func (p Policy) severity(f Finding) Severity {
	general, specific := cmp.Or(f.Severity, usualSeverity[f.Rule]), Severity("")
	for _, setting := range p.Rules {
		switch {
		case setting.Rule != f.Rule:
		case setting.Image == "":
			general = setting.Severity
		case setting.Image == f.Image || setting.Image == repositoryOf(f.Image):
			specific = setting.Severity
		}
	}
	return cmp.Or(specific, general)
}

func (p Policy) trusts(image string) bool {
	return len(p.TrustedRepositories) == 0 || slices.ContainsFunc(p.TrustedRepositories, func(prefix string) bool {
		return strings.HasPrefix(repositoryOf(image)+"/", strings.TrimSuffix(prefix, "/")+"/")
	})
}

// repositoryOf returns an image as it is written, less its tag and digest.
func repositoryOf(image string) string {
	repository, _, _ := strings.Cut(image, "@")
	if i := strings.LastIndex(repository, ":"); i > strings.LastIndex(repository, "/") {
		return repository[:i]
	}
	return repository
}
