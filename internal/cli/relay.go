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
	"github.com/natron/natron/internal/relay"
)

func newRelay(a *app) *cobra.Command {
	return inForeground(a.serveRelay, &cobra.Command{
		Use:   "relay",
		Short: "Serve a site's minions, over one connection to the master",
		Long: `Run a relay in the foreground. A site's minions connect to it as to a master, and it
keeps one connection to the master that DIR/relay names, or else DIR/master. It stores
nothing but its keys, and never gives up on a master that is away.

SIGTERM or Ctrl-C stops it, and its minions go to the next relay of their list.`,
		Example: "  natron relay -c /etc/natron",
	})
}

func (a *app) serveRelay(ctx context.Context) error {
	settings, err := config.LoadRelay(config.RelayDir(a.configDir, a.linked))
	if err != nil {
		return err
	}
	r, err := relay.Start(ctx, settings, a.logger(&settings.Common))
	if errors.Is(err, lockfile.ErrHeld) {
		return fmt.Errorf("%w; stop that relay first, or give this one a root_dir of its own", err)
	}
	if err != nil {
		return err
	}
	a.herald(&settings.Common, slog.LevelInfo, "natron relay %s of the site %s listens on tls://%s, for the master at %s",
		settings.ID, settings.Site, r.Addr(), strings.Join(settings.MasterAddrs(), " or "))
	a.herald(&settings.Common, slog.LevelInfo, "its key, for the master's sites: %s", r.KeyFinger())
	a.herald(&settings.Common, slog.LevelInfo, "its certificate, for its minions' master_finger: %s", r.AuthorityFinger())
	return r.Run(ctx)
}
