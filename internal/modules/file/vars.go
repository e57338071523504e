package file

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// checkVars refuses the further arguments of file.managed if there is no template
// to take them as variables, and any that is a real argument mistyped.
func checkVars(vars value.Map, templated bool) error {
	if vars.Len() == 0 {
		return nil
	}
	known := slices.Concat(managedNames(), highstate.Globals())
	for k := range vars.All() {
		key, _ := k.(value.String)
		if !templated {
			return fmt.Errorf("unknown argument %q%s", key, suggest.Hint(key.Text(), known))
		}
		if i := slices.IndexFunc(known, func(name string) bool { return mistypes(key.Text(), name) }); i >= 0 {
			return fmt.Errorf("unknown argument %q; closest is %q, and a variable of this name belongs under context", key, known[i])
		}
	}
	return nil
}

func managedNames() []string {
	var names []string
	for _, p := range orchestrate.Define[managedArgs](orchestrate.About{}, nil).Params() {
		if p.Name != "**" {
			names = append(append(names, p.Name), p.Aliases...)
		}
	}
	return names
}

// mistypes reports whether word is name with one slip after its first letter. That
// is stricter than a suggestion, as node and home are fine names beside mode and name.
func mistypes(word, name string) bool {
	word = strings.ToLower(word)
	if word == "" || word[0] != name[0] {
		return false
	}
	for word != "" && name != "" && word[0] == name[0] {
		word, name = word[1:], name[1:]
	}
	for word != "" && name != "" && word[len(word)-1] == name[len(name)-1] {
		word, name = word[:len(word)-1], name[:len(name)-1]
	}
	swapped := len(word) == 2 && len(name) == 2 && word[0] == name[1] && word[1] == name[0]
	return swapped || len(word) <= 1 && len(name) <= 1
}
