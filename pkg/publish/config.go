package publish

import (
	"encoding/json"
	"slices"

	"github.com/nightshift/nightshift/pkg/imagestream"
)

// config is the part of a release controller's config that matters for tagging. As there, keys match in any case.
type config struct {
	EndOfLife bool
	Verify    map[string]struct{ Disabled, Optional bool }
}

func configOf(stream *imagestream.Stream) (c config) {
	_ = json.Unmarshal([]byte(stream.Config), &c) // A tag can wait in the stream until its config is corrected.
	return c
}

// blockingJobs returns the keys of the jobs that a verdict waits for.
func (c config) blockingJobs() (keys []string) {
	for key, job := range c.Verify {
		if !job.Disabled && !job.Optional {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}
