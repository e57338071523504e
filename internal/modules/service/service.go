// Package service has Salt's service family, for hosts that run systemd.
package service

import (
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/orchestrate"
)

type family struct{ host host.Host }

// Functions returns the family.
func Functions(h host.Host) []orchestrate.Function {
	f := family{h}
	about := host.Family{Name: "service", Unsupported: []string{"beacon", "beacon_data", "root"}}
	watch := about.State("mod_watch", "Restart, reload or stop a service, as a watched step has changed.")
	watch.Idempotent = false
	return []orchestrate.Function{
		orchestrate.Define(about.State("running", "See that a service runs."), state(f, running)),
		orchestrate.Define(about.State("dead", "See that a service does not run."), state(f, dead)),
		orchestrate.Define(about.State("enabled", "See that a service starts at boot."), state(f, enabled)),
		orchestrate.Define(about.State("disabled", "See that a service does not start at boot."), state(f, disabled)),
		orchestrate.Define(about.State("masked", "See that a service cannot be started."), state(f, masking(true))),
		orchestrate.Define(about.State("unmasked", "See that a service is not masked."), state(f, masking(false))),
		orchestrate.Define(watch, state(f, modWatch)),

		orchestrate.Define(about.Setter("start", "Start a service."), module(f, control("start"))),
		orchestrate.Define(about.Setter("stop", "Stop a service."), module(f, control("stop"))),
		orchestrate.Define(about.Action("restart", "Restart a service."), module(f, control("restart"))),
		orchestrate.Define(about.Action("reload", "Have a service read its configuration again."), module(f, control("reload"))),
		orchestrate.Define(about.Action("force_reload", "Reload a running service, or restart it if it cannot reload."), module(f, control("force-reload"))),
		orchestrate.Define(about.Setter("enable", "Have a service start at boot."), module(f, boot(true))),
		orchestrate.Define(about.Setter("disable", "Keep a service from starting at boot."), module(f, boot(false))),
		orchestrate.Define(about.Setter("mask", "Keep a service from being started."), module(f, mask(true))),
		orchestrate.Define(about.Setter("unmask", "Undo a mask."), module(f, mask(false))),
		orchestrate.Define(about.Setter("systemctl_reload", "Have systemd read its unit files again."), f.daemonReload),

		orchestrate.Define(about.Query("status", "Report whether a service runs; for a glob, each that matches."), f.status),
		orchestrate.Define(about.Query("enabled", "Report whether a service starts at boot."), module(f, isEnabled(true))),
		orchestrate.Define(about.Query("disabled", "Report whether a service does not start at boot."), module(f, isEnabled(false))),
		orchestrate.Define(about.Query("available", "Report whether a service exists."), module(f, isAvailable(true))),
		orchestrate.Define(about.Query("missing", "Report whether a service does not exist."), module(f, isAvailable(false))),
		orchestrate.Define(about.Query("masked", "Report whether a service is masked."), module(f, isMasked)),
		orchestrate.Define(about.Query("show", "Return the properties of a service."), module(f, show)),
		orchestrate.Define(about.Query("get_all", "List the services and other units."), f.listing("list-unit-files")),
		orchestrate.Define(about.Query("get_enabled", "List the units that start at boot."), f.listing("list-unit-files", "--state=enabled")),
		orchestrate.Define(about.Query("get_disabled", "List the units that could start at boot, and do not."), f.listing("list-unit-files", "--state=disabled")),
		orchestrate.Define(about.Query("get_running", "List the units that run."), f.listing("list-units", "--state=running")),
	}
}
