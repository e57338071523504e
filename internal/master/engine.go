package master

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/natron/natron/internal/builtin"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/modules/saltutil"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/internal/secrets"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// secretsKeyFile is in the directory of keys, and seals the secrets in the store.
const secretsKeyFile = "secrets.key"

// openEngine assembles what runs work with, and recovers them.
func (m *Master) openEngine(ctx context.Context, rules *reactor.Rules) error {
	s := m.settings
	processes := proc.New(filepath.Join(s.DataDir(), "processes"))
	if err := processes.Reap(); err != nil {
		m.logger.Warn("commands from before the crash may still be running", "error", err)
	}
	facts, err := grains.Open(&s.Common, "", m.logger)
	if err != nil {
		return err
	}
	if err := secrets.IdentityIn(s.PKIDir()).Ensure(); err != nil {
		return err
	}
	files := tree.New(s.FileRoots)
	plugged := plugins.NewSet(plugins.Files{Tree: files, Env: s.Saltenv}, s.DataDir(), processes, m.logger)
	plugged.Fill(ctx, facts)
	host := &orchestrate.Host{Renderer: renderers.New(s.RenderOptions()), Files: files, Now: time.Now}
	if m.pillar, err = pillar.New(pillar.Options{Settings: &s.Common, Host: host, Daemon: true, Log: m.logger}); err != nil {
		return err
	}
	m.fileSums.files, m.fileSums.pillar = files, tree.New(s.PillarRoots)
	var lead func(context.Context)
	if m.member != nil {
		lead = m.lead
	}
	m.driver, err = driver.Open(ctx, driver.Config{
		Store: m.store, Member: m.member, Partitions: m.partitions, Lead: lead,
		Dir: s.DataDir(), KeyFile: m.secretsKeyFile(), ID: s.ID, Rules: rules, MaxSteps: s.MaxSteps, Logger: m.logger,
		Observe: m.monitor.observe, Delegates: runners.Delegates,
		Retention: driver.Retention{MaxAge: s.KeepFor, MaxBytes: int64(s.MaxStoreMB) << 20, MinFree: int64(s.MinFreeMB) << 20},
		Stage: stage.Stage{
			Host: host, Tree: files, Opts: s.Opts, Grains: facts.Grains,
			Pillar: func(ctx context.Context, pillarenv string) (value.Map, error) {
				return m.pillar.Compile(ctx, pillar.Request{ID: s.ID, Grains: facts.Grains(), Pillarenv: pillarenv})
			},
		},
	})
	if err != nil {
		return err
	}
	fleetFunctions, err := m.openFleet(ctx, files)
	host.Functions = orchestrate.NewRegistry(slices.Concat(
		builtin.Functions(builtin.Deps{Tree: files, Processes: processes, Dir: s.DataDir(), Logger: m.logger, Pillar: m.pillar.Fetch}),
		runners.Functions(m.driver), fleetFunctions, saltutil.SyncFunctions(saltutil.Deps{RefreshGrains: plugged.Refresher(facts)}, true),
	)...).Or(plugged)
	host.Functions = m.withBridge(host.Functions)
	return err
}

func (m *Master) secretsKeyFile() string { return filepath.Join(m.settings.PKIDir(), secretsKeyFile) }

// emit stores an event of the master's own.
func (m *Master) emit(ctx context.Context, tag string, data value.Map) error {
	_, err := m.driver.Emit(ctx, reactor.Event{Tag: tag, Data: data, Source: "master"})
	return err
}
