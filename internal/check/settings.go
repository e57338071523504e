package check

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/highstate"
	"github.com/natron/natron/internal/ingest"
	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/internal/stage"
	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// site is where a file finds others, and how it is rendered.
type site struct {
	// tree is nil for files that no settings speak of.
	tree     *tree.Tree
	renderer *renderers.Renderer
	// pipeline is for files without a #! line.
	pipeline string
	opts     value.Map
	// guessed is set if the tree is only a likely one.
	guessed bool
}

// HoldsSettings reports whether dir has the settings of a master, a minion or a relay.
func HoldsSettings(dir string) bool {
	return hasSettings(dir, "master") || hasSettings(dir, "minion") || hasSettings(dir, "relay")
}

func hasSettings(dir, role string) bool {
	if info, err := os.Stat(filepath.Join(dir, role)); err == nil && info.Mode().IsRegular() {
		return true
	}
	dropIns, _ := os.ReadDir(filepath.Join(dir, role+".d"))
	return slices.ContainsFunc(dropIns, func(e os.DirEntry) bool { return filepath.Ext(e.Name()) == ".conf" })
}

func (c *checker) readSettings(ctx context.Context, o Options) {
	hasMaster, hasRelay := hasSettings(o.Dir, "master"), hasSettings(o.Dir, "relay")
	if hasRelay {
		relay, err := config.LoadRelay(o.Dir)
		c.noteSettings(&relay.Common, err)
	}
	if hasMaster {
		master, err := config.LoadMaster(o.Dir)
		if !hasRelay && master.Opts.Has("syndic_master") { // a relay reads this file too
			master.Ignored = slices.DeleteFunc(master.Ignored, func(s config.Ignored) bool { return config.IsRelaySetting(s.Name) })
			if err == nil {
				_, err = config.LoadRelay(o.Dir)
			}
		}
		_, ruleFaults := o.Rules(master)
		c.noteSettings(&master.Common, errors.Join(err, ruleFaults))
		c.noteUnread(&master.Common, "master.d")
		c.noteStrayRules(master)
		c.readBridge(master)
		states := c.addRoots(&master.Common)
		for _, entry := range master.Reactor {
			c.readRule(ctx, entry, master.Dir, states)
		}
		c.readListeners(master)
		c.readSchedule(ctx, &master.Common, orchestrate.Runner, states)
	}
	if hasSettings(o.Dir, "minion") {
		minion, err := config.LoadMinion(o.Dir)
		c.noteSettings(&minion.Common, err)
		c.noteUnread(&minion.Common, "minion.d")
		states := &site{guessed: true, opts: minion.Opts} // they are its master's
		if minion.Opts.Get("file_client") == value.Str("local") {
			states = c.addRoots(&minion.Common)
		} else if !hasMaster {
			c.addRoots(&minion.Common)
		}
		c.readBeacons(minion)
		c.readSchedule(ctx, &minion.Common, orchestrate.Module, states)
	}
}

func (c *checker) noteSettings(settings *config.Common, faults error) {
	c.findings = append(c.findings, findingsOf(faults, settings.Dir, Config)...)
	for _, s := range settings.Ignored {
		f := findingf(place{Path: s.File, Line: s.Line}, Ignored, "natron ignores the setting %s", s.Name)
		f.Lack = Lack{Group: "Ignored settings", Name: s.Name}
		c.findings = append(c.findings, f)
	}
}

// noteUnread warns of files that look like settings, and that only their ending keeps from being read.
func (c *checker) noteUnread(settings *config.Common, folder string) {
	entries, _ := os.ReadDir(filepath.Join(settings.Dir, folder))
	for _, entry := range entries {
		path := filepath.Join(settings.Dir, folder, entry.Name())
		if slices.Contains([]string{".txt", ".yaml", ".yml"}, filepath.Ext(path)) && !slices.Contains(settings.Files, path) {
			c.findings = append(c.findings, findingf(place{Path: path}, Warning, "this file is not read, as its name does not end in .conf"))
		}
	}
}

// noteStrayRules warns of a likely name for the rules, which would pass as a setting of the user's own.
func (c *checker) noteStrayRules(master *config.Master) {
	if len(master.Reactor) == 0 && master.Opts.Has("rules") {
		found := findingOf(master.FaultAt(errors.New("natron does not read this; the list of rules is called reactor"), "rules"), master.Dir, Warning)
		c.findings = append(c.findings, found)
	}
}

