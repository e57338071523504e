// Package pack is natron's binary encoding, for the log and for the wire.
//
// The bytes are CBOR (RFC 8949), so any CBOR tool can show them. A struct is a
// map from its fields' `pack` tags, without the fields that are zero; a reader
// skips names that it does not know. The CBOR libraries keep neither the order
// of a map nor a key with which to seal part of a string, and both are needed.
package pack

import (
	"crypto/cipher"
	"fmt"
	"reflect"
	"sync"
	"time"

	"github.com/natron/natron/value"
)

// CBOR's major types, simple values and tags, and natron's two tags.
const (
	majorUint byte = iota << 5
	majorNegative
	majorBytes
	majorText
	majorArray
	majorMap
	majorTag
	majorSimple

	simpleFalse   = 20
	simpleTrue    = 21
	simpleNull    = 22
	simpleFloat64 = 27

	tagBigInt      = 2
	tagNegativeBig = 3
	tagOutside     = 6 // a string that is outside text from end to end
	tagStretches   = 7 // an array of mark, text, mark, text...
)

// Codec encodes and decodes. It is safe for concurrent use, and its zero value
// leaves secrets unsealed, as suits an encrypted connection.
type Codec struct {
	// Seal, if set, encrypts each secret stretch. It must make its own nonces.
	Seal cipher.AEAD
	// MaxDepth, if set, bounds nesting. Set it to read what others wrote.
	MaxDepth int
	// MaxItems, if set, bounds the items of all lists and maps together. One takes a
	// byte to send, and dozens to hold.
	MaxItems int

	layouts sync.Map // reflect.Type -> *layout
}

// Marshal returns the encoding of what v points to. It panics on a type that
// has no encoding, which is a mistake in the program and not in the data.
func (c *Codec) Marshal(v any) []byte { return c.Append(nil, v) }

// Append is [Codec.Marshal] into a buffer.
func (c *Codec) Append(out []byte, v any) []byte {
	e := encoder{c, out}
	e.reflected(reflect.ValueOf(v).Elem())
	return e.out
}

// Unmarshal fills what v points to from data, which it does not keep.
func (c *Codec) Unmarshal(data []byte, v any) error {
	d := decoder{codec: c, data: data}
	d.reflected(reflect.ValueOf(v).Elem())
	if d.at < len(data) {
		d.fail("%d bytes follow the end", len(data)-d.at)
	}
	return d.err
}

// layout is how a struct is stored.
type layout struct {
	fields []field
}

type field struct {
	name  string
	key   []byte // the name, encoded
	index int
}

func (c *Codec) layoutOf(t reflect.Type) *layout {
	if known, ok := c.layouts.Load(t); ok {
		return known.(*layout)
	}
	l := &layout{}
	for i := range t.NumField() {
		switch name := t.Field(i).Tag.Get("pack"); name {
		case "-":
		case "":
			// Skipping it quietly would lose data at the first restart.
			panic(fmt.Sprintf("pack: %s.%s has no pack tag", t, t.Field(i).Name))
		default:
			var key encoder
			key.text(name)
			l.fields = append(l.fields, field{name, key.out, i})
		}
	}
	c.layouts.Store(t, l)
	return l
}

func isTime(t reflect.Type) bool { return t == reflect.TypeFor[time.Time]() }

func isValue(t reflect.Type) bool {
	switch t {
	case reflect.TypeFor[value.Map](), reflect.TypeFor[value.String](), reflect.TypeFor[value.List](), reflect.TypeFor[value.Value]():
		return true
	}
	return false
}
