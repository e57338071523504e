package cp

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"

	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// cached returns where a source's copy belongs, in Salt's layout. A local file is its own copy.
func (f family) cached(ref source.Ref) (value.String, error) {
	area, name := "files", ref.Name
	switch ref.Kind {
	case source.OnDisk:
		return value.MarkedStr(ref.Name, ref.Given.Marks()), nil
	case source.OnWeb:
		address, err := url.Parse(ref.Name)
		if err != nil {
			return value.String{}, fmt.Errorf("source %s is not a valid address", ref)
		}
		area, name = "extrn_files", address.Host+"/"+cmp.Or(path.Clean("/" + address.Path)[1:], "index")
		if address.RawQuery != "" {
			name += fmt.Sprintf("-%.8x", sha256.Sum256([]byte(address.RawQuery))) // a query may hold a token
		}
	}
	env := cmp.Or(ref.Env, "base")
	if !filepath.IsLocal(env) || !filepath.IsLocal(name) {
		return value.String{}, fmt.Errorf("source %s in saltenv %q leads out of the cache", ref, env)
	}
	return below(value.Str(filepath.Join(f.cacheDir, area, env)), path.Clean(name), ref), nil
}

// inCache returns the call with which to write to the cache. That is no change to
// the host, and a template needs its copies in test mode too.
func inCache(call *orchestrate.Call) *orchestrate.Call {
	live := *call
	live.Test = false
	return &live
}

// private returns the arguments that make the cache's folders.
func private() value.Map {
	return value.NewMap(value.F("makedirs", value.Bool(true)), value.F("dir_mode", value.Str("0700")))
}

type cacheFileArgs struct {
	sourceArgs
	hashArgs
	VerifySSL bool `arg:"verify_ssl" default:"true" help:"check an https server's certificate"`
	UseEtag   bool `arg:"use_etag" help:"has no effect"`
}

func (f family) cacheFile(ctx context.Context, call *orchestrate.Call, a cacheFileArgs) (orchestrate.Result, error) {
	ref, dest, err := f.locate(call, a.sourceArgs)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if ref.Kind == source.OnDisk {
		_, err := os.Stat(ref.Name)
		return orElse(dest, err, value.Bool(false))
	}
	ref.Insecure = !a.VerifySSL
	return f.install(ctx, inCache(call), ref, dest, private().Merge(a.verification()), value.Bool(false))
}

func (f family) isCached(_ context.Context, call *orchestrate.Call, a sourceArgs) (orchestrate.Result, error) {
	_, dest, err := f.locate(call, a)
	if err == nil {
		_, err = os.Stat(dest.Text())
	}
	return orElse(dest, err, value.Str(""))
}

// locate returns a source, and the place of its copy.
func (f family) locate(call *orchestrate.Call, a sourceArgs) (source.Ref, value.String, error) {
	ref, err := source.Parse(a.Path, a.env(call))
	if err != nil {
		return ref, value.String{}, err
	}
	ref.Env = cmp.Or(ref.Env, a.env(call))
	dest, err := f.cached(ref)
	return ref, dest, err
}
