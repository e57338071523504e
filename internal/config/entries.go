package config

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// Entry is one named part of a setting that pillar can add to, such as one beacon.
type Entry struct {
	Setting, Name string
	// Located has no File for an entry from pillar.
	Located
}

// Merged returns such a setting. Of two entries with one name, pillar's loses.
func (c *Common) Merged(setting string, pillar value.Map) (value.Map, error) {
	own, _ := c.Opts.Get(setting).(value.Map)
	added, ok := pillar.Get(setting).(value.Map)
	if !ok && value.Truth(pillar.Get(setting)) {
		return own, fmt.Errorf("pillar %s: got %s, want a map of names", setting, value.TypeName(pillar.Get(setting)))
	}
	return added.Merge(own), nil
}

// Entries lists the parts of [Common.Merged], or none if it has `enabled: False`.
// Those of the settings come despite an error.
func (c *Common) Entries(setting string, pillar value.Map) ([]Entry, error) {
	all, err := c.Merged(setting, pillar)
	var entries []Entry
	for name, v := range all.All() {
		e := entryIn(c.read, setting, name, v)
		if e.Name != "enabled" {
			entries = append(entries, e)
		} else if on, fault := coerce.Bool(v); fault != nil || !on {
			return nil, errors.Join(err, e.Fault(fault))
		}
	}
	return entries, err
}

func entryIn(files []Located, setting string, name, v value.Value) Entry {
	e := Entry{setting, fmt.Sprint(name), Located{Value: v}}
	for _, file := range files {
		settings, _ := file.Value.(value.Map)
		given, _ := settings.Get(setting).(value.Map)
		if _, ok := given.Lookup(name); ok {
			e.Located = file.at(value.Str(setting), given).at(name, v)
		}
	}
	return e
}

// Fault gives an error the entry's file and line, or its key in pillar. It keeps nil.
func (e Entry) Fault(err error) error {
	switch {
	case err == nil:
		return nil
	case e.File == "":
		return fmt.Errorf("pillar %s:%s: %w", e.Setting, e.Name, err)
	}
	at := e.Located
	for inner, ok := errors.AsType[*coerce.KeyError](err); ok; inner, ok = errors.AsType[*coerce.KeyError](inner.Err) {
		at = at.find(inner.Key)
	}
	return at.Faultf("%s: %s: %w", e.Setting, e.Name, err)
}

// find returns the place of a key in a map or a list of maps, or else l.
func (l Located) find(key string) Located {
	if m, _ := l.Value.(value.Map); m.Has(key) {
		return l.at(value.Str(key), m.Get(key))
	}
	list, _ := l.Value.(value.List)
	for i, item := range list.All() {
		if m, _ := item.(value.Map); m.Has(key) {
			return l.at(value.Int(i), item).find(key)
		}
	}
	return l
}

// FaultAt gives an error the place of the first of these settings that is given.
func (c *Common) FaultAt(err error, settings ...string) error {
	for _, name := range settings {
		for _, file := range slices.Backward(c.read) {
			if given, _ := file.Value.(value.Map); given.Has(name) {
				return file.at(value.Str(name), nil).Faultf("%s: %w", name, err)
			}
		}
	}
	return err
}

// faultIn records err, if there is one, where one part of a top-level setting was last given.
func (l *loader) faultIn(setting string, name value.Value, err error) {
	if err != nil {
		l.faults = append(l.faults, entryIn(l.files, setting, name, nil).Fault(err))
	}
}