// addRoots adds the files of both trees, and returns the site of the states.
func (c *checker) addRoots(settings *config.Common) *site {
	options := settings.RenderOptions()
	if options.Check() != nil { // which has been reported
		options.Default = ""
	}
	renderer := renderers.New(options)
	add := func(roots config.Roots, role role) *site {
		s := &site{tree: tree.New(roots), renderer: renderer, pipeline: options.Default, opts: settings.Opts}
		for _, env := range roots {
			for _, dir := range env.Dirs {
				c.addRoot(file{site: s, env: env.Name, root: dir, role: role}, filepath.Base(settings.StateTop))
			}
		}
		return s
	}
	add(settings.PillarRoots, pillar) // first, as it may lie within the other
	s := add(settings.FileRoots, unsorted)
	c.functions.plugins = append(c.functions.plugins, plugins.Outline{Files: plugins.Files{Tree: s.tree}})
	return s
}

// addRoot adds the files below like.root, in each environment if it stands for any.
func (c *checker) addRoot(like file, topName string) {
	roots := map[string]string{like.root: like.env}
	if before, after, varies := strings.Cut(like.root, tree.AnyEnv); varies {
		dirs, _ := filepath.Glob(before + "*" + after)
		for _, dir := range dirs {
			roots[dir] = strings.TrimSuffix(strings.TrimPrefix(dir, before), after)
		}
	}
	for like.root, like.env = range roots {
		c.walk(like.root, func(path string) {
			f := like
			if f.path = path; path == filepath.Join(f.root, topName) {
				f.role = top
			}
			c.add(&f)
		})
	}
}

// readRule finds the files that a rule names.
func (c *checker) readRule(ctx context.Context, entry config.Located, dir string, s *site) {
	rule, _ := reactor.ParseRule(entry.Value) // what could be read of a faulty one still counts
	key := func(name string) value.Value {
		if m, _ := entry.Value.(value.Map); !m.Has(name) && len(rule.Tags) > 0 {
			name = rule.Tags[0]
		}
		return value.Str(name)
	}
	note := func(name string, i int, err error) {
		if err != nil {
			c.findings = append(c.findings, findingf(place{Path: entry.File, Line: entry.Line(key(name), value.Int(i))}, Reference, "%v", err))
		}
	}
	for i, tag := range rule.Tags {
		if path, ok := strings.CutPrefix(strings.TrimPrefix(tag, "/"), "hook/"); ok {
			at := place{Path: entry.File, Line: entry.Line(key("tag"), value.Int(i))}
			c.findings = append(c.findings, findingf(at, Warning, "no webhook has the tag %s; write %s", tag, ingest.HookTag(path)))
		}
	}
	for name, v := range rule.Pillar.All() {
		if text := textOf(v); strings.HasPrefix(strings.TrimPrefix(text, "$"), "{{") && strings.HasSuffix(text, "}}") {
			at := place{Path: entry.File, Line: entry.Line(value.Str("pillar"), name)}
			c.findings = append(c.findings, findingf(at, Warning, "pillar: %v stays as it is written, as settings are not templates; write $[[ ... ]]", name))
		}
	}
	c.noteHookFields(entry, rule)
	for i, name := range rule.React {
		if !strings.HasPrefix(name, "salt://") && !filepath.IsAbs(name) {
			name = filepath.Join(dir, name)
		}
		note("react", i, c.addReactions(ctx, name, s))
	}
	for i, name := range rule.Orchestrate {
		sources, err := findSLS(ctx, s.tree, "base", name)
		note("orchestrate", i, err)
		for _, src := range sources {
			f := c.add(&file{path: src.Path, site: s})
			f.role, f.named, f.runbook = states, true, true
		}
	}
}

func (c *checker) addReactions(ctx context.Context, name string, s *site) error {
	found, err := (&stage.Stage{Tree: s.tree}).Finder(ctx)(name)
	for _, one := range found {
		var src renderers.Source
		if path, env, inTree := tree.ParseURL(one.Name); inTree {
			src, err = s.tree.Load(ctx, env, path)
		} else {
			src, err = s.tree.LoadPath(one.Name)
		}
		if err != nil {
			return err
		}
		f := c.add(&file{path: src.Path, root: filepath.Dir(src.Path), site: s})
		f.role, f.named = reactions, true
	}
	return err
}

// findSLS returns the files that a dotted name or a glob stands for.
func findSLS(ctx context.Context, files renderers.Files, env, pattern string) (sources []renderers.Source, err error) {
	names, err := highstate.Expand(ctx, files, env, pattern)
	for _, name := range names {
		src, err := highstate.Find(ctx, files, env, name)
		if err != nil {
			return nil, err
		}
		sources = append(sources, src)
	}
	return sources, err
}
