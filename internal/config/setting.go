package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/value"
)

// setting is what the tags of one field declare.
type setting struct {
	names    []string // the first is the usual one
	option   string   // "path", "port", "positive" or "unsigned"
	fallback string
	choices  []string
	help     string
	field    reflect.StructField
}

func settingsOf(typ reflect.Type) []setting {
	var settings []setting
	for _, f := range reflect.VisibleFields(typ) {
		if tag, ok := f.Tag.Lookup("setting"); ok {
			names, option, _ := strings.Cut(tag, ",")
			settings = append(settings, setting{
				strings.Split(names, "|"), option, f.Tag.Get("default"), strings.Fields(f.Tag.Get("choices")), f.Tag.Get("help"), f,
			})
		}
	}
	return settings
}

func (s setting) is(typ reflect.Type) bool { return s.field.Type == typ }

// isBlock reports whether the setting is a map of further settings.
func (s setting) isBlock() bool {
	return s.field.Type.Kind() == reflect.Struct && coerce.Describe(s.field.Type) == ""
}

// isEntries reports whether the setting is a list that adds up across files.
func (s setting) isEntries() bool { return s.is(reflect.TypeFor[[]Located]()) }

// given returns the setting's value in a block, and the name that it has there.
// Null counts as not given.
func (s setting) given(block value.Map) (name string, v value.Value) {
	for _, name := range s.names {
		if v := block.Get(name); v != nil {
			return name, v
		}
	}
	return "", nil
}

func (s setting) defaultValue() value.Value {
	if !strings.HasPrefix(s.fallback, "{") {
		return value.Str(s.fallback)
	}
	v, err := saltyaml.Load(value.Str(s.fallback))
	if err != nil {
		panic(fmt.Sprintf("config: the default of %s: %v", s.names[0], err))
	}
	return v
}

// decode stores v in target. Relative paths start from dir.
func (s setting) decode(target reflect.Value, v value.Value, dir string) (err error) {
	if roots, ok := reflect.TypeAssert[*Roots](target.Addr()); ok {
		*roots, err = decodeRoots(v, dir)
		return err
	}
	if err := coerce.Into(target, v); err != nil {
		return err
	}
	if len(s.choices) > 0 {
		target.SetString(strings.ToLower(target.String()))
	}
	switch {
	case len(s.choices) > 0 && !slices.Contains(s.choices, target.String()):
		return fmt.Errorf("got %s, want one of %s", value.JSON(v), strings.Join(s.choices, ", "))
	case s.option == "port" && (target.Int() < 0 || target.Int() > 65535):
		return fmt.Errorf("got %d, want a port from 0 to 65535", target.Int())
	case s.option == "positive" && target.Int() <= 0:
		return fmt.Errorf("got %s, want more than 0", value.JSON(v))
	case s.option == "unsigned" && target.Int() < 0:
		return fmt.Errorf("got %s, want 0 or more", value.JSON(v))
	case s.option == "path" && target.String() == "":
		return errors.New("the path is empty")
	case s.option == "path":
		target.SetString(absolute(dir, target.String()))
	}
	return nil
}

func decodeRoots(v value.Value, dir string) (Roots, error) {
	envs, ok := v.(value.Map)
	if !ok {
		return nil, fmt.Errorf("got %s, want directories by environment, such as {base: [/srv/salt]}", value.TypeName(v))
	}
	var roots Roots
	for key, listed := range envs.All() {
		name, err := coerce.Text(key)
		if err != nil {
			return nil, fmt.Errorf("the name of an environment: %w", err)
		}
		dirs, err := decodeDirs(listed, dir)
		if err != nil {
			return nil, fmt.Errorf("environment %s: %w", name, err)
		}
		roots = append(roots, tree.Env{Name: name.Text(), Dirs: dirs})
	}
	return roots, nil
}

func decodeDirs(v value.Value, dir string) ([]string, error) {
	patterns, err := coerce.Strings(v)
	if err != nil {
		return nil, err
	}
	var dirs []string
	for _, pattern := range patterns {
		matches, err := expand(dir, pattern)
		if err != nil {
			return nil, err
		}
		dirs = append(dirs, matches...)
	}
	return dirs, nil
}

// encode returns a decoded setting as opts shows it.
func encode(field reflect.Value) value.Value {
	switch v := field.Interface().(type) {
	case bool:
		return value.Bool(v)
	case int:
		return value.Int(v)
	case string:
		if v == "" {
			return nil
		}
		return value.Str(v)
	case []string:
		if len(v) == 1 {
			return value.Str(v[0])
		}
		return value.Strings(v...)
	case time.Duration:
		if v%time.Second == 0 {
			return value.Int(v / time.Second)
		}
		return value.Float(v.Seconds())
	case value.Map:
		return v
	case Roots:
		var envs value.MapBuilder
		for _, env := range v {
			envs.Set(env.Name, value.Strings(env.Dirs...))
		}
		return envs.Map()
	case []Located:
		entries := make([]value.Value, len(v))
		for i, entry := range v {
			entries[i] = entry.Value
		}
		return value.NewList(entries...)
	}
	return encodeBlock(field)
}

func encodeBlock(block reflect.Value) value.Map {
	var b value.MapBuilder
	for _, s := range settingsOf(block.Type()) {
		b.Set(s.names[0], encode(block.FieldByIndex(s.field.Index)))
	}
	return b.Map()
}
