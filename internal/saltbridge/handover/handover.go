// Package handover has Salt's master run the functions that natron lacks.
//
// Salt picks the id of a runner's job, so a start cannot be repeated safely. A step
// therefore goes in three calls, each of which is on disk before the next: the first notes
// which process this is, the second starts the job only in that same process, and the
// third follows the job by its id, across any restart.
package handover

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

var functionName = lazy.Regexp(`^\w+\.\w+$`)

// Goes reports whether a function goes to Salt, given those that natron has.
func Goes(settings *config.SaltBridge, own *orchestrate.Registry, kind orchestrate.Kind, name string) bool {
	if !settings.On() || !functionName().MatchString(name) {
		return false
	}
	f, has := own.Lookup(kind, name)
	if has {
		// Runs and jobs stay natron's, whatever a glob says.
		keeps := f.Name == "state.orchestrate" || strings.HasPrefix(name, "salt.") || strings.HasPrefix(name, "natron.")
		return !keeps && settings.HandsOver(string(kind), name)
	}
	// That one of natron's own families answers no watch is no lack.
	if family, isWatch := strings.CutSuffix(name, ".mod_watch"); isWatch && kind == orchestrate.State {
		return !slices.ContainsFunc(own.Names(kind), func(other string) bool { return strings.HasPrefix(other, family+".") })
	}
	return true
}

// Salt is Salt's master, as a place to run functions. It is safe for concurrent use.
type Salt struct {
	settings *config.SaltBridge
	client   *netapi.Client
	boot     value.String

	mu      sync.Mutex
	waiters map[string]chan value.Map // by job
	early   []value.Map               // the latest returns that nobody awaited yet
}

// New returns a Salt, which has to be given events with [Salt.Hear].
func New(settings *config.SaltBridge, client *netapi.Client) *Salt {
	return &Salt{settings: settings, client: client, boot: value.Str(rand.Text()), waiters: map[string]chan value.Map{}}
}

// Over returns natron's own functions, and Salt's for the rest.
func (s *Salt) Over(own *orchestrate.Registry) *orchestrate.Registry {
	return orchestrate.NewRegistry().Or(functions{s, own})
}

type functions struct {
	salt *Salt
	own  *orchestrate.Registry
}

func (f functions) Names(kind orchestrate.Kind) []string { return f.own.Names(kind) }

type arguments struct {
	Args   value.List `arg:"*" help:"its positional arguments"`
	Kwargs value.Map  `arg:"**" help:"its named arguments"`
}

func (f functions) Lookup(kind orchestrate.Kind, name string) (orchestrate.Function, bool) {
	if !Goes(f.salt.settings, f.own, kind, name) {
		return f.own.Lookup(kind, name)
	}
	// Templates and conditions call modules, and cannot wait for the disk. Salt answers a wheel function at once.
	staged := kind == orchestrate.Runner || kind == orchestrate.State
	about := orchestrate.About{Kind: kind, Name: name, Help: "Salt's master runs this function.", Idempotent: staged}
	about.ReadOnly = f.salt.settings.IsReadOnly(string(kind), name)
	return orchestrate.Define(about, func(ctx context.Context, call *orchestrate.Call, a arguments) (orchestrate.Result, error) {
		// `natron key` is how a minion moves over, so it must go on meaning natron's keys.
		if _, has := f.own.Lookup(kind, name); has && kind == orchestrate.Wheel && call.ByHand && call.ID == name {
			return f.callOwn(ctx, *call, kind, name, a)
		}
		r, err := newRequest(kind, name, a, call.Test)
		switch {
		case err != nil:
			return orchestrate.Result{}, err
		case staged:
			return f.salt.stage(ctx, r, call.Wake)
		}
		return f.salt.call(ctx, r)
	}), true
}

func (f functions) callOwn(ctx context.Context, call orchestrate.Call, kind orchestrate.Kind, name string, a arguments) (orchestrate.Result, error) {
	call.Host = new(*call.Host)
	call.Host.Functions = f.own
	result, err := call.Invoke(ctx, kind, name, a.Args, a.Kwargs)
	return result, cmp.Or(errors.Unwrap(err), err) // the name is put before it once more
}

func (s *Salt) stage(ctx context.Context, r *request, wake *orchestrate.Wake) (orchestrate.Result, error) {
	note := func(name string, v value.String) orchestrate.Result {
		return orchestrate.Result{Await: &orchestrate.Await{For: time.Microsecond, Memo: value.NewMap(value.F(name, v))}}
	}
	if wake == nil {
		return note("boot", s.boot), nil
	}
	switch memo := netapi.Within(wake.Memo); {
	case memo.Has("jid"):
		return s.finish(ctx, r, netapi.Text(memo, "jid"))
	case netapi.Text(memo, "boot") != s.boot.Text():
		return orchestrate.Failf("natron's master restarted, and cannot know whether Salt started %s; it is not started again", r.name), nil
	}
	jid, err := s.start(ctx, r)
	return note("jid", value.Str(jid)), err
}

func (s *Salt) call(ctx context.Context, r *request) (orchestrate.Result, error) {
	if r.kind == orchestrate.Wheel {
		answer, err := s.client.Start(ctx, r.low, s.settings.OutageTimeout)
		return r.result(netapi.Within(answer, "data")), explain(err)
	}
	jid, err := s.start(ctx, r)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return s.finish(ctx, r, jid)
}

// Outline declares the functions that natron lacks and would hand over, for a simulation.
type Outline struct {
	Settings *config.SaltBridge
	Own      *orchestrate.Registry
}

// Names lists nothing, as only Salt knows its functions.
func (Outline) Names(orchestrate.Kind) []string { return nil }

// Lookup returns a function that only fails.
func (o Outline) Lookup(kind orchestrate.Kind, name string) (orchestrate.Function, bool) {
	if !Goes(o.Settings, o.Own, kind, name) {
		return orchestrate.Function{}, false
	}
	return orchestrate.Define(orchestrate.About{Kind: kind, Name: name}, func(context.Context, *orchestrate.Call, arguments) (orchestrate.Result, error) {
		return orchestrate.Failf("%s goes to Salt, which a simulation does not reach", name), nil
	}), true
}
