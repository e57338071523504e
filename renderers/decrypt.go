package renderers

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/value"
)

// decryption is one pass over a document's strings. As in Salt, keys stay as they are.
type decryption struct {
	decrypt func(context.Context, value.String, bool) (value.String, error)
	gpg     bool
	// path leads to the value in hand, and after a failure to the one that failed.
	path []value.Value
}

func (r *render) decrypt(ctx context.Context, doc *Document, s Scope) error {
	d := decryption{decrypt: s.Decrypt, gpg: r.file.gpg}
	if d.decrypt == nil {
		if !d.gpg {
			return nil
		}
		d.decrypt = withoutKeys
	}
	plain, err := d.walk(ctx, doc.Value)
	if err != nil {
		path, line := doc.Origin(d.path...)
		return r.errorAt(path, line, fmt.Errorf("%s does not decrypt: %w", d.place(), err))
	}
	doc.Value = plain
	return nil
}

// withoutKeys lets gpg be part of the default pipeline, for files that have no use for it.
func withoutKeys(_ context.Context, text value.String, _ bool) (value.String, error) {
	for stretch, marks := range text.Stretches() {
		if marks == 0 && strings.Contains(stretch, "-----BEGIN PGP MESSAGE-----") {
			return text, errors.New("only pillar files are decrypted; move the value to one")
		}
	}
	return text, nil
}

func (d *decryption) place() string {
	if len(d.path) == 0 {
		return "the text"
	}
	steps := make([]string, len(d.path))
	for i, step := range d.path {
		steps[i] = fmt.Sprint(step)
	}
	return "the value of " + strings.Join(steps, ":")
}

func (d *decryption) walk(ctx context.Context, v value.Value) (value.Value, error) {
	switch v := v.(type) {
	case value.String:
		return d.decrypt(ctx, v, d.gpg)
	case value.List:
		items := v.Items()
		for i, item := range items {
			plain, err := d.below(ctx, value.Int(i), item)
			if err != nil {
				return nil, err
			}
			items[i] = plain
		}
		return value.NewList(items...), nil
	case value.Map:
		var b value.MapBuilder
		b.Grow(v.Len())
		for key, item := range v.All() {
			plain, err := d.below(ctx, key, item)
			if err != nil {
				return nil, err
			}
			b.Put(key, plain)
		}
		return b.Map(), nil
	}
	return v, nil
}

func (d *decryption) below(ctx context.Context, step, v value.Value) (value.Value, error) {
	d.path = append(d.path, step)
	plain, err := d.walk(ctx, v)
	if err == nil {
		d.path = d.path[:len(d.path)-1]
	}
	return plain, err
}
