package fleet

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// maxExpanded is how large a plan may be once its aliases are written out.
const maxExpanded = 4 << 20

// checkYAML refuses what YAML would silently take for something else, and aliases that would fill the memory.
func checkYAML(document []byte) error {
	var root yaml.Node
	if err := yaml.Unmarshal(document, &root); err != nil {
		return err
	}
	size := 0
	var check func(node *yaml.Node, depth int) error
	check = func(node *yaml.Node, depth int) error {
		const deepest, perNode = 20, 16
		if size += len(node.Value) + perNode; size > maxExpanded || depth > deepest {
			return errors.New("with its aliases written out it is over 4 MiB, or nested over 20 deep")
		}
		if node.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(node.Tag, "!!") {
			return fmt.Errorf("line %d: YAML takes %s for a tag, and drops it: put the whole value in quotes",
				node.Line, node.Tag)
		}
		children := node.Content
		if node.Alias != nil {
			children = []*yaml.Node{node.Alias}
		}
		for _, child := range children {
			if err := check(child, depth+1); err != nil {
				return err
			}
		}
		return nil
	}
	return check(&root, 0)
}
