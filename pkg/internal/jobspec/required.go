package jobspec

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Required says of each required field whether it is set.
type Required map[string]bool

// Check returns an error that names the job's type and every field that is not set.
func (r Required) Check(job string) error {
	missing := slices.DeleteFunc(slices.Sorted(maps.Keys(r)), func(name string) bool { return r[name] })
	if len(missing) == 0 {
		return nil
	}
	return fmt.Errorf("%s lacks required fields: %s", job, strings.Join(missing, ", "))
}
