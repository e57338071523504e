package shell

import (
	"path"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// unknown stands for an expansion that yields nothing from a hole.
const unknown = "_"

// variables has, for each variable that a script gives text from a hole, the
// skeleton of that text. It takes no account of the order of commands.
type variables map[string]string

// collect adds what a script assigns.
func (v variables) collect(tree *syntax.File) {
	for node := range syntax.Preorder(tree) {
		switch node := node.(type) {
		case *syntax.Assign:
			if node.Name == nil {
				continue
			}
			v.assign(node.Name.Value, node.Value)
			if node.Array != nil {
				for _, element := range node.Array.Elems {
					v.assign(node.Name.Value, element.Value)
				}
			}
		case *syntax.WordIter:
			for _, item := range node.Items {
				v.assign(node.Name.Value, item)
			}
		}
	}
}

func (v variables) assign(name string, word *syntax.Word) {
	old := v[name]
	delete(v, name) // or x="$x more" would double it each time
	if text := either(old, v.expand(word)); text != "" {
		v[name] = text
	}
}

// either joins those of several possible values that hold tokens. A slash adds
// no syntax, and hides no "..".
func either(texts ...string) string {
	var kept []string
	for _, text := range texts {
		if strings.Contains(text, tokenPrefix) {
			kept = append(kept, text)
		}
	}
	return strings.Join(kept, "/")
}

// expand returns the skeleton of what a word becomes, as far as that can be
// told without running anything.
func (v variables) expand(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return v.expandParts(word.Parts, bare)
}

func (v variables) expandAll(words []*syntax.Word) []string {
	texts := make([]string, len(words))
	for i, word := range words {
		texts[i] = v.expand(word)
	}
	return texts
}

func (v variables) expandParts(parts []syntax.WordPart, q quoting) string {
	var b strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.WriteString(unescape(part.Value, q))
		case *syntax.SglQuoted:
			b.WriteString(unescape(part.Value, singleQuoting(part, bare)))
		case *syntax.DblQuoted:
			b.WriteString(v.expandParts(part.Parts, double))
		case *syntax.ParamExp:
			b.WriteString(v.expandParameter(part))
		case *syntax.CmdSubst:
			b.WriteString(orUnknown(v.printed(part)))
		default:
			b.WriteString(unknown)
		}
	}
	return b.String()
}

func orUnknown(text string) string {
	if !strings.Contains(text, tokenPrefix) {
		return unknown
	}
	return text
}

func (v variables) expandParameter(param *syntax.ParamExp) string {
	name, rest := parameterName(param)
	text := v[name]
	switch {
	case param.Length:
		return unknown
	case param.Exp != nil && isDefault(param.Exp.Op):
		text = either(text, v.expand(param.Exp.Word))
	case param.Repl != nil:
		text = either(text, v.expand(param.Repl.With))
	}
	if text == "" && (name == "SHELL" || name == "BASH") {
		return "sh"
	}
	return orUnknown(text) + rest
}

// printed returns what echo, printf and here-documents below root put out. What
// other programs make of their arguments cannot be told.
func (v variables) printed(root syntax.Node) string {
	var lines []string
	syntax.Walk(root, func(node syntax.Node) bool {
		switch node := node.(type) {
		case *syntax.Redirect:
			if text := v.input(node); text != "" {
				lines = append(lines, text)
			}
			return false
		case *syntax.CallExpr:
			if args := v.expandAll(node.Args); len(args) > 1 && (path.Base(args[0]) == "echo" || path.Base(args[0]) == "printf") {
				lines = append(lines, printedArgs(args[1:]))
			}
			return false
		}
		return true
	})
	return strings.Join(lines, "\n")
}

// printedArgs leaves out options and formats, which are not printed as they are.
func printedArgs(args []string) string {
	for len(args) > 1 && !token.MatchString(args[0]) && (strings.HasPrefix(args[0], "-") || strings.Contains(args[0], "%")) {
		args = args[1:]
	}
	return strings.Join(args, " ")
}

// input returns the text that a redirection feeds to a command, if it is in the script.
func (v variables) input(r *syntax.Redirect) string {
	switch {
	case r.Op == syntax.WordHdoc:
		return v.expand(r.Word)
	case r.Op == syntax.RdrIn:
		return v.substituted(r.Word)
	case r.Hdoc == nil:
		return ""
	case isVerbatim(r):
		return r.Hdoc.Lit()
	}
	return v.expandParts(r.Hdoc.Parts, double)
}

// substituted returns what can be read from a word of the form <(...).
func (v variables) substituted(word *syntax.Word) string {
	if process, ok := word.Parts[0].(*syntax.ProcSubst); ok {
		return v.printed(process)
	}
	return ""
}
