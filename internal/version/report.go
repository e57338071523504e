package version

import (
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// Report returns the sections of a versions report, for this version of natron on a machine with these grains.
func Report(natron string, grains value.Map) value.Map { return report(thisBuild(), natron, grains) }

func report(build *debug.BuildInfo, natron string, grains value.Map) value.Map {
	var ours, libraries, system value.MapBuilder
	ours.Set("natron", value.Str(natron))
	for _, setting := range build.Settings {
		// In a program that embeds natron, the commit is that program's.
		if setting.Key == "vcs.revision" && build.Main.Path == module {
			ours.Set("commit", value.Str(setting.Value))
		}
	}
	for _, library := range build.Deps {
		libraries.Set(library.Path, value.Str(versionOf(library)))
	}
	system.Set("system", value.Str(runtime.GOOS))
	system.Set("machine", value.Str(runtime.GOARCH))
	if release := grains.Get("kernelrelease"); release != nil {
		system.Set("release", release)
	}
	if dist := grains.Get("osfinger"); dist != nil {
		system.Set("dist", dist)
	}
	return value.NewMap(
		value.F("natron Version", ours.Map()),
		value.F("Go Version", value.NewMap(value.F("Go", value.Str(runtime.Version())))),
		value.F("Dependency Versions", libraries.Map()),
		value.F("System Versions", system.Map()),
	)
}

// ReportText is [Report] as text.
func ReportText(natron string, grains value.Map) string {
	var text strings.Builder
	for title, section := range Report(natron, grains).All() {
		fmt.Fprintf(&text, "\n%s:\n", title)
		for name, version := range section.(value.Map).All() {
			shown, _ := coerce.Text(version)
			fmt.Fprintf(&text, "  %s: %s\n", name, shown)
		}
	}
	return strings.TrimSpace(text.String())
}
