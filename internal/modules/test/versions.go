package test

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// versions is natron's version.
type versions string

func versionModules(version string) []orchestrate.Function {
	v := versions(version)
	return []orchestrate.Function{
		orchestrate.Define(about(orchestrate.Module, "test.versions_information", "Return the versions of natron, its libraries and the system."), v.information),
		orchestrate.Define(about(orchestrate.Module, "test.versions_report", "Return those versions as text, for a bug report.", "test.versions"), v.report),
	}
}

func (v versions) sections(call *orchestrate.Call) value.Map {
	var libraries, system value.MapBuilder
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			libraries.Set(module.Path, value.Str(module.Version))
		}
	}
	system.Set("system", value.Str(runtime.GOOS))
	system.Set("machine", value.Str(runtime.GOARCH))
	if release := call.Grains.Get("kernelrelease"); release != nil {
		system.Set("release", release)
	}
	if dist := call.Grains.Get("osfinger"); dist != nil {
		system.Set("dist", dist)
	}
	return value.NewMap(
		value.F("natron Version", value.NewMap(value.F("natron", value.Str(string(v))))),
		value.F("Go Version", value.NewMap(value.F("Go", value.Str(runtime.Version())))),
		value.F("Dependency Versions", libraries.Map()),
		value.F("System Versions", system.Map()),
	)
}

func (v versions) information(_ context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	return orchestrate.Return(v.sections(call)), nil
}

func (v versions) report(_ context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	var text strings.Builder
	for title, section := range v.sections(call).All() {
		fmt.Fprintf(&text, "\n%s:\n", title)
		for name, version := range section.(value.Map).All() {
			shown, _ := coerce.Text(version)
			fmt.Fprintf(&text, "  %s: %s\n", name, shown)
		}
	}
	return orchestrate.Return(value.Str(strings.TrimSpace(text.String()))), nil
}
