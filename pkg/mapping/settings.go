package mapping

// Settings are the admission's section nightshift.apply-mapping.
type Settings struct {
	Strict bool `json:"strict" default:"false" help:"Fail on every mapping entry that matches no component of the Snapshot, and not only on a near miss that has a destination-imagestream."`
}
