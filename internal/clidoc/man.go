package clidoc

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Man returns a command's page for section 1. Its footer shows the version and the date.
func Man(cmd *cobra.Command, version, date string) string {
	var b strings.Builder
	fmt.Fprintf(&b, ".TH %s 1 \"%s\" \"natron %s\" \"natron manual\"\n", escapeRoff(strings.ToUpper(PageName(cmd))), date, version)
	b.WriteString(".nh\n.ad l\n") // a flag or a path must not be hyphenated
	fmt.Fprintf(&b, ".SH NAME\n%s \\- %s\n", escapeRoff(PageName(cmd)), escapeRoff(cmd.Short))
	fmt.Fprintf(&b, ".SH SYNOPSIS\n%s [FLAG...]\n.SH DESCRIPTION\n", escapeRoff(synopsis(cmd)))
	for i, p := range description(cmd) {
		if i > 0 {
			b.WriteString(".PP\n")
		}
		if p.literal {
			fmt.Fprintf(&b, ".RS 2\n.nf\n%s\n.fi\n.RE\n", escapeRoff(p.text))
		} else {
			fmt.Fprintf(&b, "%s\n", escapeRoff(p.text))
		}
	}
	var commands []option
	for _, sub := range children(cmd) {
		commands = append(commands, option{names: sub.Name(), meaning: sub.Short})
	}
	manList(&b, "COMMANDS", commands)
	manList(&b, "OPTIONS", options(cmd.LocalFlags()))
	manList(&b, "COMMON OPTIONS", options(cmd.InheritedFlags()))
	if cmd.Example != "" {
		fmt.Fprintf(&b, ".SH EXAMPLES\n.nf\n%s\n.fi\n", escapeRoff(dedent(cmd.Example)))
	}
	fmt.Fprintf(&b, ".SH SEE ALSO\n%s\n", strings.Join(related(cmd), ",\n"))
	return b.String()
}

func manList(b *strings.Builder, title string, entries []option) {
	if len(entries) > 0 {
		fmt.Fprintf(b, ".SH %s\n", title)
	}
	for _, o := range entries {
		fmt.Fprintf(b, ".TP\n\\fB%s\\fR", escapeRoff(o.names))
		if o.argument != "" {
			fmt.Fprintf(b, " \\fI%s\\fR", escapeRoff(o.argument))
		}
		fmt.Fprintf(b, "\n%s\n", escapeRoff(o.meaning))
	}
}

func related(cmd *cobra.Command) (references []string) {
	if cmd.CommandPath() != "natron" {
		references = append(references, ".BR natron (1)")
	}
	for _, other := range Commands(cmd) {
		if other.Parent() == cmd {
			references = append(references, ".BR "+escapeRoff(PageName(other))+" (1)")
		}
	}
	return references
}

// escapeRoff keeps text as it was typed, so that an example can be pasted into a shell.
func escapeRoff(text string) string {
	text = strings.NewReplacer(`\`, `\e`, "-", `\-`, "'", `\(aq`, "`", `\(ga`, "~", `\(ti`, "^", `\(ha`).Replace(text)
	return strings.ReplaceAll("\n"+text, "\n.", "\n\\&.")[1:] // such a line would be a request
}
