package cmd

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/shell"
	"github.com/natron/natron/value"
)

// options are the arguments that every way of running a command takes. The
// first few are in Salt's order, as they may be given by position.
type options struct {
	place
	settings
}

type place struct {
	Cwd value.String `arg:"cwd" help:"the working directory; by default the user's home"`
}

type settings struct {
	Stdin          value.String  `arg:"stdin" help:"the command's input, in which \\n is a newline"`
	Runas          string        `arg:"runas" help:"the user to run as"`
	Group          string        `arg:"group" help:"the group to run in"`
	Shell          value.String  `arg:"shell" help:"the shell; by default $SHELL if that is a Bourne shell, or else /bin/sh"`
	PythonShell    bool          `arg:"python_shell" default:"True" help:"False splits the command into words, and runs it without a shell"`
	Env            value.Value   `arg:"env" help:"environment variables, as a map or a list of maps"`
	CleanEnv       bool          `arg:"clean_env" help:"leave out natron's own environment"`
	Template       value.String  `arg:"template" help:"jinja or pongo2, to render the command or script first"`
	Rstrip         bool          `arg:"rstrip" default:"True" help:"drop white space from the end of the output"`
	Umask          string        `arg:"umask" help:"the umask, in octal"`
	PrependPath    value.String  `arg:"prepend_path" help:"directories to put before PATH"`
	Timeout        time.Duration `arg:"timeout" help:"end the command, with its children, after this long"`
	ResetLocale    bool          `arg:"reset_system_locale" default:"True" help:"run in the C locale"`
	RawNewlines    bool          `arg:"stdin_raw_newlines" help:"leave \\n in stdin as it is"`
	RedirectStderr bool          `arg:"redirect_stderr" help:"send standard error to standard output"`
	HideOutput     bool          `arg:"hide_output" help:"return no output"`
	Loglevel       string        `arg:"output_loglevel" help:"accepted: natron logs neither commands nor their output"`
	IgnoreRetcode  bool          `arg:"ignore_retcode" help:"a module succeeds whatever the exit code; a state does not"`
	RaiseErr       bool          `arg:"raise_err" help:"a module that fails returns nothing, so a template that calls it fails too"`
	OKCodes        value.Value   `arg:"success_retcodes" help:"exit codes that count as 0"`
	OKStdout       value.Value   `arg:"success_stdout" help:"texts that make the exit code 0 if standard output holds one"`
	OKStderr       value.Value   `arg:"success_stderr" help:"texts that make the exit code 0 if standard error holds one"`
	Background     bool          `arg:"bg" help:"do not wait for the command, and discard its output"`
	Saltenv        string        `arg:"saltenv" help:"the environment of scripts and templates"`
}

// process describes all but the program and its arguments.
func (o options) process(ctx context.Context) (c proc.Command, err error) {
	c = proc.Command{Stdin: o.input(), Timeout: o.Timeout, MergeStderr: o.RedirectStderr}
	if o.Runas != "" || o.Group != "" {
		if c.Account, err = proc.LookupAccount(ctx, o.Runas, o.Group); err != nil {
			return c, err
		}
	}
	if o.Umask != "" {
		mask, err := strconv.ParseUint(o.Umask, 8, 9)
		if err != nil {
			return c, fmt.Errorf("umask: got %q, want an octal number such as 022", o.Umask)
		}
		c.Umask = new(fs.FileMode(mask))
	}
	if c.Dir, err = o.directory(c.Account); err != nil {
		return c, fmt.Errorf("cwd: %w", err)
	}
	c.Env, err = o.environment(c.Account)
	return c, err
}

// input turns \n into a newline only where the author wrote it.
func (o options) input() string {
	var b strings.Builder
	for text, m := range o.Stdin.Stretches() {
		if m == 0 && !o.RawNewlines {
			text = strings.ReplaceAll(text, `\n`, "\n")
		}
		b.WriteString(text)
	}
	return b.String()
}

func isDir(path string) bool {
	info, err := os.Stat(path + "/.") // fails too if it cannot be entered
	return err == nil && info.IsDir() && filepath.IsAbs(path)
}

