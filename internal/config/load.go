package config

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// loader fills one [Master] or [Minion], and gathers every fault on the way.
type loader struct {
	dir    string
	target reflect.Value
	common *Common

	files  []Located // in the order read
	seen   map[string]bool
	merged value.Map
	faults []error
}

// load first checks each file by itself, so that a fault has a line, and then
// decodes what the files say together.
func load(dir, role string, target any, common *Common) *loader {
	return loadFile(dir, role, role, target, common)
}

// loadFile is load for a main file that is not named after the role.
func loadFile(dir, name, role string, target any, common *Common) *loader {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	common.Dir, common.role = dir, role
	l := &loader{dir: dir, target: reflect.ValueOf(target).Elem(), common: common, seen: map[string]bool{}}
	l.merged = l.readAll(name)
	for _, file := range l.files {
		l.checkBlock(l.target.Type(), file, l.merged, "")
	}
	l.fill(l.target, l.merged)
	return l
}

// checkBlock checks what one file says of a block; merged is what all files say of it.
func (l *loader) checkBlock(typ reflect.Type, block Located, merged value.Map, prefix string) {
	settings := settingsOf(typ)
	given, _ := block.Value.(value.Map)
	for key, v := range given.All() {
		at := block.at(key, v)
		text, err := coerce.Text(key)
		if err != nil {
			l.faults = append(l.faults, at.Faultf("the name of a setting: %w", err))
			continue
		}
		name := text.Text()
		i := slices.IndexFunc(settings, func(s setting) bool { return slices.Contains(s.names, name) })
		if i < 0 && (prefix == bridgePrefix || prefix == clusterPrefix || strings.HasPrefix(prefix, sitesPrefix)) {
			l.refuseKey(at, prefix, name, settings)
		} else if i < 0 {
			l.checkForeign(at, prefix, name, settings)
		} else if counts, all := settings[i].given(merged); counts != "" && counts != name {
			l.ignore(at, prefix+name)
		} else if err := l.check(settings[i], at, all, prefix+name); err != nil {
			l.faults = append(l.faults, at.Faultf("%s: %w", prefix+name, err))
		}
	}
}

func (l *loader) check(s setting, at Located, merged value.Value, name string) (err error) {
	switch {
	case at.Value == nil:
	case s.isEntries():
		_, err = coerce.As[value.List](at.Value)
	case s.isBlock():
		_, err = coerce.As[value.Map](at.Value)
		all, _ := merged.(value.Map)
		l.checkBlock(s.field.Type, at, all, name+".")
	default:
		err = s.decode(reflect.New(s.field.Type).Elem(), at.Value, l.dir)
	}
	return err
}

func (l *loader) ignore(at Located, name string) {
	l.common.Ignored = append(l.common.Ignored, Ignored{name, at.File, at.Line()})
}

// fill gives a faulty setting, which has been reported, its default.
func (l *loader) fill(block reflect.Value, given value.Map) {
	for _, s := range settingsOf(block.Type()) {
		field := block.FieldByIndex(s.field.Index)
		switch name, v := s.given(given); {
		case s.isEntries():
			field.Set(reflect.ValueOf(l.entries(s.names[0])))
		case s.isBlock():
			inner, _ := v.(value.Map)
			l.fill(field, inner)
			if checker, ok := reflect.TypeAssert[interface{ check() error }](field.Addr()); ok {
				l.faultAt(name, checker.check())
			}
		case v != nil && s.decode(field, v, l.dir) == nil:
		case s.fallback != "":
			l.faultAt(s.names[0], s.decode(field, s.defaultValue(), l.dir))
		}
	}
}

// entries gathers the items of a list from all files.
func (l *loader) entries(name string) []Located {
	var entries []Located
	for _, at := range l.places(name) {
		list, _ := at.Value.(value.List)
		for i, item := range list.All() {
			entries = append(entries, at.at(value.Int(i), item))
		}
	}
	return entries
}

// places returns each place where a top-level setting is given.
func (l *loader) places(name string) []Located {
	var places []Located
	for _, file := range l.files {
		if settings, _ := file.Value.(value.Map); settings.Has(name) {
			places = append(places, file.at(value.Str(name), settings.Get(name)))
		}
	}
	return places
}

// faultAt records err, if there is one, where a top-level setting was last given.
func (l *loader) faultAt(name string, err error) {
	if err == nil {
		return
	}
	fault := &Fault{File: l.dir, Err: fmt.Errorf("%s: %w", name, err)}
	for _, at := range l.places(name) {
		fault.File, fault.Line = at.File, at.Line()
	}
	l.faults = append(l.faults, fault)
}

// finish makes the checks that need all settings, and builds opts.
func (l *loader) finish() error {
	c := l.common
	if strings.ContainsFunc(c.ID, func(r rune) bool { return r == '/' || r == '\\' || unicode.IsControl(r) }) || c.ID == "." || c.ID == ".." {
		l.faultAt("id", fmt.Errorf("got %q, want a name without slashes or control characters", c.ID))
	}
	for _, entry := range c.ExtPillar {
		if _, err := ParseSource(entry, c.Dir); err != nil {
			l.faults = append(l.faults, err)
		}
	}
	l.checkRendering()
	c.Opts, c.read = l.opts(), l.files
	for _, file := range l.files {
		c.Files = append(c.Files, file.File)
	}
	slices.SortStableFunc(l.faults, func(a, b error) int {
		return cmp.Or(cmp.Compare(placeOf(a).File, placeOf(b).File), cmp.Compare(placeOf(a).Line, placeOf(b).Line))
	})
	return errors.Join(l.faults...)
}

func placeOf(err error) *Fault {
	if fault, ok := errors.AsType[*Fault](err); ok {
		return fault
	}
	return &Fault{}
}
