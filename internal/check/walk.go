package check

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/plugins"
)

// add returns the file at f's path, which is f unless there was one already.
func (c *checker) add(f *file) *file {
	if known := c.byPath[f.path]; known != nil {
		return known
	}
	if f.functions = c.functionsFor(f); isTemplate(f.path) {
		f.role = template
	}
	c.byPath[f.path] = f
	c.files = append(c.files, f)
	return f
}

func isTemplate(path string) bool {
	return filepath.Ext(path) == ".jinja" || filepath.Ext(path) == ".j2"
}

// walk visits the SLS files and templates below a folder, and notes its Python and plugins. It
// follows links, but not in a circle.
func (c *checker) walk(dir string, visit func(path string), above ...fs.FileInfo) {
	self, err := os.Stat(dir)
	if err != nil || slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(self, other) }) {
		return
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		c.findings = append(c.findings, findingf(place{Path: dir}, Reference, "cannot be read: %v", errors.Unwrap(err)))
	}
	for _, entry := range entries {
		path, mode := filepath.Join(dir, entry.Name()), entry.Type()
		if mode&fs.ModeSymlink != 0 {
			if info, err := os.Stat(path); err == nil {
				mode = info.Mode()
			}
		}
		switch ext := filepath.Ext(path); {
		case strings.HasPrefix(entry.Name(), "."):
		case mode.IsDir():
			c.walk(path, visit, append(above, self)...)
		case !mode.IsRegular():
		case ext == ".sls" || ext == ".jinja":
			visit(path)
		case ext == ".py":
			c.notePython(path)
		default:
			c.notePlugin(path)
		}
	}
}

const pythonFiles = "Python files"

func (c *checker) notePython(path string) {
	folders := strings.Fields(`_auth _beacons _clouds _engines _executors _fileserver _grains _log_handlers _matchers _modules
		_output _pillar _proxy _queues _renderers _returners _roster _runners _sdb _serializers _states _thorium _tops _utils _wheel`)
	parts := strings.Split(path, "/")
	if i := slices.IndexFunc(parts, func(part string) bool { return slices.Contains(folders, part) }); i >= 0 {
		name := strings.Join(parts[i:], "/")
		why := "natron does not load Salt's Python modules, such as %s"
		if plugins.IsFolder(parts[i]) {
			why += "; a plugin's name does not end in .py"
		}
		found := lackingf(place{Path: path, Line: 1}, Lack{Group: pythonFiles, Name: name}, why, name)
		if c.functions.bridge.On() && strings.HasPrefix(name, "_") {
			found.Kind, found.Message = Bridged, name+" is left to Salt"
		}
		c.findings = append(c.findings, found)
	}
}

// choose narrows the check to the paths, if there are any. A file that the settings
// speak of keeps its place in their tree.
func (c *checker) choose(paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	configured := c.byPath
	c.files, c.byPath = nil, map[string]*file{}
	c.findings = slices.DeleteFunc(c.findings, func(f Finding) bool { return f.Lack.Group == pythonFiles })
	roots := rootFinder{}
	for _, given := range paths {
		given, err := filepath.Abs(given)
		if err != nil {
			return err
		}
		info, err := os.Stat(given)
		if err != nil {
			return err
		}
		visit := func(path string) {
			f := configured[path]
			if f == nil {
				f = &file{path: path, site: c.loose, root: roots.likely(filepath.Dir(path)), role: roleByPath(path)}
			}
			c.add(f)
		}
		if info.IsDir() {
			c.walk(given, visit)
		} else {
			visit(given)
		}
	}
	if len(c.files)+len(c.findings) == 0 { // or else a wrong path in CI would pass for ever
		return fmt.Errorf("there is no .sls or .jinja file in %s", strings.Join(paths, ", "))
	}
	return nil
}

func roleByPath(path string) role {
	switch folders := strings.Split(filepath.Dir(path), "/"); {
	case filepath.Base(path) == "top.sls":
		return top
	case slices.Contains(folders, "pillar") || slices.Contains(folders, "pillars"):
		return likelyPillar
	}
	return unsorted
}

// rootFinder remembers, by folder, the nearest one at or above it that marks a root.
type rootFinder map[string]string

// likely returns where the tree that holds dir probably starts: at a top file or at
// Python extensions, or else above the outermost init.sls.
func (r rootFinder) likely(dir string) string {
	if root := r.marked(dir); root != "" {
		return root
	}
	for exists(dir, "init.sls") && dir != "/" {
		dir = filepath.Dir(dir)
	}
	return dir
}

func (r rootFinder) marked(dir string) string {
	root, known := r[dir]
	switch {
	case known:
	case exists(dir, "top.sls") || exists(dir, "_modules") || exists(dir, "_states") || exists(dir, "_runners"):
		root = dir
	case dir != "/":
		root = r.marked(filepath.Dir(dir))
	}
	r[dir] = root
	return root
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}
