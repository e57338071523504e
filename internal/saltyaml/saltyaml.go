// Package saltyaml reads and writes YAML as Salt does, and keeps outside text
// from becoming structure.
//
// Each outside or secret stretch is cut out of the text, leaving a hole. What
// remains, the skeleton, is parsed by yaml.v3 and typed by Salt's scalar rules.
// Then the holes are filled, so their text can only land inside a scalar. A
// skeleton does not depend on what was cut out of it, and can be cached.
package saltyaml

import (
	"errors"
	"fmt"

	"github.com/natron/natron/value"
)

const (
	// MaxBytes limits the text of a document, not counting what is outside or secret.
	MaxBytes = 8 << 20
	// MaxValues limits the keys, scalars and collections of a document, with
	// each alias counted as what it repeats.
	MaxValues = 500_000
	// MaxExpanded limits the bytes in a document's scalars, counted likewise.
	MaxExpanded = 128 << 20

	// held is the marks of text that must stay data.
	held = value.Outside | value.Secret
)

// Error says where and why text cannot be read. It never shows a secret.
type Error struct {
	Line   int // from 1
	Offset int // of the first byte on that line that is not blank
	Cause  string
}

func (e *Error) Error() string { return fmt.Sprintf("line %d: %s", e.Line, e.Cause) }

// fault is an error at a line of the skeleton. [cut.locate] makes an [Error] of it.
type fault struct {
	line  int
	cause string
}

func (f *fault) Error() string { return f.cause }

func faultf(line int, format string, args ...any) error {
	return &fault{line, fmt.Sprintf(format, args...)}
}

// Skeleton is a parsed document that still has its holes. It never changes.
type Skeleton struct{ root *node }

// Cache remembers the skeletons of one format by their text.
type Cache interface {
	Get(text string) (*Skeleton, bool)
	// Put offers a skeleton that takes about size bytes, its text included.
	Put(text string, s *Skeleton, size int)
}

// Parse reads one YAML document in which each outside or secret stretch is one
// scalar, or part of one. An empty document is null. The error is an [*Error].
func Parse(text value.String) (*Document, error) { return ParseYAML(text, nil) }

// ParseYAML is [Parse] with a cache, which may be nil.
func ParseYAML(text value.String, cache Cache) (*Document, error) {
	// Numbers are not marked, yet differ from one event to the next. Cutting
	// them out as well lets those events share a skeleton.
	if cache != nil && text.Len() <= maxDigitsCut {
		if doc, err := cutText(text, yamlBreaks, true).read(cache, compileYAML); err == nil {
			return doc, nil
		}
	}
	return cutText(text, yamlBreaks, false).read(cache, compileYAML)
}

// ParseJSON reads one JSON value in which each outside or secret stretch is
// inside a string, or is one scalar. The cache may be nil. The error is an [*Error].
func ParseJSON(text value.String, cache Cache) (*Document, error) {
	return cutText(text, "\n", false).read(cache, compileJSON)
}

// Load parses YAML on request: outside text is structure here. Every string in
// the result is outside or secret if any of the text was.
func Load(text value.String) (value.Value, error) { return load(text, "YAML", ParseYAML) }

// LoadJSON is [Load] for JSON.
func LoadJSON(text value.String) (value.Value, error) { return load(text, "JSON", ParseJSON) }

func load(text value.String, format string, parse func(value.String, Cache) (*Document, error)) (value.Value, error) {
	marks := text.Marks() & held
	doc, err := parse(value.Str(text.Text()), nil)
	if e, ok := errors.AsType[*Error](err); ok && marks&value.Secret != 0 {
		e.Cause = "the text, which holds a secret, cannot be read as " + format
	}
	switch {
	case err != nil:
		return nil, err
	case marks == 0:
		return doc.Value, nil
	}
	return value.Marked(doc.Value, marks), nil
}

// read finds or compiles the skeleton, and fills it.
func (c cut) read(cache Cache, compile func(string) (*node, error)) (*Document, error) {
	skeleton, err := c.compiled(cache, compile)
	if err != nil {
		return nil, c.locate(err)
	}
	f := filler{holes: c.holes}
	v, err := f.fill(skeleton.root)
	if err != nil {
		return nil, c.locate(err)
	}
	return &Document{Value: v, cut: c, root: skeleton.root}, nil
}

func (c cut) compiled(cache Cache, compile func(string) (*node, error)) (*Skeleton, error) {
	if cache != nil {
		if skeleton, ok := cache.Get(c.skeleton); ok {
			return skeleton, nil
		}
	}
	if err := c.checkSize(); err != nil {
		return nil, err
	}
	root, err := compile(c.skeleton)
	if err != nil {
		return nil, err
	}
	skeleton := &Skeleton{root}
	if cache != nil {
		const perNode, perHole = 256, 64
		cache.Put(c.skeleton, skeleton, 2*len(c.skeleton)+perNode*root.values+perHole*len(c.holes))
	}
	return skeleton, nil
}
