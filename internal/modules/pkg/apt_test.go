package pkg_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/pkg"
	"github.com/natron/natron/internal/modules/system/host/hosttest"
	"github.com/natron/natron/orchestrate"
)

// debian returns a machine with the real apt and dpkg, which keep all their files,
// their configuration too, below its root. Its repository is the directory /repo.
func debian(t *testing.T) (hosttest.Machine, hosttest.States) {
	t.Parallel()
	m := hosttest.New(t)
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("needs Linux and root, for dpkg")
	}
	for _, name := range []string{"apt-get", "apt-cache", "apt-mark"} {
		m.Install(name, `APT_CONFIG=$ROOT/apt.conf exec `+m.Real(name)+` "$@"`)
	}
	m.Install("dpkg", "exec "+m.Real("dpkg")+` --root="$ROOT" --admindir="$ROOT/var/lib/dpkg" --log="$ROOT/dpkg.log" --force-unsafe-io --force-architecture "$@"`)
	m.Install("dpkg-query", "exec "+m.Real("dpkg-query")+` --admindir="$ROOT/var/lib/dpkg" "$@"`)
	m.Install("dpkg-deb", "exec "+m.Real("dpkg-deb")+` "$@"`)
	for dir := range strings.FieldsSeq("etc/apt/apt.conf.d etc/apt/preferences.d var/lib/apt/lists/partial var/cache/apt/archives/partial var/log/apt var/lib/dpkg/updates var/lib/dpkg/info") {
		m.Write(dir+"/", "")
	}
	m.Write("/apt.conf", fmt.Sprintf(`Dir %q; Dir::State::status %q; Dir::Bin::dpkg %q; DPkg::Use-Pty "false"; APT::Sandbox::User "root";
		APT::Architecture "amd64"; APT::Architectures {"amd64"; "i386";}; Acquire::Languages "none";`, m.Root, m.File("/var/lib/dpkg/status"), m.Bin+"/dpkg"))
	m.Write("/etc/apt/sources.list", "deb [trusted=yes] file:"+m.File("/repo")+" ./\n")
	m.Write("/var/lib/dpkg/arch", "amd64\ni386\n")
	m.Write("/var/lib/dpkg/info/dpkg.list", "")
	m.Write("/var/lib/dpkg/status", "Package: dpkg\nStatus: install ok installed\nArchitecture: amd64\nVersion: 1\nMaintainer: x\nDescription: x\n")
	m.Write("/repo/Packages", "")
	return m, m.States(pkg.Functions(pkg.Deps{Host: m.Host, LockWait: 200 * time.Millisecond}))
}

// publish builds a package with one configuration file, adds it to the repository, and returns its path.
func publish(t *testing.T, m hosttest.Machine, name, version, more string) string {
	control := fmt.Sprintf("Package: %s\nVersion: %s\nMaintainer: x\nDescription: x\n%s", name, version, more)
	if !strings.Contains(more, "Architecture") {
		control += "Architecture: all\n"
	}
	dir, file := "/build/"+name, name+"_"+strings.ReplaceAll(version, ":", "_")+".deb"
	m.Write(dir+"/DEBIAN/control", control)
	m.Write(dir+"/DEBIAN/conffiles", "/etc/"+name+".conf\n")
	m.Write(dir+"/etc/"+name+".conf", version)
	out, err := exec.Command("dpkg-deb", "-Znone", "--nocheck", "--build", m.File(dir), m.File("/repo/"+file)).CombinedOutput()
	require.NoError(t, err, string(out))
	deb := m.Read("/repo/" + file)
	m.Write("/repo/Packages", m.Read("/repo/Packages")+fmt.Sprintf("%sFilename: %s\nSize: %d\nSHA256: %x\n\n", control, file, len(deb), sha256.Sum256([]byte(deb))))
	return m.File("/repo/" + file)
}

func TestAptVersions(t *testing.T) {
	m, s := debian(t)
	for _, version := range []string{"1.0-1", "1.10-1", "1:2.0-1"} {
		publish(t, m, "web", version, "")
	}
	s.Run = "1"
	s.Converges("pkg.installed", "name: web, version: 1.0*", "web: {old: '', new: installed}", "web: {old: '', new: 1.0-1}")
	m.Write("/etc/web.conf", "edited")
	s.Converges("pkg.installed", "name: x, pkgs: [web: '>1.9,<2']", "web: {old: 1.0-1, new: 1.10-1}")
	assert.Equal(t, "edited", m.Read("/etc/web.conf"))
	s.Converges("pkg.latest", "name: web", "web: {old: 1.10-1, new: '1:2.0-1'}")
	s.Fails("pkg.installed", `
		name: web, version: 3 !! no version of web fits; there are: 1:2.0-1, 1.10-1, 1.0-1
		name: w.b !! package w.b was not found`)
	assert.Equal(t, 1, strings.Count(m.Calls(), " update\n"), "one refresh a run")

	s.Expect("pkg.installed", "name: web, version: 1.0-1, allow_updates: true, refresh: true", orchestrate.OK, "")
	assert.Regexp(t, `^dpkg-query .*\n*$`, m.Calls())
	s.Converges("pkg.installed", "name: web, version: «1.0-1»", "web: {old: '1:2.0-1', new: 1.0-1}")
}

