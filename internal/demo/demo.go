// Package demo shows natron at work: a real master, real minions and real webhooks,
// all in a temporary directory. It checks each thing that it claims.
package demo

import (
	"context"
	"embed"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"time"

	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/master"
	"github.com/natron/natron/internal/output"
)

var (
	//go:embed tree showcase
	trees embed.FS
	//go:embed tree/master.d/rules.conf
	rule string
	//go:embed tree/states/deploy.sls
	runbook string
)

// patience is far more than the demo needs, and keeps a fault from hanging it.
const patience = time.Minute

// Run plays the demo to w. It fails if anything is not as the demo says.
func Run(ctx context.Context, w io.Writer, printer output.Printer, logger *slog.Logger) error {
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	return withMaster(ctx, "tree", 0, logger, func(s sender, f fleet) error {
		return f.during(ctx, machines(), func(ctx context.Context) error { return play(ctx, s, f, screen{w, printer}) })
	})
}

// withMaster runs a master on a copy of one of the trees, for as long as work takes.
func withMaster(ctx context.Context, tree string, port int, logger *slog.Logger, work func(sender, fleet) error) (err error) {
	dir, err := os.MkdirTemp("", "natron-demo")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	settings, err := install(dir, tree)
	if err != nil {
		return err
	}
	settings.HTTP.Port = port
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m, err := master.Start(ctx, settings, logger)
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- m.Run(ctx) }()

	s := sender{url: "http://" + m.HTTPAddr().String(), token: m.Token(), master: client.New(client.Config{Socket: settings.Socket()})}
	err = work(s, fleet{dir: dir, master: m.BusAddr(), logger: logger})
	stop()
	return errors.Join(err, <-stopped)
}

func install(dir, tree string) (*config.Master, error) {
	files, err := fs.Sub(trees, tree)
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return nil, err
	}
	return config.LoadMaster(dir)
}

func play(ctx context.Context, s sender, f fleet, out screen) error {
	if err := errors.Join(awaitEvents(ctx, s.master, "salt/minion/*/start", len(machines())), out.opening()); err != nil {
		return err
	}
	began := time.Now()
	results, err := s.sendAll(ctx, hooks())
	if err != nil {
		return err
	}
	took := time.Since(began)
	found, err := f.inspect()
	if err != nil {
		return err
	}
	faults := []error{out.results(s.url+"/hook/deploy", results), out.machines(found), checkMachines(found)}
	for _, r := range results {
		faults = append(faults, r.check())
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	return out.closing(took)
}
