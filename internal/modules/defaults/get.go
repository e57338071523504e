package defaults

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type getArgs struct {
	Key     value.String `arg:"key,required" help:"a formula's folder, then a key in its defaults.yaml or defaults.json, as in web:tls:port"`
	Default *value.Value `arg:"default" help:"what to return for a missing key, in place of an empty string"`
}

func get(ctx context.Context, call *orchestrate.Call, args getArgs) (orchestrate.Result, error) {
	name, _, nested := strings.Cut(args.Key.Text(), ":")
	formula, err := guard.Path(args.Key.Slice(0, len(name)))
	if err != nil {
		return orchestrate.Result{}, err
	}
	defaults, err := load(ctx, call, formula)
	if err != nil || !nested {
		return orchestrate.Return(defaults), err
	}
	v, err := traverse.Or(value.NewMap(value.F(formula, defaults)), args.Key, ":", args.Default)
	return orchestrate.Return(v), err
}

// load returns nil for a formula without defaults.
func load(ctx context.Context, call *orchestrate.Call, formula string) (value.Value, error) {
	for _, name := range []string{"defaults.yaml", "defaults.json"} {
		src, err := call.Host.Files.Load(ctx, call.Env, formula+"/"+name)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		parse := saltyaml.Load
		if strings.HasSuffix(name, ".json") {
			parse = saltyaml.LoadJSON
		}
		defaults, err := parse(value.Str(src.Text))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", src.Path, err)
		}
		return defaults, nil
	}
	return nil, nil
}
