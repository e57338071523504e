package file

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type managedArgs struct {
	stateArgs
	sourceArgs
	contentsArgs
	renderArgs
	installArgs
	placeArgs
	Vars value.Map `arg:"**" help:"with template, further variables, which defaults and context override"`
}

// renderArgs are shared by file.managed and file.recurse.
type renderArgs struct {
	Template string `arg:"template" help:"jinja or pongo2, to render the content"`
	templateArgs
	Replace    bool `arg:"replace" default:"true" help:"replace the content of a file that exists"`
	KeepSource bool `arg:"keep_source" help:"has no effect"`
}

func (a managedArgs) validate() error {
	sourced := value.Truth(a.Source)
	switch n := a.ways(); {
	case n > 1, n == 1 && sourced:
		return errors.New("give only one of source, contents, contents_pillar and contents_grains")
	case strings.HasSuffix(a.Name.Text(), "/"):
		return fmt.Errorf("%s is the name of a folder", a.Name)
	case a.keepsMode() && !sourced:
		return errors.New("mode: keep needs a source")
	}
	return checkVars(a.Vars, a.Template != "")
}

func (f *family) managed(ctx context.Context, s step, a managedArgs) (orchestrate.Result, error) {
	if err := a.validate(); err != nil {
		return orchestrate.Result{}, err
	}
	a.Defaults = traverse.Overlay(a.Vars, a.Defaults)
	in, err := f.prepare(s, a.installArgs, a.placeArgs)
	if err != nil {
		return orchestrate.Result{}, err
	}
	in.sourced = value.Truth(a.Source)
	blank := !in.sourced && a.ways() == 0
	switch {
	case in.skipped():
		return in.skip()
	case in.old != nil && (blank || !a.Replace):
		return in.fixPerms()
	case blank:
		return in.createEmpty(ctx)
	}
	return f.fill(ctx, in, a)
}

// fill installs the content. It starts again if a source in the tree was edited
// between the asking for its hash and its arrival.
func (f *family) fill(ctx context.Context, in *installation, a managedArgs) (result orchestrate.Result, err error) {
	const tries = 3
	for range tries {
		var c content
		if c, err = f.managedContent(ctx, in, a); err == nil {
			result, err = in.install(ctx, c)
		}
		if _, differs := errors.AsType[*source.MismatchError](err); !differs || !in.fromTree {
			break
		}
	}
	return result, err
}

func (f *family) managedContent(ctx context.Context, in *installation, a managedArgs) (content, error) {
	if !in.sourced {
		text, err := a.contents(ctx, in.step, a.Template, a.vars())
		return content{text: text}, err
	}
	c, err := f.pick(ctx, in.step, a.sourceArgs)
	if err != nil {
		return content{}, err
	}
	in.fromTree = c.Kind == source.InTree
	if a.keepsMode() {
		kept, err := f.sources.Mode(ctx, c.Ref)
		if err != nil {
			return content{}, err
		}
		in.perms.mode = modeOf(kept)
	}
	var modeVar value.Value
	if in.perms.mode != anyMode {
		modeVar = value.Str(in.perms.mode.String())
	}
	vars := a.vars(value.F("name", a.Name), value.F("source", c.Given), value.F("user", a.User), value.F("group", a.Group), value.F("mode", modeVar))
	return f.fetch(ctx, in.step, a.sourceArgs, c, a.Template, vars)
}

func (in *installation) createEmpty(ctx context.Context) (orchestrate.Result, error) {
	result, err := in.install(ctx, content{})
	if err == nil && !in.Test {
		result.Changes = value.NewMap(field("new", "file "+in.path+" created")).Merge(result.Changes.Without("diff"))
	}
	return result, err
}
