package pack

import (
	"encoding/binary"
	"math"
	"math/big"
	"reflect"
	"time"
	"unicode/utf8"

	"github.com/natron/natron/value"
)

type encoder struct {
	codec *Codec
	out   []byte
}

func (e *encoder) head(major byte, n uint64) {
	switch {
	case n < 24:
		e.out = append(e.out, major|byte(n))
	case n <= math.MaxUint8:
		e.out = append(e.out, major|24, byte(n))
	case n <= math.MaxUint16:
		e.out = binary.BigEndian.AppendUint16(append(e.out, major|25), uint16(n))
	case n <= math.MaxUint32:
		e.out = binary.BigEndian.AppendUint32(append(e.out, major|26), uint32(n))
	default:
		e.out = binary.BigEndian.AppendUint64(append(e.out, major|27), n)
	}
}

func (e *encoder) int(n int64) {
	if n < 0 {
		e.head(majorNegative, uint64(^n))
		return
	}
	e.head(majorUint, uint64(n))
}

func (e *encoder) bool(b bool) {
	if b {
		e.head(majorSimple, simpleTrue)
		return
	}
	e.head(majorSimple, simpleFalse)
}

func (e *encoder) float(f float64) {
	e.out = binary.BigEndian.AppendUint64(append(e.out, majorSimple|simpleFloat64), math.Float64bits(f))
}

func (e *encoder) bytes(b []byte) {
	e.head(majorBytes, uint64(len(b)))
	e.out = append(e.out, b...)
}

func (e *encoder) text(s string) {
	major := majorText
	if !utf8.ValidString(s) {
		major = majorBytes
	}
	e.head(major, uint64(len(s)))
	e.out = append(e.out, s...)
}

func (e *encoder) reflected(v reflect.Value) {
	switch v.Kind() {
	case reflect.Bool:
		e.bool(v.Bool())
	case reflect.Int, reflect.Int8, reflect.Int16, reflect.Int32, reflect.Int64:
		e.int(v.Int())
	case reflect.Uint, reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		e.head(majorUint, v.Uint())
	case reflect.Float64:
		e.float(v.Float())
	case reflect.String:
		e.text(v.String())
	case reflect.Pointer:
		if v.IsNil() {
			e.head(majorSimple, simpleNull)
			return
		}
		e.reflected(v.Elem())
	case reflect.Slice:
		e.slice(v)
	case reflect.Interface:
		e.value(*v.Addr().Interface().(*value.Value))
	case reflect.Struct:
		e.structure(v)
	default:
		panic("pack: no encoding for " + v.Type().String())
	}
}

func (e *encoder) slice(v reflect.Value) {
	if v.Type().Elem() == reflect.TypeFor[byte]() {
		e.bytes(v.Bytes())
		return
	}
	e.head(majorArray, uint64(v.Len()))
	for i := range v.Len() {
		e.reflected(v.Index(i))
	}
}

func (e *encoder) structure(v reflect.Value) {
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		e.int(p.UnixMicro())
	case *value.String:
		e.string(*p)
	case *value.List:
		e.value(*p)
	case *value.Map:
		e.value(*p)
	default:
		e.fields(v)
	}
}

func (e *encoder) fields(v reflect.Value) {
	l := e.codec.layoutOf(v.Type())
	// The count is known only afterwards, so leave it the room that it may need.
	if len(l.fields) >= 24 {
		e.out = append(e.out, majorMap|24, 0)
	} else {
		e.out = append(e.out, majorMap)
	}
	count := len(e.out) - 1
	for i := range l.fields {
		if f := v.Field(l.fields[i].index); !f.IsZero() {
			e.out[count]++
			e.out = append(e.out, l.fields[i].key...)
			e.reflected(f)
		}
	}
}

func (e *encoder) value(v value.Value) {
	switch v := v.(type) {
	case value.List:
		e.head(majorArray, uint64(v.Len()))
		for _, item := range v.All() {
			e.value(item)
		}
	case value.Map:
		e.head(majorMap, uint64(v.Len()))
		for k, item := range v.All() {
			e.scalar(k)
			e.value(item)
		}
	default:
		e.scalar(v)
	}
}

func (e *encoder) scalar(v value.Value) {
	switch v := v.(type) {
	case nil:
		e.head(majorSimple, simpleNull)
	case value.Bool:
		e.bool(bool(v))
	case value.Int:
		e.int(int64(v))
	case value.BigInt:
		e.big(v.Big())
	case value.Float:
		e.float(float64(v))
	case value.String:
		e.string(v)
	}
}

func (e *encoder) big(n *big.Int) {
	if n.Sign() < 0 {
		e.head(majorTag, tagNegativeBig)
		n.Not(n)
	} else {
		e.head(majorTag, tagBigInt)
	}
	e.bytes(n.Bytes())
}

func (e *encoder) string(s value.String) {
	stretches, marks := 0, value.Mark(0)
	for _, m := range s.Stretches() {
		stretches, marks = stretches+1, marks|m
	}
	switch {
	case marks == 0:
		e.text(s.Text())
	case marks == value.Outside && stretches == 1:
		e.head(majorTag, tagOutside)
		e.text(s.Text())
	default:
		e.head(majorTag, tagStretches)
		e.head(majorArray, 2*uint64(stretches))
		for text, m := range s.Stretches() {
			e.head(majorUint, uint64(m))
			if m&value.Secret != 0 && e.codec.Seal != nil {
				e.bytes(e.codec.Seal.Seal(nil, nil, []byte(text), nil))
			} else {
				e.text(text)
			}
		}
	}
}

// List returns the encoding of a slice of n items that were encoded one after another.
func List(n int, items []byte) []byte {
	e := encoder{out: make([]byte, 0, len(items)+9)}
	e.head(majorArray, uint64(n))
	return append(e.out, items...)
}
