package plugins

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/tree"
)

// Source is the master's tree.
type Source interface {
	ListEnvs(ctx context.Context) ([]string, error)
	Glob(ctx context.Context, env, pattern string) ([]string, error)
	SHA256(ctx context.Context, env, name string) (string, error)
	Open(ctx context.Context, env, name string) (io.ReadCloser, error)
}

// Mirror is a minion's copy of the master's plugins. Each file is replaced atomically,
// so several processes may share it. It is safe for concurrent use.
type Mirror struct {
	Files
	dir, programs string
	source        Source
}

// NewMirror returns the mirror that is kept below dataDir.
func NewMirror(dataDir string, source Source) *Mirror {
	dir := filepath.Join(dataDir, "plugins", "synced")
	return &Mirror{Files{tree.New([]tree.Env{{Name: "base", Dirs: []string{dir}}}), "base"}, dir, programDir(dataDir), source}
}

// Choice says what to sync.
type Choice struct {
	// Envs are the environments. Of two that have one plugin, the later wins.
	Envs []string
	// Top is asked which to add to base, if there are no Envs and any other has plugins.
	Top func(context.Context) ([]string, error)
	// Kinds are among "modules", "states" and "grains".
	Kinds []string
	// Allows, if set, picks the plugins to have. The others are removed.
	Allows func(kind, family string) bool
}

// offer is a family's files, which all come from one environment.
type offer struct {
	env   string
	names []string
}

// Sync fetches the files whose hashes differ, and removes those that the master no longer has.
// It returns the plugins that came, changed or went: by kind, and named as "kind.family".
func (m *Mirror) Sync(ctx context.Context, c Choice) (map[string][]string, error) {
	offers, err := m.offers(ctx, c)
	if err != nil {
		return nil, fmt.Errorf("sync plugins: %w", err)
	}
	changed := map[string][]string{}
	for _, kind := range c.Kinds {
		wanted := map[string]string{}
		for key, o := range offers {
			if folder(key.kind) == "_"+kind && (c.Allows == nil || c.Allows(kind, key.family)) {
				for _, name := range o.names {
					wanted[name] = o.env
				}
			}
		}
		if changed[kind], err = m.syncKind(ctx, kind, wanted); err != nil {
			return nil, fmt.Errorf("sync plugins: %w", err)
		}
	}
	return changed, nil
}

// offers asks the master once for each environment.
func (m *Mirror) offers(ctx context.Context, c Choice) (_ map[id]offer, err error) {
	envs := c.Envs
	if len(envs) == 0 {
		if envs, err = m.source.ListEnvs(ctx); err != nil {
			return nil, err
		}
	}
	byEnv, beyondBase := map[string]map[id]offer{}, false
	for _, env := range envs {
		names, err := m.source.Glob(ctx, env, "_[gms]*")
		if err != nil {
			return nil, err
		}
		byEnv[env] = map[id]offer{}
		for _, name := range names {
			if key := (id{kindOf(name), familyOf(name)}); key.family != "" {
				byEnv[env][key] = offer{env, append(byEnv[env][key].names, name)}
				beyondBase = beyondBase || env != "base"
			}
		}
	}
	if len(c.Envs) == 0 && beyondBase {
		if envs, err = c.Top(ctx); err != nil {
			return nil, err
		}
		envs = baseFirst(envs)
	}
	offers := map[id]offer{}
	for _, env := range envs {
		maps.Copy(offers, byEnv[env])
	}
	return offers, nil
}

// syncKind is given the environment of each file that is wanted.
func (m *Mirror) syncKind(ctx context.Context, kind string, wanted map[string]string) (changed []string, err error) {
	held, err := m.Tree.List(ctx, "base", "_"+kind)
	if err != nil {
		return nil, err
	}
	names := slices.AppendSeq(slices.DeleteFunc(held, func(name string) bool { return familyOf(name) == "" }), maps.Keys(wanted))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		was := m.isPlugin(ctx, name)
		updated, err := m.update(ctx, wanted[name], name)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if updated && (was || m.isPlugin(ctx, name)) {
			changed = append(changed, kind+"."+familyOf(name))
		}
	}
	return slices.Compact(changed), nil
}

// isPlugin tells them from the other files, which are mirrored only to explain an unknown function.
func (m *Mirror) isPlugin(ctx context.Context, name string) bool {
	_, err := m.read(ctx, "base", name)
	return !absent(err)
}

// update makes a file what it is in an environment, or removes it if that is "".
func (m *Mirror) update(ctx context.Context, env, name string) (updated bool, err error) {
	have, _ := m.Tree.SHA256(ctx, "base", name) // what cannot be read is fetched again
	if env != "" {
		want, err := m.source.SHA256(ctx, env, name)
		if err != nil || want == have {
			return false, err
		}
		return true, m.fetch(ctx, env, name)
	}
	if have != "" {
		_ = os.Remove(filepath.Join(m.programs, programName(familyOf(name), have))) // it may never have run
	}
	if err := os.Remove(filepath.Join(m.dir, name)); !errors.Is(err, fs.ErrNotExist) {
		return true, err
	}
	return false, nil
}

func (m *Mirror) fetch(ctx context.Context, env, name string) error {
	from, err := m.source.Open(ctx, env, name)
	if err != nil {
		return err
	}
	defer from.Close()
	if err := os.MkdirAll(filepath.Join(m.dir, path.Dir(name)), 0o700); err != nil {
		return err
	}
	to, err := atomicfile.Create(filepath.Join(m.dir, name), 0o600)
	if err != nil {
		return err
	}
	defer to.Discard()
	if _, err := io.Copy(to, from); err != nil {
		return err
	}
	return to.Commit()
}
