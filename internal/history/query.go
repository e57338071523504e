package history

import (
	"bytes"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/orchestrate"
)

var (
	oneCharacter = lazy.Regexp(`(?s)\[.*\]|\?`)
	literalPart  = lazy.Regexp(`[^/*]+`)
)

// selector picks the entries of a table.
type selector interface {
	// mayHold must be true of the digest of any block with an entry that it wants.
	mayHold(digest []byte) bool
	wants(entry []byte) bool
}

// below selects the entries that began before a commit.
type below uint64

func (b below) mayHold(digest []byte) bool { return b.wants(digest) }
func (b below) wants(entry []byte) bool    { return headerOf(entry).seq < uint64(b) }

// query selects entries by their stamps.
type query struct {
	since, until int64
	// A label holds all of needles.
	needles [][]byte
	tag     *tagQuery // nil selects all
}

func newQuery(status orchestrate.Status, rule, tag string, since, until time.Time) *query {
	q := &query{since: math.MinInt64, until: math.MaxInt64}
	if !since.IsZero() {
		q.since = since.UnixMicro()
	}
	if !until.IsZero() {
		q.until = until.UnixMicro()
	}
	if status != "" {
		q.needles = append(q.needles, []byte(string(status)+fieldEnd))
	}
	if rule != "" {
		q.needles = append(q.needles, []byte(ruleEnd+printable(rule)+ruleEnd))
	}
	if tag != "" {
		q.tag = newTagQuery(tag)
		q.needles = append(q.needles, q.tag.literals...)
	}
	return q
}

func (q *query) hasNeedles(text []byte) bool {
	return !slices.ContainsFunc(q.needles, func(needle []byte) bool { return !bytes.Contains(text, needle) })
}

func (q *query) wants(entry []byte) bool {
	if at := headerOf(entry).micros; at < q.since || at >= q.until {
		return false
	}
	label, _ := split(entry)
	if !q.hasNeedles(label) {
		return false
	}
	return q.tag == nil || matchesTag(q.tag.exact, label)
}

func (q *query) mayHold(digest []byte) bool {
	labels, ids, _ := bytes.Cut(digest[headerSize:], []byte(labelsEnd))
	if headerOf(digest).micros >= q.until || !q.hasNeedles(labels) {
		return false
	}
	if q.tag == nil {
		return q.anyLabel(labels, func([]byte) bool { return true })
	}
	t := q.tag
	if q.anyLabel(labels, func(label []byte) bool { return matchesTag(t.wide, label) }) {
		return true
	}
	return len(t.numbers) > 0 && q.anyLabel(labels, func(label []byte) bool { return matchesTag(t.numberless, label) }) &&
		slices.ContainsFunc(t.numbers, func(number []byte) bool { return bytes.Contains(ids, number) })
}

func (q *query) anyLabel(labels []byte, holds func(label []byte) bool) bool {
	for line := range bytes.Lines(labels) {
		if label := line[:len(line)-1]; q.hasNeedles(label) && holds(label) {
			return true
		}
	}
	return false
}

func tagOf(label []byte) string { return string(label[bytes.LastIndex(label, []byte(fieldEnd))+1:]) }

// matchesTag is false for an entry without a tag, such as a run that no event caused.
func matchesTag(pattern glob.Pattern, label []byte) bool {
	tag := tagOf(label)
	return tag != "" && pattern.Match(tag)
}

// tagQuery is a glob, and what tells it from the tags of a digest, which lack
// their ids. In a match, either stars cover those ids, and wide matches the
// digest's tag; or one of the glob's numbers is part of an id, and numberless does.
type tagQuery struct {
	exact glob.Pattern
	// wide has a star for each ? and [set], and numberless for each number too.
	wide, numberless glob.Pattern
	// numbers have a slash on each side on which an id would have to end.
	numbers [][]byte
	// Every match holds literals outside its ids. The last comes first, as tags differ most at their ends.
	literals [][]byte
}

func newTagQuery(pattern string) *tagQuery {
	wide := oneCharacter().ReplaceAllString(pattern, "*")
	t := &tagQuery{exact: glob.Compile(pattern), wide: glob.Compile(wide)}
	numberless, bounded := []byte(wide), "/"+wide+"/"
	for _, at := range literalPart().FindAllStringIndex(wide, -1) {
		if allDigits(wide[at[0]:at[1]]) {
			t.numbers = append(t.numbers, []byte(strings.Trim(bounded[at[0]:at[1]+2], "*")))
			copy(numberless[at[0]:], strings.Repeat("*", at[1]-at[0]))
		}
	}
	t.numberless = glob.Compile(string(numberless))
	t.literals = bytes.FieldsFunc(numberless, func(r rune) bool { return r == '*' })
	slices.Reverse(t.literals)
	return t
}
