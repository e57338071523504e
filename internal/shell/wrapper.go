package shell

import (
	"slices"
	"strings"
)

// wrapper describes a program that runs the command in its arguments.
type wrapper struct {
	// short and long list the options that take a value.
	short, long string
	// code lists the options whose value is a script.
	code string
	// skip is the number of operands before the command.
	skip int
	// assigns is set if NAME=value may precede the command, and joins if a shell reads it.
	assigns, joins bool
}

func wrapperNamed(name string) (wrapper, bool) {
	switch name {
	case "builtin", "busybox", "command", "eatmydata", "nohup", "setsid", "unbuffer":
		return wrapper{}, true
	case "chpst", "daemon", "doas", "pkexec":
		return wrapper{short: "CPopu", long: "user"}, true
	case "chroot", "chrt", "gosu", "setuidgid", "su-exec", "taskset":
		return wrapper{long: "groups userspec", skip: 1}, true
	case "env":
		return wrapper{short: "CPu", long: "chdir unset", code: "-S --split-string", assigns: true}, true
	case "exec":
		return wrapper{short: "a"}, true
	case "flock":
		return wrapper{short: "Ew", long: "conflict-exit-code timeout wait", code: "-c --command", skip: 1}, true
	case "ionice", "nice":
		return wrapper{short: "cnp", long: "adjustment class classdata pid"}, true
	case "nsenter", "setpriv", "unshare":
		return wrapper{short: "GSt", long: "groups regid reuid target"}, true
	case "runuser", "script", "sg", "su":
		// The user after runuser's -u is skipped as an operand.
		return wrapper{short: "Ggs", long: "group shell", code: "-c --command --session-command", skip: 1}, true
	case "stdbuf":
		return wrapper{short: "eio", long: "error input output"}, true
	case "strace":
		return wrapper{short: "eops", long: "output"}, true
	case "sudo":
		return wrapper{short: "CDRTUghprtu", long: "chdir chroot group host prompt role type user", assigns: true}, true
	case "systemd-run":
		return wrapper{short: "EHMpu", long: "description gid property setenv slice uid unit"}, true
	case "time":
		return wrapper{short: "fo", long: "format output"}, true
	case "timeout":
		return wrapper{short: "ks", long: "kill-after signal", skip: 1}, true
	case "watch":
		return wrapper{short: "n", long: "interval", joins: true}, true
	case "xargs":
		return wrapper{short: "EILPadns", long: "arg-file delimiter max-args max-procs"}, true
	}
	return wrapper{}, false
}

// operands returns what follows the leading options. A word that starts with a
// hole is never taken for an option.
func (w wrapper) operands(args []string) []string {
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		option := args[0]
		args = args[1:]
		if option == "--" {
			break
		}
		if w.takesValue(option) {
			args = args[min(1, len(args)):]
		}
	}
	return args
}

// command returns what follows the wrapper's own options and operands.
func (w wrapper) command(args []string) []string {
	rest := w.operands(args)
	return w.operands(rest[min(w.skip, len(rest)):])
}

// takesValue reports whether the next word belongs to the option.
func (w wrapper) takesValue(option string) bool {
	if name, ok := strings.CutPrefix(option, "--"); ok {
		return slices.Contains(strings.Fields(w.long), name)
	}
	return strings.IndexAny(option, w.short) == len(option)-1
}

// script returns the value of an option that takes a script. Such an option may
// also follow an operand, as in `su - ada -c ...`, but not the command.
func (w wrapper) script(args []string) (string, bool) {
	for i, arg := range args[:len(args)-len(w.command(args))] {
		for option := range strings.FieldsSeq(w.code) {
			rest, ok := cutOption(arg, option)
			if ok && rest == "" && i+1 < len(args) {
				rest = args[i+1]
			}
			if ok {
				return rest, true
			}
		}
	}
	return "", false
}

// cutOption matches an option, alone, with its value attached, or as the last
// of several letters. It returns the attached value.
func cutOption(arg, option string) (rest string, found bool) {
	if rest, ok := strings.CutPrefix(arg, option); ok {
		return strings.TrimPrefix(rest, "="), true
	}
	letters := len(option) == 2 && strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--")
	return "", letters && strings.HasSuffix(arg, option[1:])
}
