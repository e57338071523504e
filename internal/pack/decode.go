package pack

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"time"

	"github.com/natron/natron/value"
)

// ErrWrongKey is wrapped by the error for a secret that the codec's key does not open.
var ErrWrongKey = errors.New("a secret was sealed with another key")

// decoder keeps its first error and reads zeros from then on, so that callers
// need check only in loops.
type decoder struct {
	codec *Codec
	data  []byte
	at    int
	depth int
	items int
	err   error
}

func (d *decoder) fail(format string, args ...any) {
	if d.err == nil {
		d.err = fmt.Errorf("byte %d: "+format, append([]any{d.at}, args...)...)
	}
	d.at = len(d.data)
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.data)-d.at) {
		d.fail("the data is cut short")
		return nil
	}
	d.at += int(n)
	return d.data[d.at-int(n) : d.at]
}

// head reads an item's first bytes. For a float, n holds its bits and major is
// that whole first byte.
func (d *decoder) head() (major byte, n uint64) {
	first := d.take(1)
	if len(first) == 0 {
		return majorSimple, simpleNull
	}
	major, info := first[0]&0xe0, first[0]&0x1f
	switch {
	case info < 24:
		return major, uint64(info)
	case info > 27 || major == majorSimple && info != simpleFloat64:
		d.fail("item %#x is not part of the format", first[0])
		return majorSimple, simpleNull
	case major == majorSimple:
		major = first[0]
	}
	for _, b := range d.take(1 << (info - 24)) {
		n = n<<8 | uint64(b)
	}
	return major, n
}

// count reads the head of an array or a map. Every item takes a byte, which
// bounds what a false count can make us allocate.
func (d *decoder) count(want byte) int {
	major, n := d.head()
	if major != want || n > uint64(len(d.data)-d.at) {
		d.fail("a list or map is malformed")
		return 0
	}
	if d.items += int(n); d.codec.MaxItems > 0 && d.items > d.codec.MaxItems {
		d.fail("the lists and maps have more than %d items in all", d.codec.MaxItems)
		return 0
	}
	return int(n)
}

func (d *decoder) bytes() []byte {
	major, n := d.head()
	if major != majorText && major != majorBytes {
		d.fail("a string is missing")
		return nil
	}
	return d.take(n)
}

func (d *decoder) enter() {
	if d.depth++; d.codec.MaxDepth > 0 && d.depth > d.codec.MaxDepth {
		d.fail("data nests more than %d deep", d.codec.MaxDepth)
	}
}

func (d *decoder) leave() { d.depth-- }

func expect[T value.Value](d *decoder) T {
	v := d.value()
	typed, ok := v.(T)
	if !ok {
		d.fail("got %s, want %s", value.TypeName(v), value.TypeName(typed))
	}
	return typed
}

func (d *decoder) reflected(v reflect.Value) {
	switch t := v.Type(); {
	case isValue(t):
		if got := d.value(); got != nil && reflect.TypeOf(got).AssignableTo(t) {
			v.Set(reflect.ValueOf(got))
		} else if got != nil {
			d.fail("got %s, want %s", value.TypeName(got), t)
		}
	case isTime(t):
		v.Set(reflect.ValueOf(time.UnixMicro(int64(expect[value.Int](d))).UTC()))
	case v.CanInt():
		v.SetInt(int64(expect[value.Int](d)))
	case v.CanUint():
		major, n := d.head()
		if major != majorUint || v.OverflowUint(n) {
			d.fail("the number does not fit %s", t)
			return
		}
		v.SetUint(n)
	case v.CanFloat():
		v.SetFloat(float64(expect[value.Float](d)))
	case t.Kind() == reflect.Bool:
		v.SetBool(bool(expect[value.Bool](d)))
	case t.Kind() == reflect.String:
		v.SetString(string(d.bytes()))
	case t.Kind() == reflect.Pointer:
		d.pointer(v)
	case t.Kind() == reflect.Slice:
		d.slice(v)
	case t.Kind() == reflect.Struct:
		d.fields(v)
	default:
		panic("pack: no encoding for " + t.String())
	}
}

