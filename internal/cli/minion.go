package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/minion"
)

func newMinion(a *app) *cobra.Command {
	return inForeground(a.serveMinion, &cobra.Command{
		Use:   "minion",
		Short: "Run the agent, which does a master's jobs on this machine",
		Long: `Run the agent in the foreground. It connects to the master that DIR/minion names, waits
until its key is accepted there, and does the jobs that it is sent. It never gives up
on a master that is away.

SIGTERM or Ctrl-C stops it within 10 s, with the commands of its jobs.`,
		Example: "  natron minion -c /etc/natron",
	})
}

func (a *app) serveMinion(ctx context.Context) error {
	settings, err := config.LoadMinion(a.dir("minion"))
	if err != nil {
		return err
	}
	logger := a.logger(&settings.Common)
	slog.SetDefault(logger) // or what has no logger of its own would break the log's format
	m, err := minion.New(settings, logger)
	if err != nil {
		return err
	}
	a.herald(&settings.Common, slog.LevelInfo, "natron minion %s is starting, for the master at %s", settings.ID, strings.Join(settings.MasterAddrs(), " or "))
	if err = m.Run(ctx); errors.Is(err, lockfile.ErrHeld) {
		return fmt.Errorf("%w; stop that minion first, or give this one a root_dir of its own", err)
	}
	if err != nil {
		// Said here, as any error after a signal would pass for the signal's doing.
		a.herald(&settings.Common, slog.LevelError, "natron: %v", err)
		return exit(exitFailure)
	}
	return nil
}
