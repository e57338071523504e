package pongo

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/flosch/pongo2/v6"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

// Reading a file takes about as long as this many steps.
const stepsPerLoad = 50

// load finds a file: from the current one if its name starts with ./ or ../, and
// otherwise from the root of the tree.
func (r *run) load(v value.Value) (*Template, error) {
	s, ok := v.(value.String)
	switch {
	case !ok:
		return nil, fmt.Errorf("the name of a file is %s, not a string", value.TypeName(v))
	case r.scope.Load == nil:
		return nil, errors.New("other files are not available here")
	}
	name, err := guard.Path(s)
	if err != nil {
		return nil, err
	}
	if strings.HasPrefix(name, "./") || strings.HasPrefix(name, "../") {
		name = path.Join(path.Dir(r.site.file.name), name)
	}
	if err := r.spend(stepsPerLoad + len(name)/bytesPerStep); err != nil {
		return nil, err
	}
	return r.scope.Load(r.ctx, name)
}

// Include runs another file, which sees the current variables unless only is set.
func (f *frame) Include(c *pongo2.ExecutionContext, name box, optional, only bool, with ...named) (string, error) {
	t, err := f.load(name.v)
	switch {
	case optional && errors.Is(err, fs.ErrNotExist):
		return "", nil
	case err != nil:
		return "", f.fail(err)
	}
	variables := pongo2.Context{}
	if !only {
		maps.Copy(variables, f.inherited)
		maps.Copy(variables, c.Private)
	}
	for _, arg := range with {
		variables[arg.name] = arg.box
	}
	if err := f.spend(len(variables) / itemsPerStep); err != nil {
		return "", err
	}
	return "", f.nested(func() error { return f.execute(t, variables, nil) })
}

// Export offers a macro to the file that is importing this one.
func (f *frame) Export(c *pongo2.ExecutionContext, name string) string {
	if f.exports != nil {
		f.exports[name] = c.Private[name]
	}
	return ""
}

// Import runs another file for its macros. names holds each one's name, then its alias.
func (f *frame) Import(c *pongo2.ExecutionContext, file box, names ...string) (string, error) {
	t, err := f.load(file.v)
	if err != nil {
		return "", f.fail(err)
	}
	exports := pongo2.Context{}
	if _, err := f.captured(func() error { return f.execute(t, nil, exports) }); err != nil {
		return "", err
	}
	for pair := range slices.Chunk(names, 2) {
		m, ok := exports[variable(pair[0])]
		if !ok {
			return "", f.fail(fmt.Errorf("%s exports no macro %s", t.path, pair[0]))
		}
		c.Private[variable(pair[1])] = m
	}
	return "", nil
}
