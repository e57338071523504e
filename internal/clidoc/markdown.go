package clidoc

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// Markdown returns a section for root, and one for each command below it.
func Markdown(root *cobra.Command) string {
	var b strings.Builder
	all := Commands(root)
	for _, cmd := range all {
		fmt.Fprintf(&b, "\n## %s\n\n```text\n%s\n```\n", cmd.CommandPath(), synopsis(cmd))
		for _, p := range description(cmd) {
			if p.literal {
				fmt.Fprintf(&b, "\n```text\n%s\n```\n", p.text)
			} else {
				fmt.Fprintf(&b, "\n%s\n", escapeMarkdown(p.text))
			}
		}
		if cmd.Example != "" {
			fmt.Fprintf(&b, "\n```sh\n%s\n```\n", dedent(cmd.Example))
		}
		commandTable(&b, children(cmd), all)
		flagTable(&b, "Flag", options(cmd.LocalNonPersistentFlags()))
		flagTable(&b, "Flag, also of the commands below", options(cmd.PersistentFlags()))
	}
	return b.String()
}

func commandTable(b *strings.Builder, commands, withSections []*cobra.Command) {
	if len(commands) > 0 {
		b.WriteString("\n| Command | Does |\n|---|---|\n")
	}
	for _, cmd := range commands {
		name := "`" + cmd.Name() + "`"
		if slices.Contains(withSections, cmd) {
			name = fmt.Sprintf("[%s](#%s)", name, PageName(cmd))
		}
		fmt.Fprintf(b, "| %s | %s |\n", name, escapeMarkdown(cmd.Short))
	}
}

func flagTable(b *strings.Builder, title string, flags []option) {
	if len(flags) > 0 {
		fmt.Fprintf(b, "\n| %s | Meaning |\n|---|---|\n", title)
	}
	for _, o := range flags {
		fmt.Fprintf(b, "| `%s` | %s |\n", strings.TrimSpace(o.names+" "+o.argument), escapeMarkdown(o.meaning))
	}
}

func escapeMarkdown(text string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "|", `\|`, "<", `\<`, "$", `\$`).Replace(text)
}
