// Package clidoc writes the help of cobra commands as Markdown and as man pages.
package clidoc

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Commands returns cmd and the commands below it that have a page, parents first.
func Commands(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	if cmd.Name() == "completion" { // the help of each shell is cobra's, and long
		return all
	}
	for _, sub := range children(cmd) {
		all = append(all, Commands(sub)...)
	}
	return all
}

// PageName returns a name such as natron-runs-list.
func PageName(cmd *cobra.Command) string { return strings.ReplaceAll(cmd.CommandPath(), " ", "-") }

func children(cmd *cobra.Command) []*cobra.Command {
	return slices.DeleteFunc(slices.Clone(cmd.Commands()), func(sub *cobra.Command) bool { return !sub.IsAvailableCommand() })
}

func synopsis(cmd *cobra.Command) string {
	line := cmd.CommandPath() + strings.TrimPrefix(cmd.Use, cmd.Name())
	if cmd.HasAvailableSubCommands() {
		line += " COMMAND"
	}
	return line
}

// paragraph is prose, or if it was indented, text to show as it is.
type paragraph struct {
	text    string
	literal bool
}

func description(cmd *cobra.Command) (paragraphs []paragraph) {
	for text := range strings.SplitSeq(strings.TrimSpace(cmp.Or(cmd.Long, cmd.Short+".")), "\n\n") {
		if strings.HasPrefix(text, indent) {
			paragraphs = append(paragraphs, paragraph{dedent(text), true})
		} else {
			paragraphs = append(paragraphs, paragraph{text, false})
		}
	}
	return paragraphs
}

const indent = "  "

func dedent(text string) string {
	return strings.ReplaceAll(strings.TrimPrefix(text, indent), "\n"+indent, "\n")
}

// option is a flag as the help shows it.
type option struct{ names, argument, meaning string }

func options(set *pflag.FlagSet) (shown []option) {
	set.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden {
			return
		}
		o := option{names: "--" + flag.Name}
		if flag.Shorthand != "" {
			o.names = "-" + flag.Shorthand + ", " + o.names
		}
		o.argument, o.meaning = pflag.UnquoteUsage(flag)
		if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, flag.DefValue) {
			o.meaning += " (default " + flag.DefValue + ")"
		}
		shown = append(shown, o)
	})
	return shown
}
