package roster

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

// pillarLife is how long targets go by a compiled pillar: long enough for a burst
// of jobs, and short enough for someone who has just saved a file.
const pillarLife = 5 * time.Second

func (r *Roster) getPillar(ctx context.Context, id string, req wire.PillarRequest) (wire.Pillar, error) {
	if err := r.checkSize("grains", &req.Grains, maxGrains); err != nil {
		return wire.Pillar{}, err
	}
	data, err := r.options.Pillar.Compile(ctx, pillar.Request{
		ID: id, Grains: foreign(req.Grains), Pillarenv: req.Pillarenv, Saltenv: req.Saltenv, Refresh: req.Refresh,
	})
	if req.Refresh {
		r.pillars.forget(id) // as in Salt, targets see the new pillar once a refresh returns
		r.options.Elsewhere(ctx, id)
	}
	if err != nil && ctx.Err() == nil {
		r.options.Logger.Error("a minion's pillar failed", "minion", id, "error", err)
		err = errors.New(r.options.Pillar.ForMinion(err))
	}
	return wire.Pillar{Data: data, Tree: r.options.Tree}, err
}

// pillarOf returns a minion's pillar as compiled of late from its stored grains.
// Callers do not wait for one another here, as a pillar file may itself resolve a
// target; the compiler joins equal requests.
func (r *Roster) pillarOf(ctx context.Context, id string) (value.Map, error) {
	slot := r.pillars.slot(id)
	if known := slot.Load(); known != nil {
		return known.data, known.fault
	}
	if err := ctx.Err(); err != nil {
		return value.Map{}, err
	}
	data, err := r.options.Pillar.Compile(ctx, pillar.Request{ID: id, Grains: r.grains(id)})
	if err != nil && !isFault(err) {
		return value.Map{}, err
	}
	if slot.CompareAndSwap(nil, &compiled{data, err}) && err != nil {
		r.options.Logger.Error("a minion's pillar failed, so no target that asks about it means this minion", "minion", id, "error", err)
	}
	return data, err
}

func (r *Roster) clearPillar(ctx context.Context, id string) error {
	r.options.Elsewhere(ctx, id)
	return r.ForgetPillar(id)
}

// ForgetPillar drops what this master has cached of a minion's pillar.
func (r *Roster) ForgetPillar(id string) error {
	defer r.pillars.forget(id)
	return r.options.Pillar.Forget(id)
}

type compiled struct {
	data  value.Map
	fault error
}

// pillars remembers compiled pillars. A slot is taken before its compile starts,
// so that a compile which was overtaken by forget fills one that nobody reads.
type pillars struct {
	life  time.Duration
	mu    sync.Mutex
	slots map[string]*atomic.Pointer[compiled]
}

func newPillars() *pillars {
	return &pillars{life: pillarLife, slots: map[string]*atomic.Pointer[compiled]{}}
}

func (p *pillars) slot(id string) *atomic.Pointer[compiled] {
	p.mu.Lock()
	defer p.mu.Unlock()
	slot := p.slots[id]
	if slot == nil {
		slot = new(atomic.Pointer[compiled])
		p.slots[id] = slot
		time.AfterFunc(p.life, func() {
			p.mu.Lock()
			defer p.mu.Unlock()
			if p.slots[id] == slot {
				delete(p.slots, id)
			}
		})
	}
	return slot
}

func (p *pillars) forget(id string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.slots, id)
}
