package gitsource

// Contains reports whether commit is tip or one of its ancestors. It is false if tip was not fetched.
func (h *History) Contains(tip, commit string) bool { return h.reachable(tip)[h.commits[commit]] }

func (h *History) reachable(tip string) map[*commit]bool {
	seen := map[*commit]bool{}
	for stack := []*commit{h.commits[tip]}; len(stack) > 0; {
		c := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; c != nil && !seen[c] {
			seen[c], stack = true, append(stack, c.parents...)
		}
	}
	return seen
}
