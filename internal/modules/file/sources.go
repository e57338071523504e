package file

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/value"
)

type sourceArgs struct {
	Source         value.Value  `arg:"source" help:"a salt://, http(s):// or local file, or a list of them of which the first that exists is used"`
	SourceHash     value.String `arg:"source_hash" help:"the source's hash, or the address of a list of hashes"`
	SourceHashName string       `arg:"source_hash_name" help:"the name to look for in that list"`
	SkipVerify     bool         `arg:"skip_verify|use_etag" help:"accept an http(s) source without a hash"`
	VerifySSL      bool         `arg:"verify_ssl" default:"true" help:"check an https server's certificate"`
}

// candidate is one entry of a source list.
type candidate struct {
	source.Ref
	hash value.String
}

func (a sourceArgs) candidates(env string) ([]candidate, error) {
	list := callargs.List(a.Source)
	candidates := make([]candidate, list.Len())
	for i, item := range list.All() {
		pair := value.NewList(item, a.SourceHash)
		if entry, ok := item.(value.Map); ok && entry.Len() == 1 {
			for address, hash := range entry.All() {
				if pair = value.NewList(address, hash); hash == nil {
					pair = value.NewList(address, a.SourceHash)
				}
			}
		}
		texts, err := coerce.Texts(pair)
		if err != nil {
			return nil, fmt.Errorf("source: %w", err)
		}
		ref, err := source.Parse(texts[0], env)
		if err != nil {
			return nil, err
		}
		ref.Insecure = !a.VerifySSL
		candidates[i] = candidate{ref, texts[1]}
	}
	return candidates, nil
}

// pick returns the first source that exists. A lone source is taken on trust, so
// that a file which has its hash already costs no request.
func (f *family) pick(ctx context.Context, s step, a sourceArgs) (candidate, error) {
	candidates, err := a.candidates(s.Env)
	if err != nil {
		return candidate{}, err
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	reasons := []error{errors.New("none of the sources was found")}
	for _, c := range candidates {
		body, err := f.sources.Open(ctx, c.Ref)
		if err == nil {
			return c, body.Close()
		}
		// A mirror that is down is passed over. A tree that is down must not select the fallback.
		if c.Kind != source.OnWeb && !isMissing(err) {
			return candidate{}, err
		}
		reasons = append(reasons, err)
	}
	return candidate{}, errors.Join(reasons...)
}

// digest returns what a source must hash to, if that is known.
func (f *family) digest(ctx context.Context, s step, a sourceArgs, c candidate) (source.Digest, error) {
	switch {
	case c.Kind == source.InTree:
		return f.sources.Known(ctx, c.Ref)
	case c.hash.Len() > 0:
		address, _, _ := strings.Cut(c.Name, "?")
		return f.sources.Expected(ctx, c.hash, s.Env, c.Insecure, a.SourceHashName, path.Base(s.path), path.Base(address))
	case c.Kind == source.OnWeb && !a.SkipVerify:
		return source.Digest{}, fmt.Errorf("source %s needs a source_hash, or skip_verify: True", c.Ref)
	}
	return source.Digest{}, nil
}

// fetch returns a source's content: a stream, or with an engine its rendered text.
func (f *family) fetch(ctx context.Context, s step, a sourceArgs, c candidate, engine string, vars value.Map) (content, error) {
	digest, err := f.digest(ctx, s, a, c)
	if err != nil {
		return content{}, err
	}
	if engine == "" {
		return content{stream: func() (io.ReadCloser, error) { return f.sources.Open(ctx, c.Ref) }, digest: digest}, nil
	}
	text, err := f.sources.Render(ctx, s.Call, c.Ref, digest, engine, vars)
	return content{text: text}, err
}

type templateArgs struct {
	Context  value.Map `arg:"context" help:"variables for the template"`
	Defaults value.Map `arg:"defaults" help:"variables that context overrides"`
}

// vars returns the template's variables, laid over those that the state supplies.
func (a templateArgs) vars(supplied ...value.Field) value.Map {
	return traverse.Overlay(value.NewMap(supplied...), traverse.Overlay(a.Defaults, a.Context))
}
