package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/natron/natron/internal/guard"
)

const deedCommand = "would be the command itself"

// call checks one command, given its words and the text that it can read.
func (c checker) call(words []string, input string) error {
	if len(words) == 0 {
		return nil
	}
	if err := c.program(words[0]); err != nil {
		return err
	}
	name, args := path.Base(words[0]), words[1:]
	if w, ok := wrapperNamed(name); ok {
		return c.wrapped(name, w, args, input)
	}
	switch name {
	case "eval":
		return c.code(strings.Join(args, " "), name)
	case "trap":
		return each(args, func(arg string) error { return c.code(arg, name) })
	case "source", ".":
		return c.scriptFile(name, args, input)
	case "alias":
		return c.forbid(strings.Join(args, " "), deedCommand)
	case "let":
		return each(args, c.number)
	case "export", "declare", "typeset", "local", "readonly":
		return c.declaration(args)
	case "unset", "read", "mapfile", "readarray":
		return each(wrapper{short: "dinNpstuO"}.operands(args), c.name)
	case "printf", "test", "[":
		if i := slices.Index(args, "-v"); i >= 0 && i+1 < len(args) && (i == 0 || name != "printf") {
			return c.name(args[i+1])
		}
		return nil
	case "echo":
		return nil
	case "find":
		return c.find(args)
	}
	if isShell(name) {
		return c.shell(name, args, input)
	}
	return c.embedded(args)
}

// program lets outside text pick one directory on the way to the author's
// program, as in /srv/{{ app }}/deploy, and nothing more.
func (c checker) program(word string) error {
	if !c.hasOutside(word) {
		return nil
	}
	dir, file := path.Split(word)
	first, _, _ := strings.Cut(dir, "/")
	if c.hasOutside(file) || c.hasOutside(first) || strings.Contains(word, " ") {
		return refuse(c.command, deedCommand)
	}
	for _, h := range c.holes.outsideIn(dir) {
		if h.text == "" || strings.Contains(h.text, "/") {
			return refuse(c.command, deedCommand)
		}
	}
	_, err := guard.Path(c.holes.restore(word))
	return err
}

func isShell(name string) bool {
	return Known(name) || slices.Contains([]string{"csh", "tcsh", "fish"}, path.Base(name))
}

// shellArgs returns a shell's one-letter options and its operands.
func shellArgs(args []string) (flags string, operands []string) {
	for len(args) > 0 && (strings.HasPrefix(args[0], "-") || strings.HasPrefix(args[0], "+")) {
		arg, long := args[0], strings.HasPrefix(args[0], "--")
		args = args[1:]
		if !long {
			flags += arg
		}
		if takesValue := arg == "--rcfile" || arg == "--init-file" || !long && strings.ContainsAny(arg[len(arg)-1:], "oO"); takesValue {
			args = args[min(1, len(args)):]
		}
	}
	return flags, args
}

func (c checker) shell(name string, args []string, input string) error {
	flags, operands := shellArgs(args)
	switch {
	case c.hasOutside(flags):
		return refuse(c.command, "would be an option of "+name)
	case strings.Contains(flags, "c") && len(operands) > 0:
		return c.code(operands[0], name+" -c")
	case strings.Contains(flags, "s"):
		return c.code(input, name)
	}
	return c.scriptFile(name, operands, input)
}

// scriptFile checks a command that runs the file named first in args, or else its input.
func (c checker) scriptFile(name string, args []string, input string) error {
	if len(args) == 0 || args[0] == unknown || strings.HasPrefix(args[0], "/dev/") {
		if err := c.code(input, name); err != nil || len(args) == 0 {
			return err
		}
	}
	return c.program(args[0])
}

// embedded checks a shell among the arguments of some other program, as in
// `docker exec web sh -c ...`.
func (c checker) embedded(args []string) error {
	for i, arg := range args {
		if !isShell(arg) {
			continue
		}
		if flags, _ := shellArgs(args[i+1:]); strings.Contains(flags, "c") {
			return c.shell(path.Base(arg), args[i+1:], "")
		}
	}
	return nil
}

func (c checker) find(args []string) error {
	for i, arg := range args {
		if slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, arg) {
			if err := c.call(args[i+1:], ""); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c checker) wrapped(name string, w wrapper, args []string, input string) error {
	if name == "command" && len(args) > 0 && strings.EqualFold(args[0], "-v") {
		return nil // only looks the command up
	}
	if script, ok := w.script(args); ok {
		return c.code(script, name)
	}
	rest := w.command(args)
	for w.assigns && len(rest) > 0 && strings.Contains(rest[0], "=") {
		variable, _, _ := strings.Cut(rest[0], "=")
		if err := c.name(variable); err != nil {
			return err
		}
		rest = rest[1:]
	}
	switch {
	case w.joins:
		return c.code(strings.Join(rest, " "), name)
	case len(rest) == 0 && slices.Contains([]string{"chroot", "doas", "runuser", "su", "sudo"}, name):
		return c.code(input, name) // without a command, these start a shell
	}
	return c.call(rest, input)
}
