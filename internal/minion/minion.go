// Package minion assembles a minion: the daemon, and a single call beside it.
//
// Package link keeps the connection, agent speaks the protocol over it, and spool is
// what outlasts a restart. This package gives them the functions that jobs run.
// Nothing is global, so one process can hold any number of minions.
package minion

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/minion/agent"
	"github.com/natron/natron/internal/minion/link"
	"github.com/natron/natron/internal/minion/spool"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/wire"
)

const (
	// KeyFile is the minion's identity, in its directory of keys.
	KeyFile = "minion.nkey"
	// jobPatience is how long a job waits for a file or its pillar while the master is away.
	jobPatience = 5 * time.Minute
	// mineRetry is the first pause after an update of the mine has failed.
	mineRetry = 5 * time.Second
)

// Minion is the daemon.
type Minion struct {
	settings  *config.Minion
	logger    *slog.Logger
	processes *proc.Runner
	host      *host
	agent     *agent.Agent
}

// New returns a daemon that holds nothing open. It makes the minion's key, if there is none.
func New(settings *config.Minion, logger *slog.Logger) (*Minion, error) {
	if err := settings.CheckUser(); err != nil {
		return nil, err
	}
	l, err := newLink(context.Background(), settings, filepath.Join(settings.PKIDir(), KeyFile), link.Config{Role: wire.Daemon, Patience: jobPatience, Logger: logger})
	if err != nil {
		return nil, err
	}
	m := &Minion{settings: settings, logger: logger, processes: proc.New(filepath.Join(settings.DataDir(), "commands"))}
	if m.host, err = newHost(settings, l, logger); err != nil {
		return nil, err
	}
	m.agent = agent.New(agent.Config{ID: settings.ID, Link: l, Grains: m.host.grains, Perform: m.host.perform, Logger: logger})
	m.host.equip(m.processes, m.agent)
	if err := m.checkDuties(); err != nil {
		return nil, err
	}
	return m, nil
}

// newLink completes c from the settings.
func newLink(ctx context.Context, s *config.Minion, keyFile string, c link.Config) (_ *link.Link, err error) {
	// Before the key is made, as the id may be part of its path.
	if err := wire.CheckID(s.ID); err != nil {
		return nil, err
	}
	if c.Key, err = link.OpenKey(ctx, keyFile); err != nil {
		return nil, fmt.Errorf("the minion's key: %w", err)
	}
	c.ID, c.Masters, c.Shuffle = s.ID, s.MasterAddrs(), s.RandomMaster
	c.Fingers, c.PinDir = s.MasterFingers, filepath.Join(s.PKIDir(), "masters")
	return link.New(c)
}

// Run serves until ctx ends, and then stops within 10 s, with the commands of its
// jobs. A master that is away is no error. Call it once.
func (m *Minion) Run(ctx context.Context) (err error) {
	dir := m.settings.DataDir()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	unlock, err := lockfile.Claim(filepath.Join(dir, "lock"))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, unlock()) }()
	// Before their jobs are reported as lost, after which the master may send the next.
	if err := m.processes.Reap(); err != nil {
		m.logger.Error("some commands that the last minion left are still running", "error", err)
	}
	m.host.plugins.Fill(ctx, m.host.grains)
	s, err := openSpool(filepath.Join(dir, "spool"), spoolKeyFile(m.settings), m.logger)
	if err != nil {
		return err
	}
	tended := make(chan struct{})
	go func() {
		defer close(tended)
		m.tend(ctx, s)
	}()
	overdue, cancel := context.WithCancel(context.Background())
	defer cancel()
	context.AfterFunc(ctx, func() { time.AfterFunc(agent.Grace, cancel) })
	m.agent.Run(ctx, s)
	select {
	case <-tended:
	case <-overdue.Done(): // a beacon, or a function of the mine, is stuck
	}
	return s.Close()
}

// tend does what the minion does unasked, until ctx ends.
func (m *Minion) tend(ctx context.Context, s *spool.Spool) {
	var wg sync.WaitGroup
	defer wg.Wait()
	wg.Go(func() { m.keepDuties(ctx, s) })
	select {
	case <-m.agent.Greeted():
	case <-ctx.Done():
		return
	}
	wg.Go(func() { newOutbox(m.settings, m.host.link.Client(), m.logger).keepEmpty(ctx) })
	m.keepMine(ctx)
}

// keepMine fetches the pillar, and then keeps the mine up to date.
func (m *Minion) keepMine(ctx context.Context) {
	interval := time.Duration(m.settings.MineInterval) * time.Minute
	for retry := mineRetry; ; {
		pause := interval
		switch err := m.updateMine(ctx); {
		case ctx.Err() != nil, err == nil && !m.settings.MineEnabled:
			return
		case err == nil:
			retry = mineRetry
		default:
			m.logger.Warn(err.Error())
			pause, retry = min(retry, interval), min(2*retry, interval)
		}
		if !sleep.For(ctx, pause) {
			return
		}
	}
}

func (m *Minion) updateMine(ctx context.Context) error {
	if _, err := m.host.pillar.known(ctx); err != nil || !m.settings.MineEnabled {
		return err
	}
	_, err := m.host.perform(ctx, wire.Job{Fun: "mine.update"}, nil)
	return err
}
