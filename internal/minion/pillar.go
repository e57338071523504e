package minion

import (
	"context"
	"fmt"
	"sync"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// pillar fetches the minion's pillar, and keeps the latest in memory. A fetch that
// fails leaves that as it was.
type pillar struct {
	settings *config.Minion
	client   *wire.Client
	grains   *grains.Store
	// first holds a token while a job fetches what others, too, will be content with.
	first chan struct{}
	// fetched receives after the pillar has been fetched, once for any number of times.
	fetched chan struct{}

	mu      sync.Mutex
	fetches int // how many have begun
	latest  fetched
	tree    wire.TreeSettings // as in the last answer
}

type fetched struct {
	number       int // 0 if there has been none
	grains, data value.Map
}

func newPillar(s *config.Minion, client *wire.Client, facts *grains.Store) *pillar {
	return &pillar{settings: s, client: client, grains: facts, first: make(chan struct{}, 1), fetched: make(chan struct{}, 1)}
}

func (p *pillar) forNeed(ctx context.Context, n need) (value.Map, error) {
	switch n {
	case freshPillar:
		return p.fetch(ctx, false)
	case knownPillar:
		return p.known(ctx)
	}
	return p.last(), nil
}

// last returns the pillar in memory, if there is one.
func (p *pillar) last() value.Map {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest.data
}

// known returns the pillar in memory, unless there is none for the present grains.
func (p *pillar) known(ctx context.Context) (value.Map, error) {
	if data, ok := p.current(); ok {
		return data, nil
	}
	select {
	case p.first <- struct{}{}:
		defer func() { <-p.first }()
	case <-ctx.Done():
		return value.Map{}, context.Cause(ctx)
	}
	if data, ok := p.current(); ok {
		return data, nil
	}
	return p.fetch(ctx, false)
}

func (p *pillar) current() (value.Map, bool) {
	facts := p.grains.Grains()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest.data, p.latest.number > 0 && value.Equal(p.latest.grains, facts)
}

func (p *pillar) refresh(ctx context.Context, sources bool) error {
	_, err := p.fetch(ctx, sources)
	return err
}

// fetch asks the master. With sources, that asks every external source anew.
func (p *pillar) fetch(ctx context.Context, sources bool) (value.Map, error) {
	p.mu.Lock()
	p.fetches++
	f := fetched{number: p.fetches}
	p.mu.Unlock()

	f.grains = p.grains.Grains()
	var err error
	if f.data, err = p.ask(ctx, wire.PillarRequest{Grains: f.grains, Pillarenv: p.settings.Pillarenv, Refresh: sources}); err != nil {
		return value.Map{}, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// A slow fetch must not undo a refresh that began after it.
	if f.number > p.latest.number {
		p.latest = f
	}
	select {
	case p.fetched <- struct{}{}:
	default:
	}
	return f.data, nil
}

// other returns the pillar of a pillarenv that a call has chosen.
func (p *pillar) other(ctx context.Context, call *orchestrate.Call, pillarenv string) (value.Map, error) {
	return p.ask(ctx, wire.PillarRequest{Grains: call.Grains, Pillarenv: pillarenv})
}

func (p *pillar) ask(ctx context.Context, request wire.PillarRequest) (value.Map, error) {
	request.Saltenv = p.settings.Saltenv
	if request.Pillarenv == "" && p.settings.EnvFromSaltenv {
		request.Pillarenv = request.Saltenv
	}
	answer, err := wire.GetPillar.Call(ctx, p.client, request)
	if err != nil {
		return value.Map{}, fmt.Errorf("the pillar could not be had: %w", err)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.tree = answer.Tree
	return answer.Data, nil
}

func (p *pillar) treeSettings() wire.TreeSettings {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.tree
}
