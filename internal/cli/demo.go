package cli

import (
	"context"
	"errors"
	"io"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/demo"
	"github.com/natron/natron/internal/output"
)

func newDemo(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See natron at work, with no set-up",
		Long: `Start a real master and minions in a temporary directory, and send several webhooks at
once. Each release is rolled out in batches, and a bad one is rolled back. Then show what
the minions' files hold, and clean up. It fails if anything is not as it says.`,
		Example: "  natron demo\n  natron demo --serve",
		Args:    atMost(0),
	}
	serve := cmd.Flags().Bool("serve", false, "keep running with a stream of events, and print a link to the console")
	port := cmd.Flags().Uint16("port", 0, "with --serve, the `PORT` of the console; by default a free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		logger := a.logger(&config.Common{LogLevel: "error"})
		switch {
		case *serve:
			return a.serveDemo(cmd.Context(), int(*port), logger)
		case *port != 0:
			return usageError{errors.New("--port goes with --serve")}
		case a.format == output.Quiet:
			a.stdout = io.Discard
		}
		if err := demo.Run(cmd.Context(), a.stdout, a.printer(), logger); err != nil {
			return err
		}
		return a.say("\nSee it in a browser with:         natron demo --serve\nStart a set-up of your own with:  natron init ops")
	}
	return cmd
}

func (a *app) serveDemo(ctx context.Context, port int, logger *slog.Logger) error {
	err := demo.Serve(ctx, port, logger, func(at demo.Showing) error {
		if !a.forPeople() {
			return a.printData(at)
		}
		return a.say(`A master and its minions are running, and webhooks keep coming. This link logs you in:

  %s

Commands work too, and edits to the files take effect at once:

  %s -c %s runs list

Ctrl-C stops it all, and removes the files.`, at.Link, shellWords(program()), shellWords(at.Dir))
	})
	if ctx.Err() != nil {
		return nil // stopped as asked
	}
	return err
}
