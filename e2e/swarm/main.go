// Command swarm runs many real minions in one process, for the load test.
//
//	swarm DIR MASTER ID...
//
// Each minion has its settings, key and spool in DIR/ID. The swarm prints a line once
// all have a key, starts them when it reads a line, and ends with its input, so that it
// cannot outlive the test.
package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/minion"
)

// preparing is how many minions are made at a time, as each waits for the disk.
const preparing = 8

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "swarm:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) < 3 {
		return errors.New("usage: swarm DIR MASTER ID [ID...]")
	}
	dir, master, ids := args[0], args[1], args[2:]
	// Every minion warns of a master that has gone.
	logger := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelError}))

	minions := make([]*minion.Minion, len(ids))
	var made errgroup.Group
	made.SetLimit(preparing)
	for i, id := range ids {
		made.Go(func() (err error) {
			minions[i], err = prepare(filepath.Join(dir, id), id, master, logger.With("minion", id))
			return err
		})
	}
	if err := made.Wait(); err != nil {
		return err
	}
	fmt.Println("ready")

	input := bufio.NewReader(os.Stdin)
	if _, err := input.ReadString('\n'); err != nil {
		return fmt.Errorf("wait for the start: %w", err)
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	go func() {
		_, _ = io.Copy(io.Discard, input) // an error is an end too
		stop()
	}()
	running, ctx := errgroup.WithContext(ctx)
	for _, m := range minions {
		running.Go(func() error { return m.Run(ctx) })
	}
	return running.Wait()
}

func prepare(dir, id, master string, logger *slog.Logger) (*minion.Minion, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	text := fmt.Appendf(nil, "root_dir: .\nid: %s\nmaster: %s\n", id, master)
	if err := os.WriteFile(filepath.Join(dir, "minion"), text, 0o600); err != nil {
		return nil, err
	}
	settings, err := config.LoadMinion(dir)
	if err != nil {
		return nil, err
	}
	return minion.New(settings, logger)
}
