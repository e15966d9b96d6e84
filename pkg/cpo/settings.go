package cpo

// Settings are the admission's section nightshift.cpo-override-check.
type Settings struct {
	Enabled bool `json:"enabled" default:"true" help:"false skips the check, for an operator that has no overrides. It cannot go with required."`
	Policy
}

// Check refuses a value that the check could not follow.
func (s Settings) Check() error { return s.withDefaults().check() }
