package highstate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/value"
)

// StepVariables lists the variables of `when` and of `$[[ ]]`.
func StepVariables() []string { return []string{"steps", "pillar", "event"} }

// MatchVariables lists the variables of salt.wait_for_event's `match`, in which
// tag and data are those of the event that has come.
func MatchVariables() []string { return append(StepVariables(), "tag", "data") }

// Condition compiles an expression that is written without $[[ ]].
func Condition(source value.String, variables []string) (*expression.Expr, error) {
	if source.Marks() != 0 {
		return nil, errors.New("outside or secret text was printed into the expression; read it there as a variable, such as pillar.name")
	}
	return expression.Compile(source.Text(), variables...)
}

// readExpressions checks a chunk's expressions, and orders it after the steps that they name.
func (k *linker) readExpressions(c *Chunk) {
	for _, arg := range c.args {
		paths, err := c.paths(arg)
		if err != nil {
			k.errs = append(k.errs, arg.at.errorf("step %q: %s: %w", c.ID, arg.key, err))
		}
		for _, id := range namedSteps(paths) {
			k.after(c, arg, id)
		}
	}
}

// paths returns what the expressions in one argument read.
func (c *Chunk) paths(arg argument) ([]expression.Path, error) {
	key := arg.key.Text()
	source, isText := arg.value.(value.String)
	variables := StepVariables()
	switch {
	case key == "name" && c.nameRank > 0, key == "names" && c.nameRank == 0:
		return nil, nil
	case key == "names":
		arg.value = c.Name
		fallthrough
	case expression.Holds(arg.value):
		return c.templatePaths(arg)
	case key == "match" && c.Family == "salt" && c.Fun == "wait_for_event" && isText:
		variables = MatchVariables()
	case key != "when" || !isText:
		return nil, nil
	}
	condition, err := Condition(source, variables)
	if err != nil {
		return nil, err
	}
	return condition.Paths(), nil
}

func (c *Chunk) templatePaths(arg argument) ([]expression.Path, error) {
	if !expression.Holds(arg.value) {
		return nil, nil
	}
	switch key := arg.key.Text(); key {
	case "names", "unless", "onlyif", "creates", "check_cmd":
	case "when", "match":
		if key == "when" || c.Fun == "wait_for_event" {
			return nil, errors.New("it is an expression already; leave out the $[[ ]]")
		}
	default:
		if IsGlobal(key) {
			return nil, errors.New("it is needed before the step starts, so it cannot hold $[[ ]]")
		}
	}
	c.Computed = true
	template, err := expression.CompileTemplate(arg.value, StepVariables()...)
	if err != nil {
		return nil, err
	}
	return template.Paths(), nil
}

// namedSteps returns the ids in paths such as steps.build.changes, sorted. The
// empty id stands for a use of steps that names none.
func namedSteps(paths []expression.Path) (ids []string) {
	for _, path := range paths {
		if path[0] != value.Str("steps") {
			continue
		}
		if len(path) == 1 {
			path = append(path, value.Str(""))
		}
		ids = append(ids, fmt.Sprint(path[1]))
	}
	slices.Sort(ids)
	return slices.Compact(ids)
}

func (k *linker) after(c *Chunk, arg argument, id string) {
	// Marked, so that an id is never read as a glob.
	others := slices.DeleteFunc(k.index.find(reference{byID, value.MarkedStr(id, value.Outside)}), func(other *Chunk) bool { return other.ID.Text() != id })
	switch {
	case id == "":
		k.errs = append(k.errs, arg.at.errorf(`step %q: %s: name the step, as in steps.build or steps["build it"]`, c.ID, arg.key))
	case len(others) == 0:
		k.errs = append(k.errs, arg.at.errorf("step %q reads unknown step %q%s", c.ID, id, k.hints.hint(id, k.blocks)))
	}
	for _, other := range others {
		if !other.excluded {
			k.links++
			k.tie(c, After, other)
		}
	}
}
