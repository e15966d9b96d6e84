package cpo

import (
	"slices"

	"go.yaml.in/yaml/v3"
)

// expandedSize returns the number of values in node once its aliases are expanded, or maxValues+1 if there are more.
// known holds the sizes of the anchors seen so far.
func expandedSize(node *yaml.Node, known map[*yaml.Node]int) int {
	node = followAlias(node)
	if size, ok := known[node]; ok {
		return size
	}
	if node.Anchor != "" {
		known[node] = maxValues + 1 // what an alias inside its own anchor will find
	}
	size := 1
	for _, child := range node.Content {
		size = min(size+expandedSize(child, known), maxValues+1)
	}
	if node.Anchor != "" {
		known[node] = size
	}
	return size
}

// A pair is a key of a mapping, and its value.
type pair struct {
	key, value *yaml.Node
	// merged is set if the pair came in through a <<.
	merged bool
}

// pairs lists a mapping's keys and values, with aliases and merges expanded in place. merged says that node is the
// value of a <<, which may also be a list of mappings.
func pairs(node *yaml.Node, merged bool) (found []pair) {
	node = followAlias(node)
	if node.Kind == yaml.SequenceNode && merged {
		// The first mapping of the list wins, so it is applied last.
		for _, item := range slices.Backward(node.Content) {
			found = append(found, pairs(item, true)...)
		}
		return found
	}
	if node.Kind != yaml.MappingNode {
		return nil
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], node.Content[i+1]
		if key.ShortTag() == "!!merge" {
			found = append(found, pairs(value, true)...)
		} else {
			found = append(found, pair{followAlias(key), followAlias(value), merged})
		}
	}
	return found
}

func followAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
