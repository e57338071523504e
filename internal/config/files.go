package config

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/value"
)

// readAll reads the main file, then its .d directory, then its includes. As in
// Salt, the files within one of these three merge, and each of the three
// replaces whole settings of those before it.
func (l *loader) readAll(role string) value.Map {
	info, err := os.Stat(l.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist) && l.dir == natronDir:
		return value.Map{}
	case err != nil:
		l.faults = append(l.faults, &Fault{File: l.dir, Err: fmt.Errorf("cannot read settings: %w", errors.Unwrap(err))})
		return value.Map{}
	case !info.IsDir():
		l.faults = append(l.faults, &Fault{File: l.dir, Err: errors.New("not a directory; name the directory that holds the settings")})
		return value.Map{}
	}
	main, settings := l.add(filepath.Join(l.dir, role))
	defaults := settings.With("default_include", value.Str(role+".d/*.conf"))
	if settings.Has("default_include") {
		defaults = settings
	}
	dropIns := l.include(main, defaults, "default_include")
	all := traverse.Overlay(traverse.Overlay(settings, dropIns), l.include(main, settings, "include"))
	if all.Len() == 0 {
		l.refuseMisnamed(filepath.Join(l.dir, role))
	}
	return all
}

// refuseMisnamed keeps a daemon from starting on the defaults when an editor has given its file an ending.
func (l *loader) refuseMisnamed(path string) {
	if _, err := os.Stat(path); err == nil {
		return
	}
	for _, ending := range []string{".txt", ".yaml", ".yml", ".conf"} {
		if _, err := os.Stat(path + ending); err == nil {
			l.faults = append(l.faults, &Fault{File: path + ending, Err: fmt.Errorf("this file is not read; name it %s, without an ending", filepath.Base(path))})
		}
	}
}

// include merges the files that the setting called name lists.
func (l *loader) include(from Located, settings value.Map, name string) value.Map {
	var merged value.Map
	for _, path := range l.included(from.at(value.Str(name), settings.Get(name)), name) {
		file, own := l.add(path)
		merged = traverse.Update(merged, traverse.Overlay(own, l.include(file, own, "include")), true)
	}
	return merged
}

func (l *loader) included(setting Located, name string) []string {
	if setting.Value == nil {
		return nil
	}
	patterns, err := coerce.Strings(setting.Value)
	var paths []string
	for i := 0; err == nil && i < len(patterns); i++ {
		var matches []string
		matches, err = expand(filepath.Dir(setting.File), patterns[i])
		paths = append(paths, matches...)
	}
	if err != nil {
		l.faults = append(l.faults, setting.Faultf("%s: %w", name, err))
	}
	return paths
}

// add reads a file of settings, unless it has been read, as includes may form a circle.
func (l *loader) add(path string) (Located, value.Map) {
	if l.seen[path] {
		return Located{}, value.Map{}
	}
	l.seen[path] = true
	file := l.read(path)
	l.files = append(l.files, file)
	settings, _ := file.Value.(value.Map)
	return file, settings
}

// read returns an empty file in place of a missing or faulty one.
func (l *loader) read(path string) Located {
	text, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		l.faults = append(l.faults, &Fault{File: path, Err: errors.Unwrap(err)})
	}
	file, err := parse(path, string(text))
	if err != nil {
		l.faults = append(l.faults, err)
	}
	return file
}

func parse(path, text string) (Located, error) {
	empty := Located{File: path, Line: func(...value.Value) int { return 0 }}
	if isUTF16(text) {
		return empty, &Fault{File: path, Err: errors.New("the file is saved in UTF-16; save it in UTF-8")}
	}
	doc, err := saltyaml.Parse(value.Str(text))
	if syntax, ok := errors.AsType[*saltyaml.Error](err); ok {
		return empty, &Fault{path, syntax.Line, errors.New(syntax.Cause)}
	}
	if err != nil {
		return empty, &Fault{File: path, Err: err}
	}
	if _, ok := doc.Value.(value.Map); !ok && doc.Value != nil {
		return empty, &Fault{path, max(doc.Line(), 1), fmt.Errorf("the file holds %s; want lines of name: value", value.TypeName(doc.Value))}
	}
	return Located{doc.Value, path, doc.Line}, nil
}

// isUTF16 goes by the byte order mark.
func isUTF16(text string) bool {
	return strings.HasPrefix(text, "\xff\xfe") || strings.HasPrefix(text, "\xfe\xff")
}

// absolute resolves a path that may start with ~/ or be relative to dir.
func absolute(dir, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// expand is absolute for a glob. A plain path stands for itself, even if it
// does not exist yet.
func expand(dir, pattern string) ([]string, error) {
	if !glob.HasMeta(pattern) {
		return []string{absolute(dir, pattern)}, nil
	}
	return tree.GlobPath(absolute(glob.Escape(dir), pattern))
}
