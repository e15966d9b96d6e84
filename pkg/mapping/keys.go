package mapping

import (
	"strings"

	"github.com/nightshift/nightshift/pkg/internal/document"
	"github.com/nightshift/nightshift/pkg/snapshot"
)

var (
	nightlyKeys = []string{"destination-imagestream", "release-version"}
	separators  = strings.NewReplacer("-", "", "_", "")
)

// checkNightlyKeys looks at the keys that tag-image will read. A misspelt one would be ignored, like any unknown key.
func (m Mapper) checkNightlyKeys(c document.Object) error {
	for _, known := range nightlyKeys {
		// Decoding refuses a value that is not text, and says how to mend it.
		if err := document.Convert(document.Object{known: c[known]}, new(snapshot.Component)); err != nil {
			return err
		}
		for key := range c {
			if key != known && strings.EqualFold(separators.Replace(key), separators.Replace(known)) {
				m.Log.Warnf("component %s has the key %s, which nothing reads: did you mean %s?", c["name"], key, known)
			}
		}
	}
	return nil
}
