// Package saltbridge links a master to a running Salt, through salt-api.
//
// A [Bridge] stands between the engine and natron's own fleet, with the same methods.
// What is not for that fleet it takes to Salt, so runs need know nothing of it.
package saltbridge

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/core"
	"github.com/natron/natron/internal/saltbridge/feed"
	"github.com/natron/natron/internal/saltbridge/handover"
	"github.com/natron/natron/internal/saltbridge/jobs"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/internal/saltbridge/shadow"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Roster says which minions a target means.
type Roster interface {
	Resolve(ctx context.Context, tgt value.Value, tgtType, delimiter string) (ids, missing []string, err error)
}

// Fleet is a way to reach minions.
type Fleet interface {
	Dispatch(core.Dispatch)
	Recall(core.Recall)
	Ping(ctx context.Context, ids []string, within time.Duration) ([]string, error)
	Version(id string) string
}

// Engine stores events and answers.
type Engine interface {
	feed.Engine
	jobs.Engine
}

// Config is what a bridge works with.
type Config struct {
	Settings *config.Master
	Client   *netapi.Client
	Engine   Engine
	Store    jobs.Store
	// File keeps how far Salt's events have been read.
	File string
	// Roster and Fleet are natron's own minions, and IsOwn says which those are. A minion with a key on both sides is one.
	Roster Roster
	Fleet  Fleet
	IsOwn  func(id string) bool
	// Past is when shadow mode ended.
	Past   shadow.Past
	Logger *slog.Logger
}

// Bridge is a [Roster] and a [Fleet] of both kinds of minion. It is safe for concurrent use.
type Bridge struct {
	config   Config
	settings *config.SaltBridge
	feed     *feed.Feed
	jobs     *jobs.Jobs
	salt     *handover.Salt
	keys     keys
	wheels   wheelEchoes
	sockDir  string // Salt's; only [Bridge.watchBus] touches it
	shadowed sync.WaitGroup
}

// Open returns a bridge, which reaches for Salt once it runs.
func Open(ctx context.Context, c Config) (b *Bridge, err error) {
	b = &Bridge{config: c, settings: &c.Settings.SaltBridge, keys: keys{turn: make(chan struct{}, 1)}, wheels: wheelEchoes{}}
	b.salt = handover.New(b.settings, c.Client)
	b.feed = feed.New(feed.Config{Client: c.Client, Engine: c.Engine, File: c.File, Sift: b.sift, Logger: c.Logger})
	b.jobs, err = jobs.Open(ctx, jobs.Config{
		Settings: b.settings, Master: c.Settings.ID, Client: c.Client, Stream: b.feed, Store: c.Store, Engine: c.Engine, Logger: c.Logger,
	})
	return b, err
}

// Run works until ctx ends.
func (b *Bridge) Run(ctx context.Context) {
	if b.settings.Shadow {
		b.config.Logger.Warn("this master is in shadow mode: it records what it would do, and does nothing")
	}
	var parts sync.WaitGroup
	parts.Go(func() { b.feed.Run(ctx) })
	parts.Go(func() { b.watchBus(ctx) })
	b.jobs.Run(ctx)
	parts.Wait()
}

// Close waits for what a stopped engine has left.
func (b *Bridge) Close() { b.shadowed.Wait() }

// Functions returns all that runs may call, given natron's own.
func (b *Bridge) Functions(own *orchestrate.Registry) *orchestrate.Registry {
	if b.settings.Shadow {
		return shadow.Over(b.salt.Over(own), func(kind orchestrate.Kind, name string) bool { return handover.Goes(b.settings, own, kind, name) })
	}
	return b.salt.Over(own).Or(b.config.Past)
}

// Dispatch sends a job to each minion by the way that leads there.
func (b *Bridge) Dispatch(d core.Dispatch) {
	own, salts := d, d
	own.Minions, salts.Minions = split(d.Minions, func(id string) bool { return b.config.IsOwn(id) && (!d.Again || !b.jobs.Has(d.JID, id)) })
	if b.settings.Shadow || b.config.Past.Holds(d.JID) {
		b.shadowed.Go(func() { b.standIn(context.Background(), own, salts) })
		return
	}
	if len(own.Minions) > 0 {
		b.config.Fleet.Dispatch(own)
	}
	if len(salts.Minions) > 0 {
		b.jobs.Dispatch(salts)
	}
}

// standIn answers for a job of shadow mode.
func (b *Bridge) standIn(ctx context.Context, own, salts core.Dispatch) {
	var err error
	if engine := b.config.Engine; b.settings.Shadow {
		err = errors.Join(shadow.Answer(ctx, engine, own, false), shadow.Answer(ctx, engine, salts, true))
	} else {
		err = errors.Join(shadow.Withhold(ctx, engine, own), shadow.Withhold(ctx, engine, salts))
	}
	if err != nil {
		b.config.Logger.Debug("cannot record a job of shadow mode", "jid", own.JID, "error", err)
	}
}

// Recall stops a job.
func (b *Bridge) Recall(r core.Recall) {
	if !b.settings.Shadow {
		r.Minions, _ = split(b.jobs.Recall(r), b.config.IsOwn)
		b.config.Fleet.Recall(r)
	}
}

// Ping returns those of the minions that answer, in their order. To ask Salt's takes a job, so in shadow mode they all count.
func (b *Bridge) Ping(ctx context.Context, ids []string, within time.Duration) ([]string, error) {
	own, salts := split(ids, b.config.IsOwn)
	own, err := b.config.Fleet.Ping(ctx, own, within)
	if err == nil && !b.settings.Shadow {
		salts, err = b.jobs.Ping(ctx, salts, within)
	}
	up := sorted(own, salts)
	present, _ := split(ids, func(id string) bool { return holds(up, id) })
	return present, err
}

// Version returns the version that a minion last named. That of a Salt minion is "salt".
func (b *Bridge) Version(id string) string {
	if b.config.IsOwn(id) {
		return b.config.Fleet.Version(id)
	}
	return "salt"
}

func split(ids []string, first func(string) bool) (yes, no []string) {
	for _, id := range ids {
		if first(id) {
			yes = append(yes, id)
		} else {
			no = append(no, id)
		}
	}
	return yes, no
}

func sorted(lists ...[]string) []string {
	all := slices.Concat(lists...)
	slices.Sort(all)
	return slices.Compact(all)
}

func holds(inOrder []string, id string) bool {
	_, found := slices.BinarySearch(inOrder, id)
	return found
}
