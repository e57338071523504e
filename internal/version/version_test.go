package version

import (
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/value"
)

func built(version string) *debug.BuildInfo {
	return &debug.BuildInfo{
		Main:     debug.Module{Path: module, Version: version},
		Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "3310bc7"}},
	}
}

func embedded(replacement *debug.Module) *debug.BuildInfo {
	build := built("v9.9.9")
	build.Main.Path = "example.com/app"
	build.Deps = []*debug.Module{{Path: "example.com/other", Version: "v8.8.8"}, {Path: module, Version: "v1.2.3", Replace: replacement}}
	return build
}

func TestTheVersionIsThatOfTheCompiledSource(t *testing.T) {
	const dirty = "v1.2.4-0.20300102150405-3310bc7aaaaa+dirty"
	for name, c := range map[string]struct {
		build *debug.BuildInfo
		want  string
	}{
		"a tag":                   {built("v1.2.3"), "v1.2.3"},
		"an edited clone":         {built(dirty), dirty},
		"go run":                  {built("(devel)"), "devel"},
		"no record":               {new(debug.BuildInfo), "devel"},
		"embedded":                {embedded(nil), "v1.2.3"},
		"replaced by a fork":      {embedded(&debug.Module{Path: "example.com/fork", Version: "v1.5.0"}), "v1.5.0"},
		"replaced by a directory": {embedded(&debug.Module{Path: "../natron", Version: "(devel)"}), "devel"},
	} {
		assert.Equal(t, c.want, natronIn(c.build), name)
	}
}

func TestTheReportNamesOnlyNatronsOwnCommit(t *testing.T) {
	ours := func(build *debug.BuildInfo) string {
		return string(value.JSON(report(build, "v1.2.3", value.NewMap()).Get("natron Version")))
	}
	assert.JSONEq(t, `{"natron": "v1.2.3", "commit": "3310bc7"}`, ours(built("v1.2.3")))
	assert.JSONEq(t, `{"natron": "v1.2.3"}`, ours(embedded(nil)))
}
