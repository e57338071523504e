package pkg

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/natron/natron/internal/modules/file/source"
)

// wants returns the packages that the arguments name, and fetches those among sources.
func (s *session) wants(ctx context.Context, args installArgs) ([]want, error) {
	if args.Sources == nil {
		return args.wants(s.have)
	}
	if args.Pkgs != nil {
		return nil, errors.New("pkgs and sources cannot be given together")
	}
	items, err := parseItems(args.Sources)
	if err != nil {
		return nil, fmt.Errorf("sources: %w", err)
	}
	var wants []want
	for _, it := range items {
		w, err := s.fetch(ctx, it, cmp.Or(args.Saltenv, s.call.Env))
		if err != nil {
			return nil, fmt.Errorf("source of %s: %w", it.name, err)
		}
		wants = append(wants, w)
	}
	return wants, nil
}

// fetch returns the want for exactly the version that is in a package file.
func (s *session) fetch(ctx context.Context, it item, env string) (want, error) {
	name, err := s.have.name(it.name)
	if err != nil {
		return want{}, err
	}
	ref, err := source.Parse(it.detail, env)
	if err != nil {
		return want{}, err
	}
	file, err := s.download(ctx, ref)
	if err != nil {
		return want{}, err
	}
	e, err := s.manager.examine(ctx, file)
	if err != nil {
		return want{}, err
	}
	if found := s.have.key(e.name, e.arch); found != name {
		return want{}, fmt.Errorf("%s holds the package %s", ref, found)
	}
	return want{name: name, conditions: []condition{{"=", e.version}}, ignoreEpoch: new(false), file: file}, nil
}

// download copies even a local file, as the managers go by a file's suffix.
func (s *session) download(ctx context.Context, ref source.Ref) (path string, err error) {
	body, err := s.sources.Open(ctx, ref)
	if err != nil {
		return "", err
	}
	defer body.Close()
	if s.downloads == "" {
		if s.downloads, err = os.MkdirTemp("", "natron-pkg-"); err != nil {
			return "", err
		}
	}
	file, err := os.CreateTemp(s.downloads, "*"+s.manager.suffix())
	if err != nil {
		return "", err
	}
	_, err = io.Copy(file, body)
	return file.Name(), errors.Join(err, file.Close())
}

// soleEntry reads what a program said of a package file: name|architecture|version|...
func soleEntry(out string, err error) (entry, error) {
	table := rows(out, 4)
	if err != nil || len(table) != 1 {
		return entry{}, cmp.Or(err, errors.New("the file is not a package"))
	}
	return entry{name: table[0][0], arch: table[0][1], version: table[0][2]}, nil
}
