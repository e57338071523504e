// Package pillar compiles one minion's pillar from the top file, the pillar files
// and the external sources.
//
// Files are read at every compile, so an edit shows at once. Only the answers of
// slow external sources are cached. A fault fails the compile: a minion never
// gets part of its pillar as if it were all of it.
package pillar

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/secrets"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// Options configure a [Compiler].
type Options struct {
	Settings *config.Common
	// Host renders the files, and serves salt[...] and cmd.run_all. It is first
	// read by a compile, so its functions may in turn use the compiler.
	Host *orchestrate.Host
	// Daemon says that the process lives on, so that an answer past its time can
	// be renewed in the background. Otherwise the compile waits for the new one.
	Daemon bool
	// Log defaults to [slog.Default].
	Log *slog.Logger
}

// Compiler compiles pillars. It is safe for concurrent use.
type Compiler struct {
	Options
	files   *tree.Tree
	sources []config.Source
	answers *answers
	secrets *secrets.Decrypter
	client  *http.Client
	// stackRenderer is always jinja|yaml, whatever the renderer setting says.
	stackRenderer *renderers.Renderer
	// slow is how long a source may take before it is named and cached.
	slow  time.Duration
	codec pack.Codec

	// Work is shared among callers, so it runs under ctx and not under any of theirs.
	ctx      context.Context
	stop     context.CancelFunc
	work     sync.WaitGroup
	compiles flights
	asks     flights
	// A master makes the same request for each of its runs.
	last atomic.Pointer[prepared]
}

// New returns a compiler, which must be closed.
func New(o Options) (*Compiler, error) {
	o.Log = cmp.Or(o.Log, slog.Default())
	c := &Compiler{
		Options:       o,
		files:         tree.New(o.Settings.PillarRoots),
		answers:       newAnswers(filepath.Join(o.Settings.CacheDir(), "pillar")),
		secrets:       secrets.NewDecrypter(secrets.IdentityIn(o.Settings.PKIDir()), o.Settings.GPGKeyDir),
		client:        &http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute}},
		stackRenderer: renderers.New(renderers.Options{}),
		slow:          time.Second,
	}
	for _, entry := range o.Settings.ExtPillar {
		source, err := config.ParseSource(entry, o.Settings.Dir)
		if err != nil {
			return nil, err
		}
		c.sources = append(c.sources, source)
	}
	c.ctx, c.stop = context.WithCancel(context.WithValue(context.Background(), compiling{}, true))
	return c, nil
}

// Close ends the work in progress, and waits for it. No compile may start after it.
func (c *Compiler) Close() {
	c.stop()
	c.work.Wait()
	c.client.CloseIdleConnections()
}

// Request says whose pillar to compile.
type Request struct {
	// ID is the minion's proven id. It replaces whatever the grains claim.
	ID string `pack:"id"`
	// Grains from another machine must be marked as outside text.
	Grains value.Map `pack:"grains"`
	// Pillarenv and Saltenv default to the settings.
	Pillarenv string `pack:"pillarenv"`
	Saltenv   string `pack:"saltenv"`
	// Refresh waits for every external source, as saltutil.refresh_pillar should.
	Refresh bool `pack:"refresh"`
}

// compiling marks the context of a compile.
type compiling struct{}

// Compile returns a minion's pillar. Equal requests that arrive during a compile
// share the next one, so that none of them misses an edit. A fault in a file or
// a source is a [*renderers.Error].
func (c *Compiler) Compile(ctx context.Context, req Request) (value.Map, error) {
	if ctx.Value(compiling{}) != nil {
		return value.Map{}, errors.New("a pillar file cannot ask for pillar to be compiled")
	}
	p := c.last.Load()
	if p == nil || !p.request.same(req) {
		p = &prepared{req, c.digest(&req), c.newJob(req)}
		c.last.Store(p)
	}
	return c.compiles.next(p.digest, &c.work, func() (value.Map, error) { return p.job.compile(c.ctx) }).wait(ctx)
}

// prepared is what follows from a request alone.
type prepared struct {
	request Request
	digest  string
	job     *job
}

