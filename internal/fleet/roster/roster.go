// Package roster is what the master knows about its minions: their grains, their
// pillar and the mine. With that it says which minions a target means.
//
// Grains and the mine are stored before they take effect, and only when they change.
package roster

import (
	"cmp"
	"context"
	"crypto/cipher"
	"errors"
	"fmt"
	"log/slog"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/value"
)

const (
	bucketName = "NATRON_MINIONS"
	// These bound one minion's data, in bytes as encoded.
	maxGrains = 256 << 10
	maxMine   = 512 << 10
)

// Options configure a [Roster].
type Options struct {
	// Keys says which minions there are. Accepted is sorted.
	Keys interface {
		IsAccepted(id string) bool
		Accepted() []string
	}
	Pillar     *pillar.Compiler
	Nodegroups value.Map
	// Tree is sent to minions with their pillar.
	Tree wire.TreeSettings
	// Elsewhere, if set, has other masters call [Roster.ForgetPillar].
	Elsewhere func(ctx context.Context, id string)
	// Seal encrypts the secrets in what is stored.
	Seal cipher.AEAD
	// Logger defaults to [slog.Default].
	Logger *slog.Logger
}

// Roster is safe for concurrent use.
type Roster struct {
	others  Others // nil without a bridge
	options Options
	minions *table[Minion]
	mines   *table[mine]
	pillars *pillars
	pool    pool
	codec   pack.Codec
}

// Minion is what a minion last said of itself.
type Minion struct {
	Grains  value.Map `pack:"grains"`
	Version string    `pack:"version"`
	// Boot is new each time the minion starts.
	Boot string `pack:"boot"`
}

func (m Minion) same(other Minion) bool {
	return m.Version == other.Version && m.Boot == other.Boot && value.Identical(m.Grains, other.Grains)
}

func (m Minion) shared(p *pool) Minion {
	m.Grains = p.share(m.Grains)
	return m
}

// Open reads what is stored, and drops what belongs to no accepted key.
func Open(ctx context.Context, s store.Store, o Options) (_ *Roster, err error) {
	o.Logger = cmp.Or(o.Logger, slog.Default())
	if o.Elsewhere == nil {
		o.Elsewhere = func(context.Context, string) {}
	}
	r := &Roster{options: o, pillars: newPillars()}
	if r.minions, err = openTable[Minion](ctx, s, r, "grains", r.pillars.forget); err != nil {
		return nil, err
	}
	if r.mines, err = openTable[mine](ctx, s, r, "mine", func(string) {}); err != nil {
		return nil, err
	}
	return r, nil
}

// Serve answers minions' calls for their pillar and for the mine.
func (r *Roster) Serve(s *wire.Server) {
	wire.GetPillar.Serve(s, r.getPillar)
	wire.GetTreeSettings.Serve(s, func(context.Context, string, wire.Nothing) (wire.TreeSettings, error) { return r.options.Tree, nil })
	wire.PutMine.Serve(s, r.putMine)
	wire.GetMine.Serve(s, r.getMine)
}

// Get returns what a minion last said of itself. Its grains are empty only if
// they have been cleared since.
func (r *Roster) Get(id string) (Minion, bool) { return r.minions.get(id) }

// Put stores what an accepted minion says of itself. Its grains become outside
// text, and its id grain is id whatever it claims.
func (r *Roster) Put(ctx context.Context, id string, m Minion) error {
	if err := r.checkSize("grains", &m, maxGrains); err != nil {
		return err
	}
	m.Grains = foreign(m.Grains.With("id", value.Str(id)))
	return r.minions.update(ctx, id, func(Minion) (Minion, error) { return m, nil })
}

// Forget drops a minion's grains, mine and cached pillar.
func (r *Roster) Forget(ctx context.Context, id string) error {
	return errors.Join(r.minions.delete(ctx, id), r.mines.delete(ctx, id), r.ForgetPillar(id))
}

func (r *Roster) clearAll(ctx context.Context, id string) error {
	return errors.Join(r.clearGrains(ctx, id), r.mines.delete(ctx, id), r.clearPillar(ctx, id))
}

// clearGrains keeps the boot, or the minion's next hello would pass for its first start.
func (r *Roster) clearGrains(ctx context.Context, id string) error {
	return r.minions.update(ctx, id, func(m Minion) (Minion, error) {
		return Minion{Version: m.Version, Boot: m.Boot}, nil
	})
}

// grains returns a minion's grains, which hold at least its id.
func (r *Roster) grains(id string) value.Map {
	if m, _ := r.minions.get(id); m.Grains.Len() > 0 {
		return m.Grains
	}
	return value.NewMap(value.F("id", outside(id)))
}

func (r *Roster) checkSize(what string, pointer any, limit int) error {
	if size := len(r.codec.Marshal(pointer)); size > limit {
		return fmt.Errorf("a minion's %s may take %d KiB, and this would be %d KiB", what, limit>>10, (size+1023)>>10)
	}
	return nil
}

func foreign(m value.Map) value.Map { return wire.Foreign(m).(value.Map) }

func outside(text string) value.String { return value.MarkedStr(text, value.Outside) }
