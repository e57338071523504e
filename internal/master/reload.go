package master

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/fsnotify/fsnotify"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/hooks"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

const (
	// An editor saves in several steps, and may leave the file empty in between.
	settleTime = 150 * time.Millisecond
	// Writes to other files in the directory put a reload off for no longer than this.
	maxSettleTime = 600 * time.Millisecond
)

// reloader keeps the rules and the webhooks in step with the settings on disk, all or nothing.
type reloader struct {
	*Master
	watcher *fsnotify.Watcher
}

// watchRules reloads the rules until ctx ends. Without a way to watch, the master serves on.
func (m *Master) watchRules(ctx context.Context) {
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		m.refuseReload(ctx, fmt.Errorf("edits to the rules need a restart, as the settings cannot be watched: %w", err))
		return
	}
	defer watcher.Close()
	r := reloader{m, watcher}
	var since time.Time
	// The first pass sets the watches, and sees an edit that came during the start.
	for due := time.NewTimer(0); ; {
		select {
		case <-ctx.Done():
			return
		case <-due.C:
			since = time.Time{}
			r.reload(ctx)
			continue
		case <-watcher.Events:
		case err := <-watcher.Errors:
			m.logger.Debug("reading the settings again, as an edit may have been missed", "error", err)
		}
		if since.IsZero() {
			since = time.Now()
		}
		due.Reset(min(settleTime, time.Until(since.Add(maxSettleTime))))
	}
}

func (r *reloader) reload(ctx context.Context) {
	r.watch()
	before := r.loaded.Load()
	settings, err := config.LoadMaster(r.settings.Dir)
	if err == nil && len(settings.Reactor) == 0 && len(before.Reactor) > 0 {
		// A file that is gone or empty is more likely on its way back than meant to end all rules.
		if info, statErr := os.Stat(settings.Files[0]); statErr != nil && before.Reactor[0].File == settings.Files[0] || statErr == nil && info.Size() == 0 {
			err = fmt.Errorf("%s is missing or empty; to have no rules, write reactor: []", settings.Files[0])
		}
	}
	var rules *reactor.Rules
	if err == nil && !sameRules(settings, before) {
		rules, err = Rules(settings)
	}
	var senders *hooks.Set
	if err == nil {
		senders, err = hooks.Load(settings)
	}
	if err != nil {
		r.refuseReload(ctx, err)
		return
	}
	// Before the rules, so that a new rule never serves without its new hook's check.
	r.hooks.Store(senders)
	if live := []string{"trust_event_text", "schedule", "webhooks"}; !value.Equal(settings.Opts.Without(live...), before.Opts.Without(live...)) {
		r.logger.Warn("settings other than the rules have changed; they take effect at the next start")
	}
	r.loaded.Store(settings)
	r.watch()
	if mended := r.reloadError.Swap(nil) != nil; rules == nil && !mended {
		return
	}
	if rules != nil {
		err = r.driver.SetRules(ctx, rules)
	}
	r.logger.Info("the rules have been reloaded", "rules", len(settings.Reactor))
	r.tell(ctx, "natron/rules/reloaded", value.F("rules", value.Int(len(settings.Reactor))), err)
}

// watch watches directories and not files, as editors and deploy tools replace those.
func (r *reloader) watch() {
	dirs := []string{r.settings.Dir, filepath.Join(r.settings.Dir, "master.d")}
	for _, file := range slices.Concat(r.loaded.Load().Files, r.hooks.Load().Files) {
		dirs = append(dirs, filepath.Dir(file))
		if target, err := filepath.EvalSymlinks(file); err == nil {
			dirs = append(dirs, filepath.Dir(target))
		}
	}
	slices.Sort(dirs)
	for _, dir := range slices.Compact(dirs) {
		_ = r.watcher.Add(dir) // one that does not exist yet shows in its parent when it does
	}
}

func sameRules(a, b *config.Master) bool {
	return a.TrustEventText == b.TrustEventText && value.Identical(a.Schedule, b.Schedule) &&
		slices.EqualFunc(a.Reactor, b.Reactor, func(x, y config.Located) bool { return value.Identical(x.Value, y.Value) })
}

// refuseReload says, once for each fault, that the rules on disk do not serve.
func (m *Master) refuseReload(ctx context.Context, cause error) {
	if before := m.reloadError.Swap(new(cause.Error())); before == nil || *before != cause.Error() {
		m.logger.Error("the rules were not reloaded, and the ones from before still serve", "cause", cause)
		m.tell(ctx, "natron/rules/refused", value.F("error", value.Str(cause.Error())), nil)
	}
}

func (m *Master) tell(ctx context.Context, tag string, fact value.Field, before error) {
	if err := errors.Join(before, m.emit(ctx, tag, value.NewMap(fact))); err != nil && ctx.Err() == nil {
		m.logger.Error("cannot record a change of the rules", "error", err)
	}
}

func (m *Master) lastReloadError() string {
	if message := m.reloadError.Load(); message != nil {
		return *message
	}
	return ""
}