func (r Request) same(o Request) bool {
	return r.ID == o.ID && r.Pillarenv == o.Pillarenv && r.Saltenv == o.Saltenv && r.Refresh == o.Refresh && value.Identical(r.Grains, o.Grains)
}

// Fetch compiles the caller's pillar from one environment, for the pillar functions.
func (c *Compiler) Fetch(ctx context.Context, call *orchestrate.Call, pillarenv string) (value.Map, error) {
	return c.Compile(ctx, Request{ID: c.Settings.ID, Grains: call.Grains, Pillarenv: pillarenv, Saltenv: call.Env})
}

// Forget drops what is cached for a minion, as when its key is deleted.
func (c *Compiler) Forget(id string) error { return c.answers.forget(id) }

// ForMinion returns what a minion may be told of a failed compile. The cause can
// quote a file or a command that holds other minions' secrets.
func (c *Compiler) ForMinion(err error) string {
	if fault, ok := errors.AsType[*renderers.Error](err); ok && c.Settings.SafeErrors {
		return (&renderers.Error{File: fault.File, Line: fault.Line, Err: errors.New("the pillar failed here; the master's log has the cause")}).Error()
	}
	return err.Error()
}

func (c *Compiler) digest(pointer any) string {
	return fmt.Sprintf("%x", sha256.Sum256(c.codec.Marshal(pointer)))
}

// job compiles for one request, any number of times.
type job struct {
	*Compiler
	Request
	id   value.String
	opts value.Map
}

func (c *Compiler) newJob(req Request) *job {
	id := value.Str(req.ID)
	if req.ID != c.Settings.ID {
		id = id.Marked(value.Outside)
	}
	req.Grains = req.Grains.With("id", id)
	req.Saltenv = cmp.Or(req.Saltenv, c.Settings.Saltenv)
	if c.Settings.EnvFromSaltenv {
		req.Pillarenv = cmp.Or(req.Pillarenv, req.Saltenv)
	}
	req.Pillarenv = cmp.Or(req.Pillarenv, c.Settings.Pillarenv)
	opts := c.Settings.Opts.Builder()
	opts.Set("id", id)
	opts.Set("grains", req.Grains)
	for name, env := range map[string]string{"pillarenv": req.Pillarenv, "saltenv": req.Saltenv} {
		if env != "" {
			opts.Set(name, value.MarkedStr(env, id.Marks())) // the minion chose it
		}
	}
	return &job{c, req, id, opts.Map()}
}

func (j *job) compile(ctx context.Context) (value.Map, error) {
	if j.Settings.ExtPillarFirst {
		external, err := j.external(ctx, value.Map{})
		if err != nil {
			return value.Map{}, err
		}
		own, err := j.fromFiles(ctx, external)
		if err != nil {
			return value.Map{}, err
		}
		return j.merge(external, own), nil
	}
	own, err := j.fromFiles(ctx, value.Map{})
	if err != nil {
		return value.Map{}, err
	}
	return j.external(ctx, own)
}

func (j *job) merge(under, over value.Map) value.Map {
	merged, _ := traverse.Merge(under, over, j.Settings.MergeStrategy, j.Settings.MergeLists) // the settings allow no unknown strategy
	return merged
}

// call returns the context of the templates and commands, which see pillar as it is so far.
func (j *job) call(env string, pillar value.Map) *orchestrate.Call {
	return &orchestrate.Call{Host: j.Host, Context: orchestrate.Context{Pillar: pillar, Opts: j.opts, Grains: j.Grains, Env: env}}
}

// watch returns a context that ends at the time-out, and names in the log what
// is slow while it still runs. Pass the work's error through done.
func (j *job) watch(ctx context.Context, source string) (_ context.Context, done func(error) error) {
	ctx, cancel := context.WithTimeout(ctx, j.Settings.ExtPillarTimeout)
	warning := time.AfterFunc(j.slow, func() {
		j.Log.Warn("pillar source is slow, and still running", "source", source, "minion", j.ID, "timeout", j.Settings.ExtPillarTimeout)
	})
	return ctx, func(err error) error {
		defer cancel()
		warning.Stop()
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("no answer within %s (ext_pillar_timeout): %w", j.Settings.ExtPillarTimeout, ctx.Err())
		}
		return err
	}
}
