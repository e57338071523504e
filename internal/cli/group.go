package cli

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/suggest"
)

// group makes cmd one that only holds others. Left alone, cobra answers an unknown
// one with help and success.
func group(cmd *cobra.Command) *cobra.Command {
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		return unknownCommand(cmd, args[0])
	}
	// Flags are read first, and those of an unknown command are unknown too.
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if cmd.HasSubCommands() && cmd.Flags().NArg() > 0 {
			return unknownCommand(cmd, cmd.Flags().Arg(0))
		}
		return err
	})
	return cmd
}

// unknownCommand takes the word for a slip, or for a command that lacks its parent.
func unknownCommand(cmd *cobra.Command, word string) error {
	var names []string
	below := map[string][]string{} // whole commands, by their last word
	for _, sub := range cmd.Commands() {
		names = append(names, sub.Name())
		for _, name := range wordsAfter(sub) {
			below[name] = append(below[name], strconv.Quote(sub.CommandPath()+" "+name))
		}
	}
	hint := suggest.Hint(word, names)
	if meant := suggest.Nearest(word, slices.Collect(maps.Keys(below))); meant != "" && (meant == word || hint == "") {
		hint = "; try " + strings.Join(below[meant], " or ")
	}
	return fmt.Errorf("unknown command %q%s", word, hint)
}

// wordsAfter lists a command's subcommands, and the arguments that serve as such.
func wordsAfter(cmd *cobra.Command) []string {
	words := slices.Clone(cmd.ValidArgs)
	for _, sub := range cmd.Commands() {
		words = append(words, sub.Name())
	}
	return words
}
