package cli

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/internal/scaffold"
)

func newInit(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init DIR",
		Short: "Write a small working set-up to start from",
		Long: `Write settings for a master and a minion, two rules and two runbooks into DIR. They work
as they are, for any user, and listen only on this machine. No file that is already there
is replaced.`,
		Example: "  natron init ops\n  natron init second --port 8001 --ret-port 4507",
		Args:    cobra.MatchAll(needs("the directory to write, such as ops or ."), atMost(1)),
	}
	var ports scaffold.Ports
	cmd.Flags().Uint16Var(&ports.Webhooks, "port", 8000, "the `PORT` for webhooks")
	cmd.Flags().Uint16Var(&ports.Minions, "ret-port", 4506, "the `PORT` that minions connect to")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if ports.Webhooks == 0 || ports.Minions == 0 || ports.Webhooks == ports.Minions {
			return usageError{errors.New("--port and --ret-port must differ, and be from 1 to 65535")}
		}
		files, err := scaffold.Write(args[0], ports)
		if err != nil {
			return err
		}
		if !a.forPeople() {
			return a.printData(files)
		}
		return a.welcome(args[0], files)
	}
	return cmd
}

func (a *app) welcome(dir string, files []scaffold.File) error {
	settings, err := config.LoadMaster(dir)
	if err != nil {
		return err
	}
	var rows [][]output.Cell
	for _, file := range files {
		rows = append(rows, []output.Cell{{}, {Text: filepath.Join(dir, file.Name), Color: output.Cyan}, {Text: file.Purpose}})
	}
	token, err := filepath.Rel(settings.Dir, tokenPath(settings))
	if err != nil {
		return err
	}
	return errors.Join(a.say("Wrote:\n"), a.rows(rows...), a.say("%s", nextSteps(shellWords(program()), shellWords(settings.Dir), token, settings.HTTP.Addr())))
}

func nextSteps(natron, dir, token, addr string) string {
	return fmt.Sprintf(`
Start the master:

  cd %[2]s
  %[1]s master

Then, in another terminal, send it an event, run a runbook by hand, call its
webhook, and see what ran:

  cd %[2]s
  %[1]s emit hello name=Ada --wait
  %[1]s orch runbooks.deploy pillar='{app: blog, version: v1}'
  curl http://%[4]s/hook/deploy \
    -H "Authorization: Bearer $(cat %[3]s)" \
    -d '{"app": "shop", "version": "v2", "branch": "main"}'
  %[1]s runs list

To add a minion, start it in a third terminal:

  cd %[2]s
  %[1]s minion

Then accept its key, and ping it:

  cd %[2]s
  %[1]s key -a web1 -y
  %[1]s exec web1 test.ping

To see it all in a browser, open http://%[4]s/ui/ and log in with this token:

  cd %[2]s
  %[1]s token create me admin`, natron, dir, token, addr)
}
