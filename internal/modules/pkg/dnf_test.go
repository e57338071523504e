package pkg_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/pkg"
	"github.com/natron/natron/internal/modules/system/host/hosttest"
	"github.com/natron/natron/orchestrate"
)

func fedora(t *testing.T) (hosttest.Machine, hosttest.States) {
	t.Parallel()
	m := hosttest.New(t)
	m.StandIn("dnf")
	m.StandIn("rpm")
	m.Write("/locks", "")
	m.Write("/installed", "rpm|x86_64|0:4-1|\nkernel|x86_64|0:5.10-1|\nkernel|x86_64|0:5.9-1|\ngpg-pubkey|(none)|0:a-b|\n")
	m.Write("/available", "my-web|x86_64|0:1.0-1|\nmy-web|x86_64|2:1.5-1|\nmta|noarch|0:1-1|perl(A::B)\nlib|i686|0:1-1|\n")
	return m, m.States(pkg.Functions(pkg.Deps{Host: m.Host}))
}

func TestDnfInstallAndRemove(t *testing.T) {
	m, s := fedora(t)
	m.Write("/busy", "")
	s.Expect("pkg.installed", "name: my-web.x86_64, version: '1.0', fromrepo: base, skip_verify: true, install_recommends: false", orchestrate.OK, "my-web: {old: '', new: 1.0-1}")
	assert.Contains(t, m.Calls(), "--disablerepo=* --enablerepo=base --nogpgcheck --setopt=install_weak_deps=False install my-web-1.0-1\n")
	s.Converges("pkg.latest", "name: my-web", "my-web: {old: 1.0-1, new: '2:1.5-1'}")
	s.Converges("pkg.installed", "name: 'perl(A::B)'", "'perl(A::B)': {old: '', new: installed}", "mta: {old: '', new: 1-1}")
	s.Converges("pkg.installed", "name: 'lib:i686', version: 1", "lib.i686: {old: '', new: 1-1}")
	s.Converges("pkg.installed", "name: lib.i686, hold: true", "lib.i686: {old: install, new: hold}")
	s.Converges("pkg.installed", "name: lib.i686, hold: false", "lib.i686: {old: hold, new: install}")
	m.Write("/db", "db|noarch|0:3-1|\n")
	s.Converges("pkg.installed", "sources: [db: "+m.File("/db")+"]", "db: {old: '', new: 3-1}")
	s.Converges("pkg.purged", "name: kernel, version: <5.10", "kernel: {old: 5.9-1, new: purged}", "kernel: {old: '5.9-1,5.10-1', new: 5.10-1}")
}

func TestDnfHoldsAndUpgrades(t *testing.T) {
	m, s := fedora(t)
	require.NoError(t, os.Rename(m.Bin+"/dnf", m.Bin+"/yum"))
	const hold = "my-web: {name: my-web, changes: {old: %s, new: %s}, result: %s, comment: Package my-web %s.}"
	s.Expect("pkg.installed", "name: my-web, version: 1.0-1", orchestrate.OK, "my-web: {old: '', new: 1.0-1}")
	s.Fails("pkg.held", "name: lib !! not installed\nname: my-web, version: 2 !! not installed at that version")
	s.Converges("pkg.held", "name: my-web", fmt.Sprintf(hold, "install", "hold", "null", "would be held"), fmt.Sprintf(hold, "install", "hold", "true", "is now held"))
	s.Expect("pkg.uptodate", "name: all", orchestrate.OK, "")
	s.Dry("pkg.held", "pkgs: [], replace: true", orchestrate.WouldChange, fmt.Sprintf(hold, "hold", "install", "null", "would be unheld"))
	s.Expect("pkg.unheld", "name: x, all: true", orchestrate.OK, fmt.Sprintf(hold, "hold", "install", "true", "is now unheld"))
	s.Expect("pkg.uptodate", "name: some, pkgs: [rpm]", orchestrate.OK, "")
	calltest.Script(t, s.Call, `
		pkg.refresh_db() => true
		pkg.list_upgrades() => {my-web: "2:1.5-1"}
		pkg.upgrade() => {my-web: {old: 1.0-1, new: "2:1.5-1"}}
		pkg.refresh_db() => null
		pkg.unhold(rpm) => {rpm: {name: rpm, changes: {}, result: true, comment: Package rpm is already unheld.}}
		pkg.list_pkgs() => {kernel: "5.9-1,5.10-1", my-web: "2:1.5-1", rpm: 4-1}`)
}

// A template may call a module during a dry run.
func TestInstallInADryRunTakesNoOtherVersion(t *testing.T) {
	m, s := fedora(t)
	s.Test = true
	calltest.Script(t, s.Call, "pkg.install(my-web, version: 3) !! no version of my-web fits")
	assert.NotContains(t, m.Read("/installed"), "my-web")
}

func TestRPMOrder(t *testing.T) {
	_, s := fedora(t)
	ascending := []string{"1.0~rc1", "1.0~rc2", "1.0", "1.0^git1", "1.0A", "1.0a", "1.0.0", "1.0.9-2", "1.0.9-10", "1.0.010", "1.20240101120000123456789", "1:0"}
	for i, a := range ascending {
		for j, b := range ascending {
			calltest.Script(t, s.Call, fmt.Sprintf("pkg.version_cmp(%q, %q) => %d", a, b, min(1, max(-1, i-j))))
		}
	}
	calltest.Script(t, s.Call, `pkg.version_cmp("1_01", "1.1-7") => 0`)
}

func TestBadInputChangesNothing(t *testing.T) {
	m, s := fedora(t)
	s.Fails("pkg.installed", `
		name: «--nogpgcheck» !! not the name of a package
		name: «web-» !! not the name of a package
		name: "«web*»" !! not the name of a package
		name: «./web» !! not the name of a package
		name: «web.rpm» !! not the name of a package
		name: "«a\nb»" !! not the name of a package
		name: web, version: "«*»" !! trusted
		name: web, version: "1 2" !! is not a version
		pkgs: [[a]] !! pkgs:
		pkgs: [a], sources: [b: /b] !! cannot be given together
		sources: [b: "/srv/«../b»"] !! trusted`)
	s.Refuses(t, "pkg.installed", map[string]string{`name: web, fromrepo: "«*»"`: "trusted", "name: web, pkg_verify: true": "pkg_verify"})
	assert.NotContains(t, m.Calls(), "dnf")
}

func TestWithoutAManager(t *testing.T) {
	calltest.Script(t, calltest.NewCall(pkg.Functions(pkg.Deps{Host: hosttest.New(t).Host})...), `pkg.version(web) !! this host has neither`)
}
