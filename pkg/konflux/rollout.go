package konflux

import (
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"
)

// Rollout is an admission's settings for rollout-operator, with the parts that matter outside a rollout.
type Rollout struct {
	// Settings is the whole section, for fleet.Settings.
	Settings json.RawMessage
	// Imagestream is "" unless the section names one.
	Imagestream string
	// Soak is the sum of the waves' soaks. One that cannot be read counts as none.
	Soak time.Duration
	// Timeout is what the admission allows the whole pipeline, or zero if it does not say.
	Timeout time.Duration
}

// Rollout returns nil if the admission has no settings for rollout-operator.
func (a *Admission) Rollout() *Rollout {
	section := gjson.GetBytes(a.Spec.Data, "nightshift.rollout-operator")
	if !section.Exists() {
		return nil
	}
	rollout := &Rollout{Settings: json.RawMessage(section.Raw), Imagestream: section.Get("imagestream").Str}
	rollout.Timeout, _ = time.ParseDuration(gjson.GetBytes(a.Spec.Pipeline.Timeouts, "pipeline").Str)
	for _, wave := range section.Get("waves").Array() {
		soak, _ := time.ParseDuration(wave.Get("soak").Str)
		rollout.Soak += soak
	}
	return rollout
}
