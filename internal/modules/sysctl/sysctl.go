// Package sysctl has Salt's sysctl family, which reads and sets Linux's settings
// in /proc/sys, and keeps them in a file for the next boot.
package sysctl

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"sync"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type family struct {
	host host.Host
	// editing keeps concurrent runs from dropping each other's lines.
	editing sync.Mutex
}

// Functions returns the family.
func Functions(h host.Host) []orchestrate.Function {
	f := &family{host: h}
	about := host.Family{Name: "sysctl"}
	return []orchestrate.Function{
		orchestrate.Define(about.State("present", "See that a kernel setting has a value, now and after a boot."), f.present),
		orchestrate.Define(about.Query("get", "Return a kernel setting."), f.get),
		orchestrate.Define(about.Query("show", "Return all kernel settings, or those of a file."), f.show),
		orchestrate.Define(about.Setter("assign", "Change a kernel setting until the next boot."), f.assign),
		orchestrate.Define(about.Setter("persist", `Change a kernel setting for good, and return "Updated" or "Already set".`), f.persist),
	}
}

type nameArgs struct {
	Name value.String `arg:"name,required" help:"the setting, such as vm.swappiness"`
}

type assignArgs struct {
	nameArgs
	Value value.Value `arg:"value,required" help:"its value"`
}

// line returns the value as one line of text.
func (a assignArgs) line() (string, error) {
	text, err := coerce.Text(a.Value)
	if err != nil {
		return "", fmt.Errorf("value: %w", err)
	}
	line := strings.TrimSpace(text.Text())
	if strings.ContainsAny(line, "\r\n\x00") {
		return "", fmt.Errorf("value: %q is not a single line", text)
	}
	return line, nil
}

type persistArgs struct {
	assignArgs
	Config value.String `arg:"config" help:"the file; by default /etc/sysctl.d/99-salt.conf, or /etc/sysctl.conf without systemd"`
}

func (f *family) get(_ context.Context, _ *orchestrate.Call, args nameArgs) (orchestrate.Result, error) {
	s, err := f.setting(args.Name)
	if err != nil {
		return orchestrate.Result{}, err
	}
	text, err := s.read()
	return host.Return(host.Text(text), err)
}

type showArgs struct {
	ConfigFile value.Value `arg:"config_file" help:"a file to read in place of the kernel"`
}

func (f *family) show(_ context.Context, _ *orchestrate.Call, args showArgs) (orchestrate.Result, error) {
	if !value.Truth(args.ConfigFile) {
		return host.Return(f.live())
	}
	path, err := coerce.Text(args.ConfigFile)
	if err != nil {
		return orchestrate.Result{}, fmt.Errorf("config_file: %w", err)
	}
	c, err := f.config(path)
	var all value.MapBuilder
	for line := range strings.Lines(c.text) {
		if name, text, ok := assignment(line); ok {
			all.Put(host.Text(name), host.Text(text))
		}
	}
	return host.Return(all.Map(), err)
}

func (f *family) assign(_ context.Context, _ *orchestrate.Call, args assignArgs) (orchestrate.Result, error) {
	s, badName := f.setting(args.Name)
	want, badValue := args.line()
	if err := errors.Join(badName, badValue); err != nil {
		return orchestrate.Result{}, err
	}
	return host.Return(value.NewMap(value.F(s.name, value.MarkedStr(want, value.Marks(args.Value)))), s.write(want))
}

func (f *family) persist(_ context.Context, _ *orchestrate.Call, args persistArgs) (orchestrate.Result, error) {
	places, err := f.ensure(args, false)
	if len(places) == 0 {
		return host.Return(value.Str("Already set"), err)
	}
	return host.Return(value.Str("Updated"), err)
}

func (f *family) present(_ context.Context, call *orchestrate.Call, args persistArgs) (orchestrate.Result, error) {
	var r host.Report
	places, err := f.ensure(args, call.Test)
	if len(places) > 0 {
		r.Change(args.Name.Text(), args.Value)
	}
	switch where := strings.Join(places, " and "); {
	case err != nil:
	case where == "":
		r.Say("Sysctl value %s = %v is already set", args.Name, args.Value)
	case call.Test:
		r.Would("Sysctl value %s would be set to %v in %s", args.Name, args.Value, where)
	default:
		r.Say("Updated sysctl value %s = %v in %s", args.Name, args.Value, where)
	}
	return r.Result(err)
}

// ensure sets a value, and returns the places where it was not set already. The
// kernel comes first, so that a value which it refuses is not kept for the next boot.
func (f *family) ensure(args persistArgs, dry bool) (places []string, _ error) {
	f.editing.Lock()
	defer f.editing.Unlock()
	s, badName := f.setting(args.Name)
	want, badValue := args.line()
	c, badConfig := f.config(args.Config)
	if err := errors.Join(badName, badValue, badConfig); err != nil {
		return nil, err
	}
	changed, err := s.ensure(want, dry)
	if err != nil {
		return nil, err
	}
	if changed {
		places = append(places, "the kernel")
	}
	text := c.with(s.name, want)
	if text == c.text {
		return places, nil
	}
	if !dry {
		if err := c.replace(text); err != nil {
			return places, err
		}
	}
	return append(places, c.path), nil
}

func (s setting) ensure(want string, dry bool) (changed bool, _ error) {
	before, err := s.read()
	switch {
	case err == nil && same(before, want):
		return false, nil
	case err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission):
		return false, err
	case dry: // an earlier step may load the module that has the setting
		return true, nil
	}
	if err := s.write(want); err != nil {
		return false, err
	}
	// The kernel may spell the value otherwise, as 16 for 0x10, and some cannot be read.
	after, err := s.read()
	return err != nil || after != before, nil
}
