// Package words helps to write messages that people can act on.
package words

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"
)

// Nearest returns the candidate that is the fewest edits from word, ignoring case, and whether it is near enough to
// be what was meant.
func Nearest(word string, candidates []string) (nearest string, likely bool) {
	const longest = 253 // no name is longer, and the distance costs the product of the lengths
	typed := strings.ToLower(word[:min(len(word), longest)])
	best := -1
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate[:min(len(candidate), longest)])
		if distance := levenshtein.ComputeDistance(typed, lower); best < 0 || distance < best {
			best, nearest = distance, candidate
			likely = distance <= max(len(typed), len(lower))/3 || strings.HasPrefix(lower, typed+"-") ||
				strings.HasPrefix(typed, lower+"-")
		}
	}
	return nearest, likely
}

// List joins items with commas. Past the first twenty it only counts.
func List(items []string) string {
	const most = 20
	if len(items) <= most {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
}

// Count returns "1 thing" or "n things".
func Count(n int, thing string) string {
	if n == 1 {
		return "1 " + thing
	}
	return fmt.Sprintf("%d %ss", n, thing)
}

// OneLine turns line breaks and other control characters into spaces.
func OneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, text)
}
