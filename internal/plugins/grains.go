package plugins

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Fill gives a store the grains of plugins, and only logs those that fail.
func (s *Set) Fill(ctx context.Context, store *grains.Store) {
	found, err := s.Grains(ctx)
	if store.Plug(found); err != nil {
		s.logger.Warn("some grains cannot be had", "error", err)
	}
}

// Refresher returns a function that reads all of a store's grains anew.
func (s *Set) Refresher(store *grains.Store) func(context.Context) error {
	return func(ctx context.Context) error {
		found, err := s.Grains(ctx)
		store.Plug(found)
		return errors.Join(store.Refresh(), err)
	}
}

// Grains calls every function in _grains, in the order of the files' names, and merges
// what they return. A plugin that fails is in the error, and gives what it gave last.
func (s *Set) Grains(ctx context.Context) (value.Map, error) {
	families, err := s.families(ctx, grain)
	errs, gave := []error{err}, map[string]value.Map{}
	s.mu.Lock()
	before := s.grains
	s.mu.Unlock()
	var all value.Map
	for _, family := range families {
		own, err := s.grainsOf(ctx, family)
		if err != nil {
			errs, own = append(errs, err), before[family]
		}
		gave[family], all = own, traverse.Overlay(all, own)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.grains = gave
	return all, errors.Join(errs...)
}

func (s *Set) grainsOf(ctx context.Context, family string) (all value.Map, err error) {
	p, err := s.load(ctx, grain, family)
	if absent(err) {
		return all, nil
	} else if err != nil {
		return all, err
	}
	d, err := s.describe(ctx, p, s.describeLimit)
	if err != nil {
		return all, err
	}
	for _, fun := range d.order {
		result, err := s.call(ctx, p, d.functions[fun], orchestrate.Context{}, value.Map{})
		own, isMap := result.Value.(value.Map)
		switch {
		case err != nil:
			return all, err
		case result.Verdict != orchestrate.OK:
			return all, fmt.Errorf("%s: %s failed: %s", p.source.Name, fun, result.Comment)
		case !isMap:
			return all, fmt.Errorf("%s: %s returned %s; want a map of grains", p.source.Name, fun, value.TypeName(result.Value))
		}
		all = traverse.Overlay(all, own)
	}
	return all, nil
}
