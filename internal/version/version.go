// Package version says which natron this is.
package version

import "runtime/debug"

const module = "github.com/natron/natron"

// String returns the module's version as the Go toolchain recorded it, or "devel".
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" && m.Version != "(devel)" {
				return m.Version
			}
		}
	}
	return "devel"
}
