package jinja_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/jinja"
	"github.com/natron/natron/value"
)

// functions is a small salt: pillar.get knows only "x", and test.arg returns its arguments.
type functions struct{}

func (functions) Names() []string {
	return []string{"defaults.merge", "match.compound", "pillar.get", "test.arg", "test.assertion", "test.exception", "test.panic"}
}

func (f functions) Has(name string) bool { return slices.Contains(f.Names(), name) }

func (functions) Call(_ context.Context, name string, args value.List, kwargs value.Map) (value.Value, error) {
	switch first := args.Append(nil).At(0); name {
	case "defaults.merge":
		return first.(value.Map).Merge(args.At(1).(value.Map)), nil
	case "match.compound":
		return value.Bool(first == value.Str("web*")), nil
	case "pillar.get":
		if first == value.Str("x") {
			return value.Str("px"), nil
		}
		return args.Append(kwargs.Get("default"), nil).At(1), nil
	case "test.exception":
		return nil, errors.New("it broke")
	case "test.assertion":
		return nil, errors.New("test.assertion: it is false")
	case "test.panic":
		panic("a bug")
	}
	return value.NewList(args, kwargs), nil
}

func scope(vars value.Map, files map[string]string) jinja.Scope {
	return jinja.Scope{
		Vars: vars,
		Salt: functions{},
		Now:  func() time.Time { return time.Date(2024, 2, 29, 13, 5, 9, 0, time.UTC) },
		Load: func(_ context.Context, name string) (*jinja.Template, error) {
			text, ok := files[name]
			if !ok {
				return nil, fmt.Errorf("%s: %w", name, fs.ErrNotExist)
			}
			return jinja.Options{}.Parse(name, "/srv/"+name, text)
		},
	}
}

func render(ctx context.Context, source string, s jinja.Scope) (value.String, error) {
	t, err := jinja.Options{}.Parse("app/main.sls", "/srv/app/main.sls", source)
	if err != nil {
		return value.String{}, err
	}
	out, err := t.Render(ctx, s)
	if err != nil {
		return value.String{}, err
	}
	return out.Text, nil
}

func TestSaltsAnswersToTheProbes(t *testing.T) {
	data, err := os.ReadFile("../../testdata/conformance/jinja-probes.json")
	require.NoError(t, err)
	var recorded struct {
		Context value.Map
		Files   map[string]string
		Cases   []struct {
			Name, Src, Want string
			Fails           bool
		}
	}
	require.NoError(t, json.Unmarshal(data, &recorded))
	require.NotEmpty(t, recorded.Cases)
	for _, probe := range recorded.Cases {
		t.Run(probe.Name, func(t *testing.T) {
			got, err := render(t.Context(), probe.Src, scope(recorded.Context, recorded.Files))
			if probe.Fails {
				require.Error(t, err)
				return
			}
			require.NoError(t, err)
			assert.Equal(t, probe.Want, got.Text())
		})
	}
}

// recording is testdata/salt.txtar.
type recording struct {
	vars  value.Map
	files map[string]string
	cases []recordedCase
}

type recordedCase struct{ topic, source, want string }

func readRecording(t testing.TB) recording {
	archive, err := txtar.ParseFile("testdata/salt.txtar")
	require.NoError(t, err)
	r := recording{files: map[string]string{}}
	for _, f := range archive.Files {
		r.files[f.Name] = string(f.Data)
		if topic, ok := strings.CutSuffix(f.Name, ".cases"); ok {
			for line := range strings.Lines(string(f.Data)) {
				source, want, _ := strings.Cut(strings.ReplaceAll(strings.TrimSuffix(line, "\n"), "⏎", "\n"), " ==> ")
				r.cases = append(r.cases, recordedCase{topic, source, want})
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(r.files["vars.json"]), &r.vars))
	require.NotEmpty(t, r.cases)
	return r
}

func TestSaltsAnswersToTheLanguage(t *testing.T) {
	r := readRecording(t)
	for _, c := range r.cases {
		t.Run(c.topic, func(t *testing.T) {
			got, err := render(t.Context(), c.source, scope(r.vars, r.files))
			if c.want == "FAILS" {
				require.Error(t, err, c.source)
				assert.NotContains(t, err.Error(), "internal error", c.source)
				return
			}
			require.NoError(t, err, c.source)
			assert.Equal(t, c.want, got.Text(), c.source)
		})
	}
}
