// Package suggest finds the name that someone probably meant.
package suggest

import (
	"cmp"
	"fmt"
	"strings"
)

// Nearest returns the name closest to word, or "" if none is close enough to be
// a slip of the fingers. Of equally close names it returns the first in sort order.
func Nearest(word string, names []string) string {
	best, least := "", min(1+len(word)/4, 3)+1
	for _, name := range names {
		if max(len(name)-len(word), len(word)-len(name)) > least {
			continue
		}
		d := distance(strings.ToLower(word), strings.ToLower(name))
		if d < least || d == least && best != "" && name < best {
			best, least = name, d
		}
	}
	return best
}

// Hint returns `; closest is "name"` to end an error message with, or "".
func Hint(word string, names []string) string {
	if name := Nearest(word, names); name != "" {
		return fmt.Sprintf("; closest is %q", name)
	}
	return ""
}

// Keys is [Hint] for the key of a map. If none is close, it lists them all.
func Keys(word string, keys []string) string {
	return cmp.Or(Hint(word, keys), "; the keys are "+strings.Join(keys, ", "))
}

// distance counts the insertions, deletions, changes and swaps of neighbours
// that turn a into b.
func distance(a, b string) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range len(b) {
			change := old[j]
			if a[i] != b[j] {
				change++
			}
			row[j+1] = min(change, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