func (d *decoder) pointer(v reflect.Value) {
	if d.at < len(d.data) && d.data[d.at] == majorSimple|simpleNull {
		d.at++
		return
	}
	v.Set(reflect.New(v.Type().Elem()))
	d.reflected(v.Elem())
}

func (d *decoder) slice(v reflect.Value) {
	if v.Type().Elem() == reflect.TypeFor[byte]() {
		v.SetBytes(bytes.Clone(d.bytes()))
		return
	}
	n := d.count(majorArray)
	v.Grow(min(n, 64))
	for i := 0; i < n && d.err == nil; i++ {
		v.Grow(1)
		v.SetLen(i + 1)
		d.reflected(v.Index(i))
	}
}

func (d *decoder) fields(v reflect.Value) {
	d.enter()
	defer d.leave()
	l := d.codec.layoutOf(v.Type())
	for n := d.count(majorMap); n > 0 && d.err == nil; n-- {
		name, known := d.bytes(), false
		for i := range l.fields {
			if known = l.fields[i].name == string(name); known {
				d.reflected(v.Field(l.fields[i].index))
				break
			}
		}
		if !known {
			d.value()
		}
	}
}

func (d *decoder) value() value.Value {
	start := d.at
	switch major, n := d.head(); {
	case major == majorUint && n <= math.MaxInt64:
		return value.Int(n)
	case major == majorUint:
		return value.Integer(new(big.Int).SetUint64(n))
	case major == majorNegative && n <= math.MaxInt64:
		return value.Int(^int64(n))
	case major == majorText, major == majorBytes:
		return value.Str(string(d.take(n)))
	case major == majorArray:
		d.at = start
		return d.list()
	case major == majorMap:
		d.at = start
		return d.table()
	case major == majorTag:
		return d.tagged(n)
	case major == majorSimple|simpleFloat64:
		return value.Float(math.Float64frombits(n))
	case major == majorSimple && (n == simpleTrue || n == simpleFalse):
		return value.Bool(n == simpleTrue)
	case major != majorSimple || n != simpleNull:
		d.fail("an item is not part of the format")
	}
	return nil
}

func (d *decoder) list() value.Value {
	d.enter()
	defer d.leave()
	var items []value.Value
	for n := d.count(majorArray); n > 0 && d.err == nil; n-- {
		items = append(items, d.value())
	}
	return value.NewList(items...)
}

func (d *decoder) table() value.Value {
	d.enter()
	defer d.leave()
	var b value.MapBuilder
	n := d.count(majorMap)
	b.Grow(min(n, 64))
	for ; n > 0 && d.err == nil; n-- {
		switch k := d.value(); k.(type) {
		case value.List, value.Map:
			d.fail("a key is %s", value.TypeName(k))
		default:
			b.Put(k, d.value())
		}
	}
	return b.Map()
}

func (d *decoder) tagged(tag uint64) value.Value {
	switch tag {
	case tagBigInt:
		return value.Integer(new(big.Int).SetBytes(d.bytes()))
	case tagNegativeBig:
		n := new(big.Int).SetBytes(d.bytes())
		return value.Integer(n.Not(n))
	case tagOutside:
		return value.MarkedStr(string(d.bytes()), value.Outside)
	case tagStretches:
		return d.stretches()
	}
	d.fail("tag %d is not part of the format", tag)
	return nil
}

func (d *decoder) stretches() value.Value {
	var b value.StringBuilder
	for n := d.count(majorArray) / 2; n > 0 && d.err == nil; n-- {
		major, mark := d.head()
		if major != majorUint || mark > math.MaxUint8 {
			d.fail("a mark is malformed")
		}
		text := d.bytes()
		if value.Mark(mark)&value.Secret != 0 && d.codec.Seal != nil {
			var err error
			if text, err = d.codec.Seal.Open(nil, nil, text, nil); err != nil {
				d.fail("%w", ErrWrongKey)
			}
		}
		b.AddText(string(text), value.Mark(mark))
	}
	return b.Build()
}
