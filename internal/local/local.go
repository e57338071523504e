// Package local runs one function on this machine, with its own files and pillar
// and no master.
package local

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/natron/natron/internal/builtin"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/modules/saltutil"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// pillarFailure is Salt's exit code for a pillar that does not compile.
const pillarFailure = 5

// Overrides take the place of settings. An empty one changes nothing.
type Overrides struct {
	ID, FileRoot, PillarRoot string
}

// Apply makes the settings those of a call without a master.
func (o Overrides) Apply(s *config.Minion) error {
	s.FileClient, s.ID = "local", cmp.Or(o.ID, s.ID)
	s.Opts = s.Opts.With("file_client", value.Str(s.FileClient)).With("id", value.Str(s.ID)).With("__cli", value.Str("salt-call"))
	// An ordinary user cannot store anything below the default root.
	if s.RootDir == "/" && os.Geteuid() != 0 {
		if cache, err := os.UserCacheDir(); err == nil {
			s.RootDir = filepath.Join(cache, "natron")
			s.Opts = s.Opts.With("root_dir", value.Str(s.RootDir)).With("cachedir", value.Str(s.CacheDir()))
		}
	}
	if err := replaceRoots(s, "file_roots", &s.FileRoots, o.FileRoot); err != nil {
		return err
	}
	return replaceRoots(s, "pillar_roots", &s.PillarRoots, o.PillarRoot)
}

func replaceRoots(s *config.Minion, name string, roots *config.Roots, dir string) error {
	if dir == "" {
		return nil
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return fmt.Errorf("%s, which is to serve as %s, is not a directory", dir, name)
	}
	*roots = config.Roots{{Name: "base", Dirs: []string{dir}}}
	s.Opts = s.Opts.With(name, value.NewMap(value.F("base", value.Strings(dir))))
	return nil
}

// Call calls a module function. If ctx ends, so do the commands that it has started.
func Call(ctx context.Context, s *config.Minion, logger *slog.Logger, fun string, args value.List, kwargs value.Map) (orchestrate.Result, error) {
	facts, err := grains.Open(&s.Common, s.GrainsFile, logger)
	if err != nil {
		return orchestrate.Result{}, err
	}
	files := tree.New(s.FileRoots)
	host := &orchestrate.Host{Renderer: renderers.New(s.RenderOptions()), Files: files, Now: time.Now}
	pillars, err := pillar.New(pillar.Options{Settings: &s.Common, Host: host, Log: logger})
	if err != nil {
		return orchestrate.Result{}, err
	}
	defer pillars.Close()
	processes := proc.New("")
	plugged := plugins.NewSet(plugins.Files{Tree: files, Env: s.Saltenv}, s.DataDir(), processes, logger)
	plugged.Fill(ctx, facts)
	host.Functions = orchestrate.NewRegistry(append(
		builtin.Functions(builtin.Deps{Tree: files, Processes: processes, Dir: s.DataDir(), Logger: logger, Grains: facts, Pillar: pillars.Fetch}),
		saltutil.SyncFunctions(saltutil.Deps{RefreshGrains: plugged.Refresher(facts)}, false)...,
	)...).Or(plugged)

	call := &orchestrate.Call{Host: host, Context: orchestrate.Context{Opts: s.Opts, Grains: facts.Grains(), Env: cmp.Or(s.Saltenv, "base")}}
	if call.Pillar, err = pillars.Compile(ctx, pillar.Request{ID: s.ID, Grains: call.Grains}); err != nil {
		failure := orchestrate.Failf("the pillar does not compile: %v", err)
		failure.Retcode = pillarFailure
		return failure, nil
	}
	result, err := call.Invoke(ctx, orchestrate.Module, fun, args, kwargs)
	if result.Await != nil {
		return orchestrate.Result{}, fmt.Errorf("%s has to wait, which only a step of a run can", fun)
	}
	return result, err
}
