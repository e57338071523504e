package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// claims is what other states manage: single paths, and paths with all that is below them.
type claims struct{ paths, whole []string }

// claims finds what the required states manage in the step's folder. Each is given
// by its arguments and its fun. Any doubt is an error, as the rest will be deleted.
func (f *family) claims(ctx context.Context, s step, required value.List) (c claims, err error) {
	for _, item := range required.All() {
		args, _ := item.(value.Map)
		name, _ := args.Get("name").(value.String)
		path, err := absolute(name)
		if err != nil {
			return c, fmt.Errorf("clean: a required state: %w", err)
		}
		path = filepath.Clean(path)
		switch inside := within(path, s.path); {
		case value.Equal(args.Get("fun"), value.Str("recurse")) && (inside || within(s.path, path)):
			copied, err := f.copiedBy(ctx, step{s.Call, path}, args)
			if err != nil {
				return c, fmt.Errorf("clean: the required state for %s: %w", name, err)
			}
			c.paths = append(c.paths, copied...)
		case inside:
			c.whole = append(c.whole, path)
		}
	}
	return c, nil
}

// copiedBy lists the paths that a file.recurse with these arguments manages.
func (f *family) copiedBy(ctx context.Context, s step, args value.Map) ([]string, error) {
	var a recurseArgs
	var env value.String
	err := errors.Join(
		readArg(args, "saltenv", &env),
		readArg(args, "source", &a.Source),
		readArg(args, "include_pat", &a.IncludePat),
		readArg(args, "exclude_pat", &a.ExcludePat),
		readArg(args, "include_empty", &a.IncludeEmpty),
		readArg(args, "maxdepth", &a.Maxdepth),
	)
	if err != nil {
		return nil, err
	}
	s.Call = inEnv(s.Call, env.Text())
	from, err := f.findFolder(ctx, s, a.Source)
	if err != nil {
		return nil, err
	}
	m := mirror{step: s, recurseArgs: a, family: f, from: from}
	files, dirs, err := m.plan()
	paths := []string{s.path}
	for _, relative := range append(files, dirs...) {
		paths = append(paths, filepath.Join(s.path, relative))
	}
	return paths, err
}

// readArg converts an argument, if it is given, into what target points to.
func readArg(args value.Map, key string, target any) error {
	if v := args.Get(key); v != nil {
		return coerce.Into(reflect.ValueOf(target).Elem(), v)
	}
	return nil
}
