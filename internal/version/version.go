// Package version says which natron this is. It repeats what the Go toolchain recorded
// in the binary, so there is no number in the source to fall out of date.
package version

import (
	"runtime/debug"
	"slices"
)

const (
	module = "github.com/natron/natron"
	// unknown stands for source that the toolchain could not, or was told not to, identify.
	unknown = "devel"
)

// String returns natron's tag, or between tags a pseudo-version that names the commit.
// It ends in "+dirty" if files differed from that commit, and is "devel" if nothing was recorded.
func String() string { return natronIn(thisBuild()) }

func thisBuild() *debug.BuildInfo {
	if build, ok := debug.ReadBuildInfo(); ok {
		return build
	}
	return new(debug.BuildInfo)
}

// natronIn looks among the dependencies too, for a program that embeds natron.
func natronIn(build *debug.BuildInfo) string {
	if build.Main.Path == module {
		return versionOf(&build.Main)
	}
	if i := slices.IndexFunc(build.Deps, func(m *debug.Module) bool { return m.Path == module }); i >= 0 {
		return versionOf(build.Deps[i])
	}
	return unknown
}

// versionOf returns the version that was compiled, which under a replace line is not the one required.
func versionOf(m *debug.Module) string {
	if m.Replace != nil {
		m = m.Replace
	}
	if m.Version == "" || m.Version == "(devel)" {
		return unknown
	}
	return m.Version
}
