package tekton

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	v1 "github.com/tektoncd/pipeline/pkg/apis/pipeline/v1"

	"github.com/nightshift/nightshift/pkg/task"
)

var commitID = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// Origin says in a few words where a reference leads, and whether it is pinned: whether it always gives the same text.
// defaults are those of the Pipeline's params.
func Origin(name string, ref v1.ResolverRef, defaults Variables) (origin string, pinned bool) {
	params := Values(MapText(ref.Params, defaults.Apply))
	switch ref.Resolver {
	case "":
		return name + " in the run's namespace", false
	case "git":
		repository := cmp.Or(params["url"], params["org"]+"/"+params["repo"])
		origin = fmt.Sprintf("%s in %s at %s", params["pathInRepo"], repository, params["revision"])
		return task.SafeLine(origin), commitID.MatchString(params["revision"])
	case "bundles":
		return params["name"] + " in the bundle " + params["bundle"], strings.Contains(params["bundle"], "@sha256:")
	case "http":
		return task.SafeLine(params["url"]), params["digest"] != ""
	}
	return fmt.Sprintf("%s through the %s resolver", params["name"], ref.Resolver), false
}
