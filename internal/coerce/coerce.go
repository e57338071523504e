// Package coerce turns the loosely typed values that people write in YAML and on
// the command line into Go types, with an error that says what was wanted.
package coerce

import (
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/value"
)

// Text returns a scalar as Python prints it. Null, lists and maps are not text.
func Text(v value.Value) (value.String, error) {
	switch v := v.(type) {
	case value.String:
		return v, nil
	case value.Bool:
		if v {
			return value.Str("True"), nil
		}
		return value.Str("False"), nil
	case value.Int, value.BigInt, value.Float:
		return value.Str(fmt.Sprint(v)), nil
	}
	return value.String{}, mismatch(v, "a string")
}

// Texts returns a list of scalars, or a single one, as strings.
func Texts(v value.Value) ([]value.String, error) {
	list, ok := v.(value.List)
	if !ok {
		list = value.NewList(v)
	}
	texts := make([]value.String, list.Len())
	for i, item := range list.All() {
		var err error
		if texts[i], err = Text(item); err != nil {
			return nil, mismatch(item, "a string or a list of strings")
		}
	}
	return texts, nil
}

// Strings is [Texts] without the marks.
func Strings(v value.Value) ([]string, error) {
	texts, err := Texts(v)
	plain := make([]string, len(texts))
	for i, text := range texts {
		plain[i] = text.Text()
	}
	return plain, err
}

// Bool takes a boolean, 0, 1, or one of YAML's words for them in quotes.
func Bool(v value.Value) (bool, error) {
	if text, err := Text(v); err == nil {
		switch strings.ToLower(text.Text()) {
		case "true", "yes", "on", "1":
			return true, nil
		case "false", "no", "off", "0":
			return false, nil
		}
	}
	return false, mismatch(v, "True or False")
}

// Float takes a number, or one in quotes.
func Float(v value.Value) (float64, error) {
	if text, err := Text(v); err == nil {
		if f, err := strconv.ParseFloat(strings.TrimSpace(text.Text()), 64); err == nil && !math.IsNaN(f) {
			return f, nil
		}
	}
	return 0, mismatch(v, "a number")
}

// Int takes a whole number, or one in quotes.
func Int(v value.Value) (int, error) {
	if text, err := Text(v); err == nil {
		if n, err := strconv.Atoi(strings.TrimSuffix(strings.TrimSpace(text.Text()), ".0")); err == nil {
			return n, nil
		}
	}
	return 0, mismatch(v, "a whole number")
}

// Duration takes a number of seconds, or text such as "90s", "1h30m" or "7d".
func Duration(v value.Value) (time.Duration, error) {
	const want = "seconds, or a duration such as 90s, 5m or 2d"
	text, err := Text(v)
	if err != nil {
		return 0, mismatch(v, want)
	}
	spelt := strings.TrimSpace(text.Text())
	if d, err := time.ParseDuration(spelt); err == nil && d >= 0 {
		return d, nil
	}
	unit := time.Second
	if days, ok := strings.CutSuffix(spelt, "d"); ok {
		spelt, unit = days, 24*time.Hour
	}
	if n, err := strconv.ParseFloat(spelt, 64); err == nil && n >= 0 && n*float64(unit) < math.MaxInt64 {
		return time.Duration(n * float64(unit)), nil
	}
	return 0, mismatch(v, want)
}

// As returns v as the type T.
func As[T value.Value](v value.Value) (T, error) {
	typed, ok := v.(T)
	if !ok {
		return typed, mismatch(v, value.TypeName(typed))
	}
	return typed, nil
}

func mismatch(v value.Value, want string) error {
	if _, isList := v.(value.List); !isList && v != nil {
		if shown := value.JSON(v); len(shown) <= 40 {
			return fmt.Errorf("got %s, want %s", shown, want)
		}
	}
	return fmt.Errorf("got %s, want %s", value.TypeName(v), want)
}

// Into stores v in target, whose type must be one that [Describe] knows.
func Into(target reflect.Value, v value.Value) (err error) {
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	switch p := target.Addr().Interface().(type) {
	case *bool:
		*p, err = Bool(v)
	case *int:
		*p, err = Int(v)
	case *float64:
		*p, err = Float(v)
	case *time.Duration:
		*p, err = Duration(v)
	case *string:
		var text value.String
		text, err = Text(v)
		*p = text.Text()
	case *[]string:
		*p, err = Strings(v)
	case *value.String:
		*p, err = Text(v)
	case *[]value.String:
		*p, err = Texts(v)
	case *value.List:
		*p, err = As[value.List](v)
	case *value.Map:
		*p, err = As[value.Map](v)
	case *value.Value:
		*p = v
	default:
		err = fmt.Errorf("a value cannot be stored in %s", target.Type())
	}
	return err
}

// Describe names a type for a reference page, or returns "" if [Into] cannot fill it.
func Describe(typ reflect.Type) string {
	if typ.Kind() == reflect.Pointer {
		typ = typ.Elem()
	}
	switch reflect.New(typ).Interface().(type) {
	case *bool:
		return "boolean"
	case *int:
		return "integer"
	case *float64:
		return "number"
	case *time.Duration:
		return "duration"
	case *string, *value.String:
		return "string"
	case *[]string, *[]value.String:
		return "strings"
	case *value.List:
		return "list"
	case *value.Map:
		return "map"
	case *value.Value:
		return "any"
	}
	return ""
}

// HoldsNull reports whether null is a value of its own for the type.
func HoldsNull(typ reflect.Type) bool {
	return typ == reflect.TypeFor[value.Value]() || typ == reflect.TypeFor[*value.Value]()
}