func (o options) directory(account *proc.Account) (string, error) {
	dir, err := guard.Path(o.Cwd)
	switch {
	case err != nil:
		return "", err
	case dir != "" && !isDir(dir):
		return "", fmt.Errorf("%q is not the absolute path of a directory", o.Cwd)
	case dir != "":
		return dir, nil
	}
	home := os.Getenv("HOME")
	if account != nil {
		home = account.Home
	}
	if isDir(home) {
		return home, nil
	}
	return "/", nil
}

func (o options) environment(account *proc.Account) ([]string, error) {
	env := []string{}
	if !o.CleanEnv {
		env = proc.Environ()
	}
	if account != nil {
		env = append(env, "HOME="+account.Home, "USER="+account.Name, "LOGNAME="+account.Name)
	}
	if o.ResetLocale {
		for category := range strings.FieldsSeq("CTYPE NUMERIC TIME COLLATE MONETARY MESSAGES PAPER NAME ADDRESS TELEPHONE MEASUREMENT IDENTIFICATION") {
			env = append(env, "LC_"+category+"=C")
		}
		env = append(env, "LANGUAGE=C")
	}
	given, err := variables(o.Env)
	if err != nil {
		return nil, fmt.Errorf("env: %w", err)
	}
	env = append(env, given...)
	if o.PrependPath.Len() == 0 {
		return env, nil
	}
	dirs, err := guard.Trusted(o.PrependPath, "would choose the programs that commands find")
	if err != nil {
		return nil, fmt.Errorf("prepend_path: %w", err)
	}
	if rest := proc.Getenv(env, "PATH"); rest != "" {
		dirs += ":" + rest
	}
	return append(env, "PATH="+dirs), nil
}

// variables reads the env argument.
func variables(given value.Value) ([]string, error) {
	var env []string
	for _, item := range callargs.List(given).All() {
		entries, ok := item.(value.Map)
		if !ok {
			return nil, fmt.Errorf("got %s, want NAME: value", value.TypeName(item))
		}
		for k, v := range entries.All() {
			entry, err := variable(k, v)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", value.JSON(k), err)
			}
			env = append(env, entry)
		}
	}
	return env, nil
}

func variable(k, v value.Value) (string, error) {
	key, err := coerce.Text(k)
	if err != nil {
		return "", err
	}
	name, err := guard.Trusted(key, "would name an environment variable")
	if err != nil {
		return "", err
	}
	var text value.String
	if v != nil {
		if text, err = coerce.Text(v); err != nil {
			return "", err
		}
	}
	switch {
	case name == "" || strings.ContainsAny(name, "=\x00"):
		return "", errors.New("that is no name for a variable")
	case strings.Contains(text.Text(), "\x00"):
		return "", errors.New("the value holds a NUL byte")
	case guard.IsOutside(text) && (name == "BASH_ENV" || name == "PS4"):
		return "", guard.Refuse(text, "would be expanded by the shell")
	}
	return name + "=" + text.Text(), nil
}

// arguments returns the program's arguments for a command, which is a text or a
// list of words, and what they need in the environment.
func (o options) arguments(command value.Value) (args, env []string, err error) {
	words, err := coerce.Texts(command)
	if err != nil {
		return nil, nil, fmt.Errorf("the command: %w", err)
	}
	if _, isList := command.(value.List); !isList {
		if o.PythonShell {
			return o.shellArguments(words[0])
		}
		if words, err = shell.Split(words[0]); err != nil {
			return nil, nil, err
		}
	}
	args, err = shell.Args(words)
	return args, nil, err
}

func (o options) shellArguments(command value.String) (args, env []string, err error) {
	program, err := guard.Trusted(o.Shell, "would choose the shell")
	if err != nil {
		return nil, nil, err
	}
	if program == "" {
		// A service's $SHELL is often nologin.
		if program = os.Getenv("SHELL"); !shell.Known(program) {
			program = "/bin/sh"
		}
	}
	script, err := shell.Prepare(command, program)
	return []string{program, "-c", script.Text}, script.Env, err
}
