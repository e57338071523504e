package test

import (
	"context"

	"github.com/natron/natron/internal/version"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// versions is natron's version.
type versions string

func versionModules(natron string) []orchestrate.Function {
	v := versions(natron)
	return []orchestrate.Function{
		orchestrate.Define(about(orchestrate.Module, "test.versions_information", "Return the versions of natron, its libraries and the system."), v.information),
		orchestrate.Define(about(orchestrate.Module, "test.versions_report", "Return those versions as text, for a bug report.", "test.versions"), v.report),
	}
}

func (v versions) information(_ context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	return orchestrate.Return(version.Report(string(v), call.Grains)), nil
}

func (v versions) report(_ context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	return orchestrate.Return(value.Str(version.ReportText(string(v), call.Grains))), nil
}
