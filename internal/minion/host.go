package minion

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/beacons"
	"github.com/natron/natron/internal/builtin"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/fileserver"
	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/minion/agent"
	"github.com/natron/natron/internal/minion/link"
	"github.com/natron/natron/internal/modules/mine"
	"github.com/natron/natron/internal/modules/saltutil"
	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/schedule"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// pillarFailure is Salt's exit code for a pillar that cannot be had.
const pillarFailure = 5

// host runs functions with the master's files and pillar.
type host struct {
	orchestrate.Host
	settings *config.Minion
	link     *link.Link
	logger   *slog.Logger
	grains   *grains.Store
	pillar   *pillar
	mirror   *plugins.Mirror
	plugins  *plugins.Set
	turn     chan struct{} // holds a token while a state run is under way

	treeRenderer keptRenderer
	stateRuns    stateRuns
}

func newHost(s *config.Minion, l *link.Link, logger *slog.Logger) (*host, error) {
	facts, err := grains.Open(&s.Common, s.GrainsFile, logger)
	if err != nil {
		return nil, err
	}
	return &host{settings: s, link: l, logger: logger, grains: facts, pillar: newPillar(s, l.Client(), facts), turn: make(chan struct{}, 1)}, nil
}

// equip gives the host its functions. Only a daemon has jobs.
func (h *host) equip(processes *proc.Runner, jobs saltutil.Jobs) {
	s := h.settings
	files := fileserver.NewClient(h.link.Client(), s.CacheDir())
	h.Files, h.Now, h.Renderer = files, time.Now, renderers.New(s.RenderOptions())
	h.mirror = plugins.NewMirror(s.DataDir(), files)
	h.plugins = plugins.NewSet(h.mirror.Files, s.DataDir(), processes, h.logger)
	h.Functions = orchestrate.NewRegistry(slices.Concat(
		builtin.Functions(builtin.Deps{Tree: files, Processes: processes, Dir: s.DataDir(), Logger: h.logger, Grains: h.grains, Pillar: h.pillar.other}),
		saltutil.Functions(saltutil.Deps{
			Jobs: jobs, RefreshPillar: h.pillar.refresh, RefreshGrains: h.plugins.Refresher(h.grains), Sync: h.sync,
			CacheDir: s.CacheDir(), Logger: h.logger,
		}),
		mine.Functions(h.link.Client(), h.logger),
		keyFunctions(h.link), beacons.Functions(&s.Common), schedule.Functions(&s.Common),
	)...).Or(h.plugins)
}

// perform does a job.
func (h *host) perform(ctx context.Context, job wire.Job, emit agent.Emit) (orchestrate.Result, error) {
	isState := strings.HasPrefix(job.Fun, "state.")
	if isState {
		defer h.stateRuns.begin()()
	}
	if isState && h.takesTurn(job) {
		leave, err := h.awaitTurn(ctx)
		if err != nil {
			return orchestrate.Result{}, fmt.Errorf("waiting for another state run to end: %w", err)
		}
		defer leave()
	}
	if err := h.syncForHighstate(ctx, job); err != nil {
		return orchestrate.Result{}, err
	}
	// A call beside the daemon may have set a grain.
	if err := h.grains.Reread(); err != nil {
		h.logger.Warn("the grains stay as they were", "error", err)
	}
	call := &orchestrate.Call{Host: &h.Host, Emit: emit, Context: orchestrate.Context{
		Run: job.JID, Opts: h.settings.Opts, Grains: h.grains.Grains(), Env: cmp.Or(h.settings.Saltenv, "base"),
	}}
	wanted := needOf(h.Functions, job.Fun, job.Args, job.Kwargs)
	if h.plugins.WantsPillar(job.Fun) {
		wanted = max(wanted, knownPillar)
	}
	var err error
	switch call.Pillar, err = h.pillar.forNeed(ctx, wanted); {
	case err != nil && isState && ctx.Err() == nil:
		// The state functions report this in Salt's shape, and know of force and pillarenv.
		call.Pillar = value.NewMap(value.F("_errors", value.NewList(value.MarkedStr(err.Error(), value.Outside))))
	case err != nil:
		failure := orchestrate.Failf("%v", err)
		failure.Retcode = pillarFailure
		return failure, nil
	}
	if readsTree(job.Fun) {
		if err := h.adoptTreeSettings(ctx, call, err); err != nil {
			return orchestrate.Result{}, err
		}
	}
	return call.Invoke(ctx, orchestrate.Module, job.Fun, job.Args, job.Kwargs)
}

// ask returns the value of a function. A failure with a value, such as False, is an answer.
func (h *host) ask(ctx context.Context, fun string, args ...value.Value) (value.Value, error) {
	result, err := h.perform(ctx, wire.Job{Fun: fun, Args: value.NewList(args...)}, nil)
	if err == nil && result.Verdict == orchestrate.Failed && result.Value == nil {
		err = fmt.Errorf("%s: %s", fun, result.Comment)
	}
	return result.Value, err
}

func (h *host) takesTurn(job wire.Job) bool {
	f, ok := h.Functions.Lookup(orchestrate.Module, job.Fun)
	concurrent, _ := coerce.Bool(argument(f, "concurrent", job.Args, job.Kwargs)) // the function refuses a bad one
	return ok && !f.ReadOnly && !concurrent
}

// awaitTurn waits for the state runs of this process, in order, and then for those of others.
func (h *host) awaitTurn(ctx context.Context) (leave func(), err error) {
	select {
	case h.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	unlock, err := h.lockStates(ctx)
	if err != nil {
		<-h.turn
		return nil, err
	}
	return func() {
		_ = unlock() // nothing was written to it
		<-h.turn
	}, nil
}

func (h *host) lockStates(ctx context.Context) (unlock func() error, err error) {
	if err := os.MkdirAll(h.settings.DataDir(), 0o700); err != nil {
		return nil, err
	}
	path := h.stateLock()
	if unlock, err = lockfile.Lock(path); errors.Is(err, lockfile.ErrHeld) {
		h.logger.Warn("waiting for a state run in another natron on this host; concurrent=True does not wait")
		return lockfile.Wait(ctx, path)
	}
	return unlock, err
}

func keyFunctions(l *link.Link) []orchestrate.Function {
	type args struct {
		Hash string `arg:"hash_type" default:"sha256" help:"only sha256"`
	}
	define := func(name, help string, finger func() string) orchestrate.Function {
		about := orchestrate.About{Kind: orchestrate.Module, Name: name, Help: help, ReadOnly: true, Idempotent: true}
		return orchestrate.Define(about, func(_ context.Context, _ *orchestrate.Call, a args) (orchestrate.Result, error) {
			if a.Hash != "sha256" {
				return orchestrate.Result{}, fmt.Errorf("hash_type is %q, and natron's fingerprints are all sha256", a.Hash)
			}
			return orchestrate.Return(value.Str(finger())), nil
		})
	}
	return []orchestrate.Function{
		define("key.finger", "Return the fingerprint of this minion's key.", l.Finger),
		define("key.finger_master", "Return the fingerprint of the master's key, as master_finger takes it.", l.MasterFinger),
	}
}
