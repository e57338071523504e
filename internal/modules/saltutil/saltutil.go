// Package saltutil holds the functions with which a minion looks after itself: its
// jobs, and what it keeps of pillar, grains, plugins and files.
package saltutil

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"slices"

	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Deps is what the functions work with.
type Deps struct {
	// Jobs is nil outside the daemon.
	Jobs Jobs
	// RefreshPillar fetches the pillar anew. With sources, external ones are asked anew too.
	// It is nil where every run compiles its own.
	RefreshPillar func(ctx context.Context, sources bool) error
	RefreshGrains func(context.Context) error
	// Sync is nil where plugins are read from the file tree itself.
	Sync     func(context.Context, plugins.Choice) (map[string][]string, error)
	CacheDir string
	Logger   *slog.Logger
}

// Functions returns the family.
func Functions(d Deps) []orchestrate.Function {
	return slices.Concat(d.jobFunctions(), SyncFunctions(d, false), []orchestrate.Function{
		orchestrate.Define(about("refresh_pillar", "Fetch the pillar anew, and return when it has come.", "saltutil.pillar_refresh"), d.refreshPillar),
		orchestrate.Define(about("refresh_grains", "Detect and read the grains anew, and then fetch the pillar."), d.refreshGrains),
		orchestrate.Define(about("refresh_modules", "Read the grains anew. A plugin that has been synced needs no loading."), d.refreshModules),
		orchestrate.Define(about("clear_cache", "Remove the files that the minion has cached."), d.clearCache),
	})
}

func about(name, help string, aliases ...string) orchestrate.About {
	return orchestrate.About{Kind: orchestrate.Module, Name: "saltutil." + name, Aliases: aliases, Help: help, Idempotent: true}
}

func done(err error) (orchestrate.Result, error) { return orchestrate.Return(value.Bool(true)), err }

type pillarArgs struct {
	Wait       bool        `arg:"wait" help:"makes no difference: it always waits"`
	Timeout    value.Value `arg:"timeout" help:"makes no difference: the master bounds each source"`
	CleanCache bool        `arg:"clean_cache" default:"True" help:"have the master ask its external sources anew"`
}

func (d Deps) refreshPillar(ctx context.Context, _ *orchestrate.Call, a pillarArgs) (orchestrate.Result, error) {
	return done(d.RefreshPillar(ctx, a.CleanCache))
}

type grainsArgs struct {
	Pillar bool `arg:"refresh_pillar" default:"True" help:"fetch the pillar too"`
}

func (d Deps) refreshGrains(ctx context.Context, _ *orchestrate.Call, a grainsArgs) (orchestrate.Result, error) {
	return done(d.refresh(ctx, a.Pillar))
}

type modulesArgs struct {
	Async bool `arg:"async" help:"makes no difference: it always waits"`
}

func (d Deps) refreshModules(ctx context.Context, _ *orchestrate.Call, _ modulesArgs) (orchestrate.Result, error) {
	return done(d.refresh(ctx, false))
}

// refresh does not fail with the pillar. As in Salt, a new minion is synced first,
// and may only then be given the grains without which its pillar does not compile.
func (d Deps) refresh(ctx context.Context, pillar bool) error {
	failed := d.RefreshGrains(ctx)
	if !pillar || d.RefreshPillar == nil {
		return failed
	}
	if err := d.RefreshPillar(ctx, true); err != nil && ctx.Err() == nil {
		d.Logger.Warn(err.Error())
	}
	return cmp.Or(context.Cause(ctx), failed)
}

// clearCache leaves the directories, which a transfer under way may be about to use.
func (d Deps) clearCache(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	root, err := os.OpenRoot(d.CacheDir)
	if errors.Is(err, fs.ErrNotExist) {
		return done(nil)
	}
	if err != nil {
		return done(err)
	}
	defer root.Close()
	return done(fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			err = root.Remove(path)
		}
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}))
}
