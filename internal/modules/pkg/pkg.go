// Package pkg has Salt's pkg family, for hosts with apt or dnf.
//
// Nothing asks a question. Calls that can change a host take turns, and each
// starts from one listing of what is installed, which is all that a package
// that is already right costs.
package pkg

import (
	"cmp"
	"time"

	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
)

// Deps is what the family works with.
type Deps struct {
	Host host.Host
	// Tree serves the salt:// names among sources.
	Tree source.Tree
	// LockWait is how long to wait for another program's lock; by default five minutes.
	LockWait time.Duration
}

// Functions returns the family.
func Functions(d Deps) []orchestrate.Function {
	f := &family{
		tools:   tools{d.Host, cmp.Or(d.LockWait, 5*time.Minute)},
		sources: source.NewFetcher(d.Tree),
		turn:    make(chan struct{}, 1),
	}
	about := host.Family{Name: "pkg", Unsupported: []string{
		"advisory_ids", "allow_downgrades", "attr", "beacon", "debconf", "disableexcludes", "download_only", "downloadonly", "env",
		"force_yes", "normalize", "only_upgrade", "pkg_verify", "purge_desired", "resolve_capabilities", "setopt",
	}}
	return []orchestrate.Function{
		orchestrate.Define(about.State("installed", "See that packages are installed."), inTurn(f, installed)),
		orchestrate.Define(about.State("latest", "See that packages are installed, at their newest version."), inTurn(f, latest)),
		orchestrate.Define(about.State("removed", "See that packages are not installed."), inTurn(f, removal{}.state)),
		orchestrate.Define(about.State("purged", "See that packages are gone, with their configuration."), inTurn(f, removal{purge: true}.state)),
		orchestrate.Define(about.State("uptodate", "See that no upgrade is pending."), inTurn(f, uptodate)),
		orchestrate.Define(about.State("held", "See that packages are held at their version."), inTurn(f, held)),
		orchestrate.Define(about.State("unheld", "See that packages are not held."), inTurn(f, unheld)),
		orchestrate.Define(about.State("mod_watch", "Apply a step again, as a watched step has changed."), modWatch),

		orchestrate.Define(about.Setter("install", "Install or upgrade packages, and return the old and new versions."), inTurn(f, install)),
		orchestrate.Define(about.Setter("remove", "Remove packages, and return the old and new versions."), inTurn(f, removal{}.module)),
		orchestrate.Define(about.Setter("purge", "Remove packages with their configuration."), inTurn(f, removal{purge: true}.module)),
		orchestrate.Define(about.Setter("upgrade", "Upgrade all packages, and return the old and new versions."), inTurn(f, upgrade)),
		orchestrate.Define(about.Setter("hold", "Hold packages at their version."), inTurn(f, holding(true))),
		orchestrate.Define(about.Setter("unhold", "Release held packages."), inTurn(f, holding(false))),
		orchestrate.Define(about.Setter("refresh_db", "Fetch the repositories' lists of packages."), inTurn(f, refreshDB)),
		orchestrate.Define(about.Setter("latest_version", `Return the version that a package can be brought to, or "".`), inTurn(f, latestVersion)),
		orchestrate.Define(about.Setter("upgrade_available", "Report whether a package can be brought to a newer version."), inTurn(f, upgradeAvailable)),
		orchestrate.Define(about.Setter("list_upgrades", "Return the pending upgrades, with their new versions."), inTurn(f, listUpgrades)),

		orchestrate.Define(about.Query("version", `Return a package's installed version, or ""; for several, or a glob, a map.`), atOnce(f, installedVersion)),
		orchestrate.Define(about.Query("list_pkgs", "Return the installed packages, with their versions."), atOnce(f, listPkgs)),
		orchestrate.Define(about.Query("version_cmp", "Return -1, 0 or 1 as the first version is older, the same or newer."), f.versionCmp),
	}
}
