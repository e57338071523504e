package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/heap"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/master"
)

func newMaster(a *app) *cobra.Command {
	return inForeground(a.serveMaster, &cobra.Command{
		Use:   "master",
		Short: "Run the server, which takes events and runs runbooks",
		Long: `Run the server in the foreground. It takes events, matches them against the rules in
DIR/master, and runs what they start. Runs that were open when it last stopped go on.

SIGTERM or Ctrl-C stops it.`,
		Example: "  natron master -c ops",
	})
}

// serveMaster starts the master anew after a full disk, as its store takes no write once one has failed.
func (a *app) serveMaster(ctx context.Context) error {
	heap.Govern(ctx)
	const longestPause = 30 * time.Second
	for pause := time.Second; ; pause = min(2*pause, longestPause) {
		settings, err := config.LoadMaster(a.dir("master"))
		if err != nil {
			return err
		}
		began, logger := time.Now(), a.logger(&settings.Common)
		m, err := master.Start(ctx, settings, logger)
		if err == nil {
			err = a.runMaster(ctx, m, settings)
		} else if !master.DiskFull(err) {
			return a.explainStart(ctx, err)
		}
		if err == nil {
			return nil
		}
		if errors.Is(err, history.ErrOvertaken) && ctx.Err() == nil {
			a.herald(&settings.Common, slog.LevelWarn, "natron master starts again, to rebuild its index: %v", history.ErrOvertaken)
			continue
		}
		// Said here, as any error after a signal would pass for the signal's doing.
		a.herald(&settings.Common, slog.LevelError, "natron: %v", err)
		if !master.DiskFull(err) || ctx.Err() != nil {
			return exit(exitFailure)
		}
		a.herald(&settings.Common, slog.LevelError, "natron master waits for room on the disk of %s, and then starts again", settings.DataDir())
		if time.Since(began) > longestPause {
			pause = time.Second
		}
		if err := master.AwaitRoom(ctx, settings, pause, logger); err != nil || ctx.Err() != nil {
			return a.explainStart(ctx, err)
		}
	}
}

func (a *app) runMaster(ctx context.Context, m *master.Master, settings *config.Master) error {
	scheme := "http"
	if settings.HTTP.TLS() {
		scheme = "https"
	}
	relays := ""
	if addr := m.RelayAddr(); addr != nil {
		relays = fmt.Sprintf("relays on tls://%s, ", addr)
	}
	a.herald(&settings.Common, slog.LevelInfo, "natron master is ready: HTTP on %s://%s, NATS on tls://%s, %stoken in %s",
		scheme, m.HTTPAddr(), m.BusAddr(), relays, tokenPath(settings))
	return m.Run(ctx)
}

func (a *app) explainStart(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return nil // stopped as asked, only early
	case errors.Is(err, lockfile.ErrHeld):
		return fmt.Errorf("%w; stop that master first, or give this one a root_dir of its own", err)
	case errors.Is(err, fs.ErrPermission):
		a.note("natron: %v", err)
		a.noteSettings()
		return exit(exitFailure)
	}
	return err
}

func tokenPath(settings *config.Master) string {
	return filepath.Join(settings.PKIDir(), master.TokenFile)
}
