// Package check finds the faults in settings, rules and SLS files, and what they use
// that natron lacks. It only reads files, and calls no function.
//
// A template's data is unknown, so it is rendered as a [jinja.Sketch], several times
// over to reach each branch. A fault counts only if it holds however the conditions
// fall that still lead to its line.
package check

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"

	"github.com/natron/natron/internal/catalog"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/renderers"
)

// Options say what to check.
type Options struct {
	// Dir holds the settings. If it is empty, Paths are checked alone.
	Dir string
	// Paths, if any, are the files and folders to check, in place of all that the settings name.
	Paths []string
	// Rules compiles the rules as a master does.
	Rules func(*config.Master) (*reactor.Rules, error)
}

// checker is one check. It changes only while it gathers its files.
type checker struct {
	functions *functions
	byRoot    map[string]*functions
	files     []*file
	byPath    map[string]*file
	findings  []Finding
	loose     *site
}

// Run checks. Its error is for a check that could not be made.
func Run(ctx context.Context, o Options) (Report, error) {
	c := &checker{
		functions: newFunctions(catalog.Functions()), byRoot: map[string]*functions{}, byPath: map[string]*file{},
		loose: &site{renderer: renderers.New(renderers.Options{})},
	}
	if o.Dir != "" {
		if !HoldsSettings(o.Dir) {
			return Report{}, fmt.Errorf("%s holds no settings, such as a file called just master; name a directory that does with -c, or the files to check", o.Dir)
		}
		c.readSettings(ctx, o)
	}
	if err := c.choose(o.Paths); err != nil {
		return Report{}, err
	}
	c.checkAll(ctx, c.files)
	c.checkAll(ctx, c.addImports())
	return Report{Files: len(c.files), Findings: inOrder(append(c.findings, c.settle()...))}, ctx.Err()
}

func (c *checker) checkAll(ctx context.Context, files []*file) {
	queue := make(chan *file)
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			for f := range queue {
				f.check(ctx)
			}
		})
	}
	for i := 0; i < len(files) && ctx.Err() == nil; i++ {
		queue <- files[i]
	}
	close(queue)
	workers.Wait()
}

// addImports notes which files others import, and returns those that were not known before.
func (c *checker) addImports() []*file {
	known := len(c.files)
	for _, f := range c.files[:known] {
		for path := range f.imports {
			c.add(&file{path: path, site: f.site, role: template}).imported = true
		}
	}
	return c.files[known:]
}

// settle returns the files' findings, without those that other files explain.
func (c *checker) settle() (findings []Finding) {
	var tree stepNames
	included := map[string]bool{}
	for _, f := range c.files {
		tree.merge(f.declared)
		for path := range f.includes {
			included[path] = true
		}
	}
	for _, f := range c.files {
		findings = append(findings, f.surveyed...)
		// A file that a template imports may make no sense by itself.
		if f.imported && !f.named {
			findings = append(findings, slices.DeleteFunc(f.found, func(found Finding) bool { return found.Kind != Missing && found.Kind != Bridged })...)
			continue
		}
		// A state file may count on any other in the same highstate. A runbook mostly runs by itself.
		alone := f.runbook && !included[f.path] && len(f.includes) == 0
		for _, found := range f.found {
			switch {
			case found.wants == stepName{}, !tree.has(found.wants) && !f.declared.has(found.wants):
				findings = append(findings, found)
			case alone && !f.declared.has(found.wants):
				found.Kind, found.Message = Warning, found.Message+"; only another file declares it"
				findings = append(findings, found)
			}
		}
	}
	return findings
}
