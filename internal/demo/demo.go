// Package demo shows natron at work: a real master, real webhooks and real runs,
// all in a temporary directory. It checks each thing that it claims.
package demo

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/master"
	"github.com/natron/natron/internal/output"
)

const (
	settings = `root_dir: .
file_roots: {base: [.]}
interface: 127.0.0.1
ret_port: 0
http: {host: 127.0.0.1, port: 0}
reactor:
`
	rule = `- name: deploy
  tag: salt/netapi/hook/deploy
  when: data.post.branch == "main"
  orchestrate: deploy
  pillar:
    app: $[[ data.post.app ]]
`
	runbook = `ship:
  cmd.run:
    - name: echo shipped {{ pillar['app'] }}
`
	// patience is far more than the demo needs, and keeps a fault from hanging it.
	patience = time.Minute
)

// Run plays the demo to w. It fails if anything is not as the demo says.
func Run(ctx context.Context, w io.Writer, printer output.Printer, logger *slog.Logger) (err error) {
	dir, err := os.MkdirTemp("", "natron-demo")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	loaded, err := install(dir)
	if err != nil {
		return err
	}
	ctx, stop := context.WithTimeout(ctx, patience)
	defer stop()
	m, err := master.Start(ctx, loaded, logger)
	if err != nil {
		return err
	}
	stopped := make(chan error, 1)
	go func() { stopped <- m.Run(ctx) }()

	s := sender{url: "http://" + m.HTTPAddr().String() + "/hook/deploy", token: m.Token(), master: client.New(client.Config{Socket: loaded.Socket()})}
	err = play(ctx, s, screen{w, printer})
	stop()
	return errors.Join(err, <-stopped)
}

func install(dir string) (*config.Master, error) {
	if err := errors.Join(
		os.WriteFile(filepath.Join(dir, "master"), []byte(settings+rule), 0o600),
		os.WriteFile(filepath.Join(dir, "deploy.sls"), []byte(runbook), 0o600),
	); err != nil {
		return nil, err
	}
	return config.LoadMaster(dir)
}

func play(ctx context.Context, s sender, out screen) error {
	if err := out.opening(); err != nil {
		return err
	}
	began := time.Now()
	results, err := s.sendAll(ctx, hooks())
	if err != nil {
		return err
	}
	took := time.Since(began)
	if err := out.results(s.url, results); err != nil {
		return err
	}
	for _, r := range results {
		err = errors.Join(err, r.check())
	}
	if err != nil {
		return err
	}
	return out.closing(took)
}
