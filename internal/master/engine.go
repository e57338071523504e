package master

import (
	"context"
	"path/filepath"
	"slices"
	"time"

	"github.com/natron/natron/internal/builtin"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/grains"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
)

// openDriver assembles what runs work with, and recovers them.
func (m *Master) openDriver(ctx context.Context, rules *reactor.Rules) (*driver.Driver, error) {
	s := m.settings
	processes := proc.New(filepath.Join(s.DataDir(), "processes"))
	if err := processes.Reap(); err != nil {
		m.logger.Warn("commands from before the crash may still be running", "error", err)
	}
	facts, err := grains.Open(&s.Common, "")
	if err != nil {
		return nil, err
	}
	files := tree.New(s.FileRoots)
	functions := builtin.Functions(builtin.Deps{Tree: files, Processes: processes, Dir: s.DataDir(), Logger: m.logger})
	host := &orchestrate.Host{
		Functions: orchestrate.NewRegistry(slices.Concat(functions, runners.Functions())...),
		Renderer:  renderers.New(renderers.Options{Default: s.Renderer}), Files: files, Now: time.Now,
	}
	return driver.Open(ctx, driver.Config{
		Conn: m.bus.Conn, Dir: s.DataDir(), KeyFile: filepath.Join(s.PKIDir(), "secrets.key"), ID: s.ID,
		Rules: rules, Host: host, Tree: files, Opts: s.Opts, Grains: facts.Grains(), MaxSteps: s.MaxSteps, Logger: m.logger,
	})
}