func TestAptVirtualAndForeignPackages(t *testing.T) {
	m, s := debian(t)
	publish(t, m, "mta", "1", "Provides: mail (= 1), editor\nRecommends: extra\n")
	publish(t, m, "extra", "1", "")
	publish(t, m, "editor", "1", "Architecture: amd64\n")
	publish(t, m, "lib", "1", "Architecture: i386\n")
	s.Converges("pkg.installed", "name: mail, install_recommends: false", "mail: {old: '', new: installed}", "mta: {old: '', new: '1'}")
	s.Converges("pkg.installed", "pkgs: ['editor:amd64', 'lib:i386']",
		"editor: {old: '', new: installed}, 'lib:i386': {old: '', new: installed}", "editor: {old: '', new: '1'}, 'lib:i386': {old: '', new: '1'}")
	s.Expect("pkg.removed", "name: mail", orchestrate.OK, "")
}

func TestAptSourcesAndRemoval(t *testing.T) {
	m, s := debian(t)
	file := publish(t, m, "web", "1", "")
	m.Write("/repo/Packages", "")
	s.Fails("pkg.installed", "sources: [db: "+file+"] !! holds the package web\nsources: [db: "+m.File("/apt.conf")+"] !! not a Debian format archive")
	s.Converges("pkg.installed", "sources: [web: "+file+"]", "web: {old: '', new: '1'}")
	s.Expect("pkg.removed", "name: web, version: 2", orchestrate.OK, "")
	s.Converges("pkg.removed", "name: web", "web: {old: '1', new: removed}", "web: {old: '1', new: ''}")
	assert.FileExists(t, m.File("/etc/web.conf"))
	s.Converges("pkg.purged", "name: web", "web: {old: '1', new: purged}", "removed: {web: {old: '1', new: ''}}, installed: {}")
	assert.NoFileExists(t, m.File("/etc/web.conf"))
}

func TestAptHoldsAndUpgrades(t *testing.T) {
	m, s := debian(t)
	publish(t, m, "web", "1", "")
	publish(t, m, "web", "2", "")
	publish(t, m, "web", "3", "")
	s.Expect("pkg.installed", "name: web, version: 1, hold: true", orchestrate.OK, "web: {old: '', new: '1'}")
	s.Expect("pkg.uptodate", "name: all", orchestrate.OK, "")
	s.Fails("pkg.latest", "name: web !! Held packages")
	s.Converges("pkg.installed", "name: web, version: 2, hold: true", "web: {old: '1', new: '2'}")
	s.Converges("pkg.installed", "name: web, hold: false", "web: {old: hold, new: install}")
	s.Converges("pkg.uptodate", "name: all", "web: {old: '2', new: '3'}")
	s.Expect("pkg.mod_watch", "name: web, sfun: latest", orchestrate.OK, "")
}

func TestAptModules(t *testing.T) {
	m, s := debian(t)
	publish(t, m, "web", "1", "")
	publish(t, m, "web", "2", "")
	assert.Contains(t, fmt.Sprint(calltest.Value(t, s.Call, "pkg.refresh_db()")), `./ Packages":true`)
	calltest.Script(t, s.Call, `
		pkg.refresh_db(cache_valid_time: 3600) => {}
		pkg.install(web, version: 1) => {web: {old: "", new: "1"}}
		pkg.version(web) => "1"
		pkg.version(web, db) => {web: "1", db: ""}
		pkg.version("w*") => {web: "1"}
		pkg.list_pkgs(versions_as_list: true) => {dpkg: ["1"], web: ["1"]}
		pkg.latest_version(web, db, refresh: false) => {web: "2", db: ""}
		pkg.upgrade_available(web, refresh: false) => true
		pkg.list_upgrades(refresh: false) => {web: "2"}
		pkg.upgrade() => {web: {old: "1", new: "2"}}
		pkg.install(web) => {}
		pkg.install(web, reinstall: true) => {web: {old: "2", new: "2"}}
		pkg.install(web, fromrepo: nope) !! nope
		pkg.purge(web) => {removed: {}, installed: {web: {old: "2", new: ""}}}
		pkg.remove(web) => {}
		pkg.version_cmp("1.0~rc1", "1.0") => -1
		pkg.version_cmp("1:1", "2") => 1
		pkg.version_cmp("1:2", "2", ignore_epoch: true) => 0`)
}

func TestAptLock(t *testing.T) {
	m, s := debian(t)
	publish(t, m, "web", "1", "")
	publish(t, m, "db", "1", "")
	lock, err := os.Create(m.File("/var/lib/dpkg/lock-frontend"))
	require.NoError(t, err)
	require.NoError(t, syscall.FcntlFlock(lock.Fd(), syscall.F_SETLK, &syscall.Flock_t{Type: syscall.F_WRLCK}))
	s.Fails("pkg.installed", "name: web !! still locked after 200ms")
	require.NoError(t, lock.Close())

	var runs sync.WaitGroup
	for _, name := range []string{"web", "db"} {
		runs.Go(func() {
			result, err := s.Try(t, "pkg.installed", "name: "+name)
			assert.Equal(t, `{"`+name+`":{"old":"","new":"1"}}`, result.Changes.String(), "each sees only its own change: %v", err)
		})
	}
	runs.Wait()
}
