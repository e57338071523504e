package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
)

// inForeground completes the command of a daemon. It knows Salt's --daemon, only to say what to do instead.
func inForeground(run func(context.Context) error, cmd *cobra.Command) *cobra.Command {
	daemon := cmd.Flags().BoolP("daemon", "d", false, "")
	cmd.Flags().Lookup("daemon").Hidden = true
	role := cmd.Name()
	cmd.Args = atMost(0)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *daemon {
			return usageError{fmt.Errorf("the %s stays in the foreground; drop --daemon, and start it from a service manager such as systemd", role)}
		}
		return run(cmd.Context())
	}
	return cmd
}
