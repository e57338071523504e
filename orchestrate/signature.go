package orchestrate

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// signature binds Python-style arguments to the fields of a struct.
type signature struct {
	typ         reflect.Type
	fields      []field
	byName      map[string]int
	positional  []int
	rest, named int // the "*" and "**" fields, or -1
}

type field struct {
	Param
	index []int
}

// ownPackages is where natron's own functions are declared.
const ownPackages = "github.com/natron/natron/internal/"

// declare reads a struct of arguments. natron's own are read on first use, since a
// command needs few of the hundreds and a test checks them all. Anyone else's is
// read now, so that a mistake in it panics in Define.
func declare(typ reflect.Type) func() *signature {
	read := sync.OnceValue(func() *signature { return signatureOf(typ) })
	if !strings.HasPrefix(typ.PkgPath(), ownPackages) {
		read()
	}
	return read
}

func signatureOf(typ reflect.Type) *signature {
	s := &signature{typ: typ, byName: map[string]int{}, rest: -1, named: -1}
	for _, f := range reflect.VisibleFields(typ) {
		if f.Anonymous {
			continue
		}
		tag, ok := f.Tag.Lookup("arg")
		typeName := coerce.Describe(f.Type)
		if !ok || !f.IsExported() || typeName == "" {
			panic(fmt.Sprintf("orchestrate: %s.%s must be exported, with an arg tag and a type that Define lists", typ, f.Name))
		}
		spelt, required := strings.CutSuffix(tag, ",required")
		names := strings.Split(spelt, "|")
		s.add(field{Param{names[0], names[1:], typeName, f.Tag.Get("default"), required, f.Tag.Get("help")}, f.Index})
	}
	for _, f := range s.fields {
		if err := f.setDefault(reflect.New(typ).Elem()); err != nil {
			panic(fmt.Sprintf("orchestrate: the default of %s in %s: %v", f.Name, typ, err))
		}
	}
	return s
}

// untyped returns the signature of a struct with one value for each parameter.
func untyped(params []Param) *signature {
	s := &signature{byName: map[string]int{}, rest: -1, named: -1}
	fields := make([]reflect.StructField, len(params))
	for i, p := range params {
		fields[i] = reflect.StructField{Name: fmt.Sprint("F", i), Type: reflect.TypeFor[value.Value]()}
		s.add(field{p, []int{i}})
	}
	s.typ = reflect.StructOf(fields)
	return s
}

func (s *signature) add(f field) {
	i := len(s.fields)
	s.fields = append(s.fields, f)
	switch f.Name {
	case "*":
		s.rest = i
	case "**":
		s.named = i
	default:
		s.byName[f.Name] = i
		for _, alias := range f.Aliases {
			s.byName[alias] = i
		}
		if s.rest < 0 {
			s.positional = append(s.positional, i)
		}
	}
}

func (f field) setDefault(args reflect.Value) error {
	if f.Default == "" {
		return nil
	}
	return coerce.Into(args.FieldByIndex(f.index), value.Str(f.Default))
}

// bind returns the struct of arguments. Null stands for an argument's default,
// as None does in Salt's functions, except where the field can hold it.
func (s *signature) bind(args value.List, kwargs value.Map, unsupported []string) (reflect.Value, error) {
	given, err := s.assign(args, kwargs, unsupported)
	if err != nil {
		return reflect.Value{}, err
	}
	bound := reflect.New(s.typ).Elem()
	for i, f := range s.fields {
		target := bound.FieldByIndex(f.index)
		switch arg := given[i]; {
		case arg.value != nil || arg.set && coerce.HoldsNull(target.Type()):
			err = coerce.Into(target, arg.value)
		case f.Required && arg.set:
			err = fmt.Errorf("got null, want %s", f.Type)
		case f.Required:
			return bound, fmt.Errorf("argument %q is missing", f.Name)
		default:
			err = f.setDefault(bound)
		}
		if err != nil {
			return bound, fmt.Errorf("argument %q: %w", f.Name, err)
		}
	}
	return bound, nil
}

type argument struct {
	value value.Value
	set   bool
}

func (s *signature) assign(args value.List, kwargs value.Map, unsupported []string) ([]argument, error) {
	given := make([]argument, len(s.fields))
	for i := range min(args.Len(), len(s.positional)) {
		given[s.positional[i]] = argument{args.At(i), true}
	}
	if args.Len() > len(s.positional) {
		if s.rest < 0 {
			return nil, fmt.Errorf("got %d positional arguments, and takes at most %d", args.Len(), len(s.positional))
		}
		given[s.rest] = argument{value.NewList(args.Items()[len(s.positional):]...), true}
	}
	var named value.MapBuilder
	for k, v := range kwargs.All() {
		key, isText := k.(value.String)
		i, known := s.byName[key.Text()]
		switch {
		case !isText:
			return nil, fmt.Errorf("the name of argument %s is %s, not a string", value.JSON(k), value.TypeName(k))
		case known && given[i].set:
			return nil, fmt.Errorf("argument %q is given twice", s.fields[i].Name)
		case known:
			given[i] = argument{v, true}
		case slices.Contains(unsupported, key.Text()):
			return nil, fmt.Errorf("natron does not support Salt's argument %q", key)
		case s.named >= 0:
			named.Put(k, v)
		default:
			return nil, fmt.Errorf("unknown argument %q%s", key, s.hint(key))
		}
	}
	if s.named >= 0 {
		given[s.named] = argument{named.Map(), true}
	}
	return given, nil
}

// hint ends the error for an unknown argument. One that is no slip was likely meant as pillar.
func (s *signature) hint(key value.String) string {
	hint := suggest.Hint(key.Text(), slices.Collect(maps.Keys(s.byName)))
	if _, takesPillar := s.byName["pillar"]; takesPillar && hint == "" {
		return fmt.Sprintf("; your own data goes in pillar, as in pillar='{%s: ...}'", key)
	}
	return hint
}
