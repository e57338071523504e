package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lockfile"
	"github.com/natron/natron/internal/master"
)

func newMaster(a *app) *cobra.Command {
	var daemon bool
	cmd := &cobra.Command{
		Use:   "master",
		Short: "Run the server, which takes events and runs runbooks",
		Long: `Run the server in the foreground. It takes events, matches them against the rules in
DIR/master, and runs what they start. Runs that were open when it last stopped go on.

SIGTERM or Ctrl-C stops it.`,
		Example: "  natron master -c ops",
		Args:    atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if daemon {
				return usageError{errors.New("the master stays in the foreground; drop --daemon, and start it from a service manager such as systemd")}
			}
			return a.serve(cmd.Context())
		},
	}
	cmd.Flags().BoolVarP(&daemon, "daemon", "d", false, "")
	cmd.Flags().Lookup("daemon").Hidden = true
	return cmd
}

func (a *app) serve(ctx context.Context) error {
	settings, err := config.LoadMaster(a.dir("master"))
	if err != nil {
		return err
	}
	m, err := master.Start(ctx, settings, a.logger(&settings.Common))
	if err != nil {
		return a.explainStart(ctx, err)
	}
	scheme := "http"
	if settings.HTTP.TLS() {
		scheme = "https"
	}
	a.herald(&settings.Common, slog.LevelInfo, "natron master is ready: HTTP on %s://%s, NATS on tls://%s, token in %s",
		scheme, m.HTTPAddr(), m.BusAddr(), tokenPath(settings))
	if err := m.Run(ctx); err != nil {
		// Said here, as any error after a signal would pass for the signal's doing.
		a.herald(&settings.Common, slog.LevelError, "natron: %v", err)
		return exit(exitFailure)
	}
	return nil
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
