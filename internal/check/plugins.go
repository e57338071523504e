package check

import (
	"context"
	"path/filepath"

	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
)

func outlineOf(root string) plugins.Outline {
	return plugins.Outline{Files: plugins.Files{Tree: tree.New([]tree.Env{{Name: "base", Dirs: []string{root}}})}}
}

// functionsFor adds, for a file that no settings speak of, the plugins of its likely tree.
func (c *checker) functionsFor(f *file) *functions {
	if f.site != c.loose && !f.guessed || f.root == "" {
		return c.functions
	}
	if c.byRoot[f.root] == nil {
		c.byRoot[f.root] = newFunctions(c.functions.registry)
		c.byRoot[f.root].bridge = c.functions.bridge
		c.byRoot[f.root].plugins = append(c.byRoot[f.root].plugins, c.functions.plugins...)
		c.byRoot[f.root].plugins = append(c.byRoot[f.root].plugins, outlineOf(f.root))
	}
	return c.byRoot[f.root]
}

// plugin returns a function that a plugin may have, and a warning if that is doubtful.
func (fs *functions) plugin(at place, kind orchestrate.Kind, name string) (f orchestrate.Function, doubts []Finding, ok bool) {
	for _, outline := range fs.plugins {
		if f, ok = outline.Lookup(kind, name); !ok {
			continue
		}
		if err := outline.Doubt(kind, name); err != nil {
			doubts = []Finding{findingf(at, Warning, "%v", err)}
		}
		break
	}
	return f, doubts, ok
}

// notePlugin says what keeps a file in a folder of plugins from being one.
func (c *checker) notePlugin(path string) {
	dir := filepath.Dir(path)
	if !plugins.IsFolder(filepath.Base(dir)) {
		return
	}
	name := filepath.Join(filepath.Base(dir), filepath.Base(path))
	if err := outlineOf(filepath.Dir(dir)).Fault(context.Background(), name); err != nil {
		c.findings = append(c.findings, findingf(place{Path: path, Line: 1}, Syntax, "%v", err))
	}
}
