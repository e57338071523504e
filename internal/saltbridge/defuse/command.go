package defuse

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/shell"
	"github.com/natron/natron/value"
)

// command moves the outside text of a command into its environment, as natron's own minions do.
func command(c Call) (Call, error) {
	switch c.Fun {
	case "cmd.which", "cmd.which_bin", "cmd.has_exec":
		return c, nil
	case "cmd.run", "cmd.shell", "cmd.run_all", "cmd.run_stdout", "cmd.run_stderr", "cmd.retcode", "cmd.run_bg":
	default:
		err := c.refuseOutside("cannot be kept as data in Salt's "+c.Fun+", but for its env and stdin", "env", "stdin")
		return c, cmp.Or(err, checkEnv(c.Kwargs.Get("env")), checkInput(c.Kwargs))
	}
	// From the third on, these functions differ in the order of their arguments.
	names := []string{"cmd", "cwd"}
	if c.Args.Len() > len(names) {
		return c, fmt.Errorf("with outside text, give the arguments of %s after cmd and cwd by name", c.Fun)
	}
	for i, arg := range c.Args.All() {
		c.Kwargs = c.Kwargs.With(names[i], arg)
	}
	c.Args = value.List{}
	err := cmp.Or(
		c.checkTemplate(), eachString(c.Kwargs.Get("cwd"), checkPath), checkEnv(c.Kwargs.Get("env")), checkInput(c.Kwargs),
		c.refuseOutside("would choose how Salt runs the command", "cmd", "cwd", "env", "stdin", "runas", "group", "timeout"),
	)
	if err == nil && value.Marks(c.Kwargs.Get("cmd"))&value.Outside != 0 {
		c.Kwargs, err = rewrite(c.Kwargs)
	}
	return c, err
}

func rewrite(kwargs value.Map) (value.Map, error) {
	words, err := coerce.Texts(kwargs.Get("cmd"))
	if err != nil {
		return kwargs, fmt.Errorf("the command: %w", err)
	}
	if _, isList := kwargs.Get("cmd").(value.List); !isList {
		if given := kwargs.Get("python_shell"); given == nil || value.Truth(given) {
			return forShell(kwargs, words[0])
		}
		if words, err = shell.Split(words[0]); err != nil {
			return kwargs, err
		}
	}
	args, err := shell.Args(words)
	return kwargs.With("cmd", value.Strings(args...)).With("python_shell", value.Bool(false)), err
}

// forShell leaves no outside text in the command, so a shell of another kind can only fail on it.
func forShell(kwargs value.Map, text value.String) (value.Map, error) {
	program, _ := kwargs.Get("shell").(value.String)
	script, err := shell.Prepare(text, cmp.Or(program.Text(), "/bin/sh"))
	var env value.Map
	for _, item := range callargs.List(kwargs.Get("env")).All() {
		env = env.Merge(item.(value.Map))
	}
	for _, entry := range script.Env {
		name, content, _ := strings.Cut(entry, "=")
		env = env.With(name, value.Str(content))
	}
	return kwargs.With("cmd", value.Str(script.Text)).With("env", env).With("python_shell", value.Bool(true)), err
}

func checkEnv(env value.Value) error {
	for _, item := range callargs.List(env).All() {
		variables, ok := item.(value.Map)
		if !ok {
			return fmt.Errorf("env: got %s, want NAME: value", value.TypeName(item))
		}
		for name, content := range variables.All() {
			err := refuseIn(name, "would name an environment variable")
			if err == nil && slices.Contains([]string{"BASH_ENV", "PS4"}, fmt.Sprint(name)) {
				err = refuseIn(content, "would be expanded by the shell")
			}
			if err != nil {
				return fmt.Errorf("env: %w", err)
			}
		}
	}
	return nil
}

// checkInput refuses a \n that Salt would turn into a line break. In 3006, stdin_raw_newlines only makes the call fail.
func checkInput(kwargs value.Map) error {
	input, _ := kwargs.Get("stdin").(value.String)
	for i, text := 0, input.Text(); i+1 < len(text) && !value.Truth(kwargs.Get("stdin_raw_newlines")); i++ {
		if text[i:i+2] == `\n` && guard.IsOutside(input.Slice(i, i+2)) {
			return fmt.Errorf("pass it in env, not stdin: %w", guard.Refuse(input, `holds \n, which Salt would turn into a line break`))
		}
	}
	return nil
}
