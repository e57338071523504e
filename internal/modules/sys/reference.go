package sys

import (
	"fmt"
	"strings"

	"github.com/natron/natron/orchestrate"
)

// Reference returns a Markdown page that describes every function of the registry.
func Reference(registry *orchestrate.Registry) string {
	var b strings.Builder
	b.WriteString("# Functions\n\n")
	b.WriteString("Arguments may be given by name, or in the order shown. `natron call --local sys.doc NAME` prints the same help.\n")
	for _, section := range []struct {
		kind  orchestrate.Kind
		title string
	}{
		{orchestrate.State, "States"},
		{orchestrate.Module, "Modules"},
		{orchestrate.Runner, "Runners"},
		{orchestrate.Wheel, "Wheels"},
	} {
		names := registry.Names(section.kind)
		if len(names) > 0 {
			fmt.Fprintf(&b, "\n## %s\n", section.title)
		}
		for _, name := range names {
			if f, _ := registry.Lookup(section.kind, name); f.Name == name {
				describe(&b, f)
			}
		}
	}
	return b.String()
}

func describe(b *strings.Builder, f orchestrate.Function) {
	fmt.Fprintf(b, "\n### %s\n\n%s", f.Name, prose(f.Help))
	if len(f.Aliases) > 0 {
		fmt.Fprintf(b, " Also called %s.", code(f.Aliases...))
	}
	if f.ReadOnly {
		b.WriteString(" Read-only.")
	}
	b.WriteString("\n")
	if len(f.Params()) > 0 {
		b.WriteString("\n| Argument | Type | Default | Meaning |\n|---|---|---|---|\n")
	}
	for _, p := range f.Params() {
		fallback := ""
		switch {
		case p.Required:
			fallback = "required"
		case p.Default != "":
			fallback = code(p.Default)
		}
		fmt.Fprintf(b, "| %s | %s | %s | %s |\n", code(spellings(p)...), p.Type, cell(fallback), cell(prose(p.Help)))
	}
	if len(f.Unsupported) > 0 {
		fmt.Fprintf(b, "\nNot supported: %s.\n", code(f.Unsupported...))
	}
}

func code(words ...string) string { return "`" + strings.Join(words, "`, `") + "`" }

func cell(text string) string { return strings.NewReplacer("|", `\|`, "\n", " ").Replace(text) }

// prose keeps Markdown from reading plain help as emphasis or HTML, except within backquotes.
func prose(help string) string {
	escaper := strings.NewReplacer("*", `\*`, "<", `\<`, "__", `\_\_`)
	parts := strings.Split(help, "`")
	for i := 0; i < len(parts); i += 2 {
		parts[i] = escaper.Replace(parts[i])
	}
	return strings.Join(parts, "`")
}
