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
	//go:embed tree
	tree embed.FS
	//go:embed tree/master.d/rules.conf
	rule string
	//go:embed tree/states/deploy.sls
	runbook string
)

// patience is far more than the demo needs, and keeps a fault from hanging it.
const patience = time.Minute

// Run plays the demo to w. It fails if anything is not as the demo says.
func Run(ctx context.Context, w io.Writer, printer output.Printer, logger *slog.Logger) (err error) {
	dir, err := os.MkdirTemp("", "natron-demo")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	settings, err := install(dir)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	m, err := master.Start(ctx, settings, logger)
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- m.Run(ctx) }()

	s := sender{url: "http://" + m.HTTPAddr().String() + "/hook/deploy", token: m.Token(), master: client.New(client.Config{Socket: settings.Socket()})}
	f := fleet{dir: dir, master: m.BusAddr().String(), logger: logger}
	err = f.during(ctx, func(ctx context.Context) error { return play(ctx, s, f, screen{w, printer}) })
	stop()
	return errors.Join(err, <-stopped)
}

func install(dir string) (*config.Master, error) {
	files, err := fs.Sub(tree, "tree")
	if err != nil {
		return nil, err
	}
	if err := os.CopyFS(dir, files); err != nil {
		return nil, err
	}
	return config.LoadMaster(dir)
}

func play(ctx context.Context, s sender, f fleet, out screen) error {
	if err := errors.Join(awaitMinions(ctx, s.master), out.opening()); err != nil {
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
	faults := []error{out.results(s.url, results), out.machines(found), checkMachines(found)}
	for _, r := range results {
		faults = append(faults, r.check())
	}
	if err := errors.Join(faults...); err != nil {
		return err
	}
	return out.closing(took)
}
