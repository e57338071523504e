package cli

import (
	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/callargs"
)

func newOrch(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "orch RUNBOOK[,RUNBOOK...] [KEY=VALUE...]",
		Short: "Run a runbook, and show its steps as they finish",
		Long: `Run a runbook on the master, and show its steps as they finish. The runbook a.b is
the file a/b.sls below file_roots. Its input is called pillar.

Ctrl-C stops only the watching: the run goes on.`,
		Example: `  natron orch runbooks.deploy pillar='{app: shop, version: 3}'
  natron orch runbooks.deploy test=True     # say what would change`,
		Args: needs("the runbook to run, such as runbooks.deploy for runbooks/deploy.sls"),
	}
	return a.startsRun(cmd, func(words []string) api.Request {
		args, kwargs := callargs.Parse(words)
		return api.Request{Fun: "state.orchestrate", Args: args, Kwargs: kwargs}
	})
}
