// Package catalog lists the functions of a master and of a minion together, to be read about.
package catalog

import (
	"slices"

	"github.com/natron/natron/internal/builtin"
	"github.com/natron/natron/internal/fileserver"
	"github.com/natron/natron/internal/fleet/keys"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/modules/mine"
	"github.com/natron/natron/internal/modules/saltutil"
	"github.com/natron/natron/internal/runners"
	"github.com/natron/natron/orchestrate"
)

// Functions returns every function. They have nothing to work with, so none may be called.
func Functions() *orchestrate.Registry {
	return orchestrate.NewRegistry(slices.Concat(
		builtin.Functions(builtin.Deps{}), runners.Functions(nil), runners.FleetFunctions(nil, nil, nil, nil),
		keys.Functions(new(keys.Store), ""), roster.Functions(new(roster.Roster)), fileserver.Functions(nil),
		saltutil.Functions(saltutil.Deps{}), saltutil.SyncFunctions(saltutil.Deps{}, true), mine.Functions(nil, nil),
	)...)
}
