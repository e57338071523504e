// Package shell keeps outside and secret text in a command as data.
//
// Each such stretch is cut out of the command, which leaves a skeleton that is
// all the author's. The skeleton is parsed to learn how each hole is quoted, and
// the hole is filled with a reference to a variable, so the shell never parses
// the text. Where a shell would run even the value of a variable, as under eval,
// the text has to be harmless or the command is refused.
package shell

import (
	"fmt"
	"path"
	"strings"

	"github.com/natron/natron/value"
)

const (
	// MaxText is how many bytes of outside and secret text one command may hold.
	MaxText = 1 << 20
	// chunkSize stays below Linux's limit of 128 KiB for one environment variable.
	chunkSize = 120 << 10
)

// Script is a command for a shell's -c option.
type Script struct {
	Text string
	// Env has to be added to the shell's environment.
	Env []string
}

// Known reports whether a program is a shell of the Bourne family, whose syntax
// this package can read.
func Known(program string) bool {
	switch path.Base(program) {
	case "sh", "dash", "ash", "bash", "rbash", "ksh", "ksh93", "mksh", "zsh", "posh", "yash":
		return true
	}
	return false
}

// Quote returns text as one word of a command. It is not for outside text, which [Prepare] takes by its marks.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// Prepare makes a command ready for the given shell. A command without outside
// or secret text is returned as it is.
func Prepare(command value.String, shell string) (Script, error) {
	if command.Marks()&held == 0 {
		return Script{Text: command.Text()}, nil
	}
	if !Known(shell) {
		return Script{}, refuse(command, "cannot be kept as data in "+shell+", which is no Bourne shell")
	}
	var all holes
	skeleton, err := all.cut(command)
	if err != nil {
		return Script{}, err
	}
	tree, err := parse(skeleton)
	if err != nil {
		return Script{}, refuse(command, "cannot be kept as data, as the command does not parse: "+err.Error())
	}
	found := locate(tree)
	for _, s := range found.sites {
		all[s.hole].text = all[s.hole].unspelt(s.quoting)
	}
	if err := newChecker(command, all).script(tree); err != nil {
		return Script{}, err
	}
	text, err := fill(skeleton, found, all)
	if err != nil {
		return Script{}, refuse(command, err.Error())
	}
	return bind(text, all)
}

// bind passes the holes' texts in the environment, where ps does not show them.
// The script first moves them to variables that its children do not inherit.
func bind(text string, all holes) (Script, error) {
	var prologue strings.Builder
	var env, names []string
	size := 0
	for i, h := range all {
		if size += len(h.text); size > MaxText {
			return Script{}, fmt.Errorf("the command holds more than %d MiB of outside or secret text; pass it on stdin", MaxText>>20)
		}
		prologue.WriteString(variable(i) + "=")
		for start := 0; start < len(h.text); start += chunkSize {
			name := fmt.Sprintf("NATRON_TEXT_%d", len(env))
			env, names = append(env, name+"="+h.text[start:min(start+chunkSize, len(h.text))]), append(names, name)
			prologue.WriteString("$" + name)
		}
		prologue.WriteString("; ")
	}
	if len(names) > 0 {
		prologue.WriteString("unset " + strings.Join(names, " ") + "; ")
	}
	return Script{prologue.String() + text, env}, nil
}

// Args returns the arguments for a program that is started without a shell. It
// refuses what [Prepare] would: the program may be env, or sh itself.
func Args(words []value.String) ([]string, error) {
	var command value.StringBuilder
	var all holes
	args, skeletons := make([]string, len(words)), make([]string, len(words))
	for i, word := range words {
		if i > 0 {
			command.AddText(" ", 0)
		}
		command.Add(word)
		var err error
		if skeletons[i], err = all.cut(word); err != nil {
			return nil, err
		}
		args[i] = word.Text()
	}
	if err := newChecker(command.Build(), all).call(skeletons, ""); err != nil {
		return nil, err
	}
	return args, nil
}
