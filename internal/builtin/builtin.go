// Package builtin lists the functions that every natron has, whether it is a
// master, a minion or part of another program.
package builtin

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"

	"github.com/natron/natron/internal/modules/cmd"
	"github.com/natron/natron/internal/modules/config"
	"github.com/natron/natron/internal/modules/cp"
	"github.com/natron/natron/internal/modules/defaults"
	"github.com/natron/natron/internal/modules/disk"
	"github.com/natron/natron/internal/modules/environ"
	"github.com/natron/natron/internal/modules/event"
	"github.com/natron/natron/internal/modules/file"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/modules/grains"
	"github.com/natron/natron/internal/modules/group"
	"github.com/natron/natron/internal/modules/hashutil"
	"github.com/natron/natron/internal/modules/http"
	"github.com/natron/natron/internal/modules/log"
	"github.com/natron/natron/internal/modules/match"
	"github.com/natron/natron/internal/modules/module"
	"github.com/natron/natron/internal/modules/network"
	"github.com/natron/natron/internal/modules/pillar"
	"github.com/natron/natron/internal/modules/pkg"
	"github.com/natron/natron/internal/modules/random"
	"github.com/natron/natron/internal/modules/service"
	"github.com/natron/natron/internal/modules/slack"
	"github.com/natron/natron/internal/modules/slsutil"
	"github.com/natron/natron/internal/modules/smtp"
	"github.com/natron/natron/internal/modules/state"
	"github.com/natron/natron/internal/modules/status"
	"github.com/natron/natron/internal/modules/sys"
	"github.com/natron/natron/internal/modules/sysctl"
	"github.com/natron/natron/internal/modules/system"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/modules/test"
	"github.com/natron/natron/internal/modules/user"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/internal/version"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Deps is what the functions work with.
type Deps struct {
	Tree      source.Tree
	Processes *proc.Runner
	// Dir is where functions keep files, such as backups.
	Dir    string
	Logger *slog.Logger
	// Grains, if set, lets functions change grains.
	Grains grains.Store
	// Pillar, if set, lets a call choose its pillarenv.
	Pillar func(ctx context.Context, call *orchestrate.Call, pillarenv string) (value.Map, error)
}

// Functions returns the functions of every family.
func Functions(d Deps) []orchestrate.Function {
	machine := host.Host{Runner: d.Processes}
	return slices.Concat(
		cmd.Functions(d.Processes, d.Tree),
		config.Functions(),
		cp.Functions(d.Tree, d.Dir),
		defaults.Functions(),
		disk.Functions(),
		environ.Functions(),
		event.Functions(),
		file.Functions(file.Deps{Tree: d.Tree, BackupDir: filepath.Join(d.Dir, "file_backup")}),
		grains.Functions(d.Grains),
		group.Functions(machine),
		hashutil.Functions(),
		http.Functions(),
		log.Functions(d.Logger),
		match.Functions(),
		module.Functions(),
		network.Functions(),
		pillar.Functions(d.Pillar),
		pkg.Functions(pkg.Deps{Host: machine, Tree: d.Tree}),
		random.Functions(),
		service.Functions(machine),
		slack.Functions(),
		slsutil.Functions(d.Tree),
		smtp.Functions(),
		state.Functions(d.Pillar),
		status.Functions(),
		sys.Functions(),
		sysctl.Functions(machine),
		system.Functions(machine),
		test.Functions(version.String()),
		user.Functions(machine),
	)
}
