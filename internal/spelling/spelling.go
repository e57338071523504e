// Package spelling names the marks that record how a template filter spelt a
// stretch of outside text, so that the YAML parser or the shell guard that reads
// it later can undo that spelling instead of applying its own on top.
//
// These bits are stored and sent to minions: never renumber them. Undoing a
// spelling wrongly can garble text, but cannot turn it into syntax.
package spelling

import "github.com/natron/natron/value"

const (
	// ShellQuoted is a whole shell word, quotes included, as `| quote` makes it.
	ShellQuoted value.Mark = 4 << iota
	// Backslashed is the inside of a quoted string with backslash escapes, as
	// JSON, YAML's double quotes and Python's repr spell it.
	Backslashed
	// Doubled is the inside of a YAML single-quoted string, where ' is written twice.
	Doubled
	// Indent is the white space that `| indent` put at the start of a line.
	Indent
	// URLEncoded is text with percent escapes, as `| urlencode` makes it.
	URLEncoded

	// All is every spelling.
	All = ShellQuoted | Backslashed | Doubled | Indent | URLEncoded
)
