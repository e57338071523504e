package cli

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// mermaid draws a run's steps. Requisites are labelled arrows, and a dotted one
// joins a step that has none to the step before it.
func mermaid(run api.Run) string {
	var b strings.Builder
	b.WriteString("flowchart TD\n")
	for i, step := range run.Steps {
		fmt.Fprintf(&b, "  s%d[\"%s<br/>%s\"]:::%s\n", i, mermaidText(step.ID), mermaidText(step.Fun), look(step))
	}
	for i, step := range run.Steps {
		for _, requisite := range step.Requisites {
			fmt.Fprintf(&b, "  s%d -->|%s| s%d\n", requisite.Step, requisite.Kind, i)
		}
		if i > 0 && len(step.Requisites) == 0 && !run.Steps[i-1].Parallel {
			fmt.Fprintf(&b, "  s%d -.-> s%d\n", i-1, i)
		}
	}
	b.WriteString(`  classDef ok fill:#d3f9d8,stroke:#2b8a3e,color:#000
  classDef failed fill:#ffe3e3,stroke:#c92a2a,color:#000
  classDef active fill:#fff3bf,stroke:#e67700,color:#000
  classDef idle fill:#f1f3f5,stroke:#868e96,color:#000`)
	return b.String()
}

func look(step api.Step) string {
	switch {
	case value.Equal(step.Result.Get("result"), value.Bool(false)):
		return "failed"
	case step.Phase == orchestrate.PhasePending, step.Phase == orchestrate.PhaseFinished && !step.Ran:
		return "idle"
	case step.Phase == orchestrate.PhaseFinished:
		return "ok"
	}
	return "active"
}

// mermaidText spells as entities whatever Mermaid or HTML could take for syntax.
func mermaidText(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" ./_-", r) {
			b.WriteRune(r)
		} else {
			fmt.Fprintf(&b, "#%d;", r)
		}
	}
	return b.String()
}
