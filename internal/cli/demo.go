package cli

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/demo"
	"github.com/natron/natron/internal/output"
)

func newDemo(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "See natron at work, with no set-up",
		Long: `Start a real master and minions in a temporary directory, and send several webhooks at
once. Each release is rolled out in batches, and a bad one is rolled back. Then show what
the minions' files hold, and clean up. It fails if anything is not as it says.`,
		Args: atMost(0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if a.format == output.Quiet {
				a.stdout = io.Discard
			}
			if err := demo.Run(cmd.Context(), a.stdout, a.printer(), a.logger(&config.Common{LogLevel: "error"})); err != nil {
				return err
			}
			return a.say("\nStart a set-up of your own with:  natron init ops")
		},
	}
}
