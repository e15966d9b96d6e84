// Package required lets a job refuse to start without the fields that it needs.
package required

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Fields says of each required field whether it is set.
type Fields map[string]bool

// Check returns an error that names the job's type and every field that is not set.
func (f Fields) Check(job string) error {
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(f)), func(name string) bool { return f[name] })
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%s lacks required fields: %s", job, strings.Join(missing, ", "))
}
