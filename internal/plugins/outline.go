package plugins

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

type anyArgs struct {
	Args   value.List `arg:"*" help:"as the plugin takes them"`
	Kwargs value.Map  `arg:"**" help:"as the plugin takes them"`
}

// Outline knows plugins without running them, not even to have them describe
// themselves. So it takes any function of a plugin's family to exist, with any arguments.
type Outline struct{ Files }

// Lookup returns a function that fails if it is called.
func (o Outline) Lookup(kind orchestrate.Kind, name string) (orchestrate.Function, bool) {
	family, fun, _ := strings.Cut(name, ".")
	src, err := o.find(context.Background(), kind, family)
	if absent(err) || !mayHave(src, fun) {
		return orchestrate.Function{}, false
	}
	return failing(kind, name, errors.New("plugins are not run here")), true
}

// Names is empty, as only a plugin can list its functions.
func (Outline) Names(orchestrate.Kind) []string { return nil }

// Doubt returns an error if a plugin's text does not hold the name of the function.
func (o Outline) Doubt(kind orchestrate.Kind, name string) error {
	family, fun, _ := strings.Cut(name, ".")
	if src, err := o.find(context.Background(), kind, family); err == nil && !strings.Contains(src.Text, fun) {
		return fmt.Errorf("%s does not mention %q, so it may have no such function", src.Name, fun)
	}
	return nil
}

// Fault says what keeps a file of the tree from working, if it seems meant as a plugin.
func (o Outline) Fault(ctx context.Context, name string) error {
	env := o.envs()[0]
	info, err := o.Tree.Stat(ctx, env, name)
	if err != nil || familyOf(name) == "" || isSalts(name) {
		return err
	}
	_, err = o.read(ctx, env, name)
	if err == nil {
		_, err = o.find(ctx, kindOf(name), familyOf(name))
	}
	if absent(err) && info.Mode&0o111 == 0 && path.Ext(name) != ".sh" {
		return nil // such as a README
	}
	return err
}

func kindOf(name string) orchestrate.Kind {
	return orchestrate.Kind(strings.TrimSuffix(strings.TrimPrefix(path.Dir(name), "_"), "s"))
}

// mayHave guesses at a plugin that has not described itself. To guess wrongly that it
// has mod_watch would change what a watch does.
func mayHave(src renderers.Source, fun string) bool {
	return word().MatchString(fun) && (fun != "mod_watch" || strings.Contains(src.Text, fun))
}

func failing(kind orchestrate.Kind, name string, err error) orchestrate.Function {
	return orchestrate.Define(orchestrate.About{Kind: kind, Name: name}, func(context.Context, *orchestrate.Call, anyArgs) (orchestrate.Result, error) {
		return orchestrate.Result{}, err
	})
}
