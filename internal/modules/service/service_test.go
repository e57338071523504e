package service_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/service"
	"github.com/natron/natron/internal/modules/system/host/hosttest"
	"github.com/natron/natron/orchestrate"
)

const installable = "[Service]\nExecStart=/bin/x\n[Install]\nWantedBy=multi-user.target\n"

func boot(t *testing.T) (hosttest.Machine, hosttest.States) {
	m := hosttest.New(t)
	m.Write("/real", m.Real("systemctl"))
	m.StandIn("systemctl")
	for _, dir := range []string{"/run/systemd/system/", "/etc/systemd/system/", "/active/"} {
		m.Write(dir, "")
	}
	for name, text := range map[string]string{"web.service": installable, "tick.timer": "[Timer]\nOnBootSec=1\n", "crash.service": "[Service]\nExecStart=/bin/false\n"} {
		m.Write("/lib/systemd/system/"+name, text)
		m.Write("/loaded/"+name, text)
	}
	return m, m.States(service.Functions(m.Host))
}

func TestStatesConverge(t *testing.T) {
	m, s := boot(t)
	s.Converges("service.running", "name: web", "web: true")
	s.Converges("service.running", "name: web, enable: true", "web: true")
	s.Converges("service.disabled", "name: web", "web: true")
	s.Converges("service.dead", "name: web", "web: false")
	s.Converges("service.enabled", "name: web.service", "web.service: true")
	s.Converges("service.dead", "name: web, enable: false", "web: true")
	s.Converges("service.masked", "name: web, runtime: true", "runtime masked: {old: false, new: true}")
	s.Converges("service.unmasked", "name: web, runtime: true", "runtime masked: {old: true, new: false}")
	s.Converges("service.masked", "name: web", "masked: {old: false, new: true}")
	s.Fails("service.running", "name: web !! is masked")
	s.Converges("service.running", "name: web, unmask: true", "masked: {old: true, new: false}, web: true")

	m.Write("/active/web.service", "activating")
	s.Converges("service.dead", "name: web", "web: false")
	s.Expect("service.disabled", "name: tick.timer", orchestrate.OK, "")
}

func TestMissingAndFailingServices(t *testing.T) {
	_, s := boot(t)
	s.Dry("service.running", "name: nope", orchestrate.WouldChange, "")
	s.Expect("service.dead", "name: nope, enable: false", orchestrate.OK, "")
	s.Expect("service.disabled", "name: nope", orchestrate.OK, "")
	s.Fails("service.enabled", "name: nope !! nope is not available")
	s.Fails("service.running", `
		name: nope !! nope is not available
		name: crash, init_delay: 0.001 !! was started, but is now failed`)
	s.Expect("service.running", "name: crash, no_block: true", orchestrate.OK, "crash: true")
}

func TestWatch(t *testing.T) {
	m, s := boot(t)
	for _, step := range [][2]string{
		{"sfun: running", " start -- "},
		{"sfun: running, full_restart: true", " restart -- "},
		{"sfun: running, reload: true, no_block: true", " reload --no-block -- "},
		{"sfun: running, reload: true, force: true", " force-reload -- "},
		{"sfun: dead", " stop -- "},
	} {
		m.Write("/lib/systemd/system/web.service", installable+"# "+step[0])
		s.Dry("service.mod_watch", "name: web, "+step[0], orchestrate.WouldChange, "web: true")
		assert.Regexp(t, `^.* show .*\n$`, m.Calls())
		s.Expect("service.mod_watch", "name: web, "+step[0], orchestrate.OK, "web: true")
		assert.Regexp(t, `(?s)daemon-reload.*`+step[1]+"web.service", m.Calls())
	}
	s.Expect("service.mod_watch", "name: web, sfun: dead", orchestrate.OK, "")
	assert.NotContains(t, m.Calls(), "daemon-reload")
	s.Fails("service.mod_watch", "name: web, sfun: enabled !! cannot answer a watch")
}

func TestModules(t *testing.T) {
	_, s := boot(t)
	calltest.Script(t, s.Call, `
		service.get_all() => [crash, tick.timer, web]
		service.get_enabled() => []
		service.available(web) => true
		service.missing(nope) => true
		service.status(web) => false
		service.start(web) => true
		service.restart(web) => true
		service.reload(web) => true
		service.force_reload(web) => true
		service.get_running() => [web]
		service.status("[cw]*") => {crash: false, web: true}
		service.enable(web) => true
		service.enabled(web) => true
		service.get_enabled() => [web]
		service.disable(web) => true
		service.disabled(web) => true
		service.stop(web) => true
		service.mask(web) => true
		service.masked(web) => true
		service.masked(web, runtime: true) => false
		service.unmask(web) => true
		service.systemctl_reload() => true
		service.start(nope) !! Unit nope.service not found
		service.show(web) => {Id: web.service, LoadState: loaded, NeedDaemonReload: "no", ActiveState: inactive, After: [a.target, b.socket], ExecStart: {path: /bin/x, "argv[]": /bin/x --n=1}}`)
}

func TestBadNamesRunNothing(t *testing.T) {
	m, s := boot(t)
	calltest.Script(t, s.Call, `
		service.stop("«--all»") !! not the name of a service
		service.stop("«*»") !! not the name of a service
		service.enable("«/opt/x.service»") !! not the name of a service
		service.start("«a\nb»") !! not the name of a service
		service.status("«w*»") !! trusted`)
	assert.Empty(t, m.Calls())
}

func TestWithoutSystemd(t *testing.T) {
	m := hosttest.New(t)
	s := m.States(service.Functions(m.Host))
	s.Fails("service.masked", "name: web !! not booted with it")
	calltest.Script(t, s.Call, `service.get_all() !! not booted with it`)
}
