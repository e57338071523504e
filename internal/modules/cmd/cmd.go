// Package cmd has Salt's cmd family: the states and modules that run commands
// and scripts. What they print is outside text.
package cmd

import (
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/orchestrate"
)

type family struct {
	runner  *proc.Runner
	scripts *source.Fetcher
}

// Functions returns the family. Scripts named salt:// come from files.
func Functions(runner *proc.Runner, files source.Tree) []orchestrate.Function {
	f := family{runner, source.NewFetcher(files)}
	const module, state = orchestrate.Module, orchestrate.State
	return []orchestrate.Function{
		orchestrate.Define(about(module, "cmd.run", "Run a command, and return both of its streams as one text.", "cmd.shell"), f.command(merged, outcome.out)),
		orchestrate.Define(about(module, "cmd.run_all", "Run a command, and return its pid, retcode, stdout and stderr."), f.command(apart, outcome.all)),
		orchestrate.Define(about(module, "cmd.run_stdout", "Run a command, and return its standard output."), f.command(apart, outcome.out)),
		orchestrate.Define(about(module, "cmd.run_stderr", "Run a command, and return its standard error."), f.command(apart, outcome.err)),
		orchestrate.Define(about(module, "cmd.retcode", "Run a command, and return its exit code."), f.command(merged, outcome.exit)),
		orchestrate.Define(about(module, "cmd.run_bg", "Start a command in the background, and return its pid."), f.command(background, outcome.started)),
		orchestrate.Define(about(module, "cmd.script", "Fetch and run a script, and return its pid, retcode, stdout and stderr."), f.script(outcome.all)),
		orchestrate.Define(about(module, "cmd.script_retcode", "Fetch and run a script, and return its exit code."), f.script(outcome.exit)),
		orchestrate.Define(about(module, "cmd.exec_code", "Have an interpreter run some code, and return its standard output."), f.code(outcome.out)),
		orchestrate.Define(about(module, "cmd.exec_code_all", "Have an interpreter run some code, and return its pid, retcode, stdout and stderr."), f.code(outcome.all)),
		orchestrate.Define(readOnly(about(module, "cmd.which", "Return the path of a program, or null.")), which),
		orchestrate.Define(readOnly(about(module, "cmd.which_bin", "Return the path of the first of some programs that exists, or null.")), whichBin),
		orchestrate.Define(readOnly(about(module, "cmd.has_exec", "Report whether a program exists.")), hasExec),

		orchestrate.Define(about(state, "cmd.run", "Run a command."), f.runState),
		orchestrate.Define(about(state, "cmd.script", "Fetch and run a script."), f.scriptState),
		orchestrate.Define(readOnly(about(state, "cmd.wait", "Run a command only when a watched step changes.", "cmd.watch")), idle[stateArgs]),
		orchestrate.Define(readOnly(about(state, "cmd.wait_script", "Run a script only when a watched step changes.")), idle[scriptStateArgs]),
		orchestrate.Define(about(state, "cmd.mod_watch", "Run a step's command or script, as a watched step has changed."), f.modWatch),
	}
}

func about(kind orchestrate.Kind, name, help string, aliases ...string) orchestrate.About {
	return orchestrate.About{Kind: kind, Name: name, Aliases: aliases, Help: help, Unsupported: []string{
		"encoded_cmd", "log_callback", "output_encoding", "password", "pillar", "pillar_override", "pillarenv",
		"root", "runas_password", "use_vt", "windows_codepage",
	}}
}

func readOnly(a orchestrate.About) orchestrate.About {
	a.ReadOnly, a.Idempotent = true, true
	return a
}
