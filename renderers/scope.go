package renderers

import (
	"context"
	"time"

	"github.com/natron/natron/value"
)

// Source is a file to render.
type Source struct {
	// Name is the file's path in the tree, such as "web/init.sls". Relative
	// imports start from it. A file outside the tree has its full path here.
	Name string
	// Path is what errors call the file, usually its path on disk. It defaults to Name.
	Path string
	Text string
}

// Files supplies the templates of a tree.
type Files interface {
	// Load returns the file called name in the environment env. The error for a
	// file that does not exist wraps [io/fs.ErrNotExist].
	Load(ctx context.Context, env, name string) (Source, error)
}

// Caller runs the function behind salt['name'](args, kwargs) in a template.
type Caller interface {
	Has(name string) bool
	Call(ctx context.Context, name string, args value.List, kwargs value.Map) (value.Value, error)
}

// Scope is all that a template can see and reach. The template may change what
// it sees, and then changes a private copy.
type Scope struct {
	Vars value.Map
	// Files and Env serve imports and includes. Without Files, those fail.
	Files Files
	Env   string
	// Salt serves salt['a.b'] and salt.a.b. Without it, those fail.
	Salt Caller
	// Now serves filters that need the time. Without it, those fail.
	Now func() time.Time
	// Decrypt, if set, is given each string that [Renderer.Data] yields, and returns
	// what takes its place. gpg says that the file's pipeline ends in gpg. Without
	// it, an OpenPGP message in such a file is an error.
	Decrypt func(ctx context.Context, text value.String, gpg bool) (value.String, error)
}
