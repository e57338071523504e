package config

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/value"
)

// dirOf writes the files of a txtar archive.
func dirOf(t *testing.T, archive string) string {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, txtar.Write(txtar.Parse([]byte(archive)), dir))
	return dir
}

func master(t *testing.T, archive string) *Master {
	t.Helper()
	m, err := LoadMaster(dirOf(t, archive))
	require.NoError(t, err)
	return m
}

func TestDefaults(t *testing.T) {
	m := master(t, "")
	assert.Equal(t, hostName()+"_master", m.ID)
	assert.Equal(t, "/var/lib/natron/master", m.DataDir())
	assert.Equal(t, "/etc/natron/pki/master", m.PKIDir())
	assert.Equal(t, "/var/run/natron/master.sock", m.Socket())
	assert.Equal(t, HTTP{Host: "127.0.0.1", Port: 8000}, m.HTTP)
	assert.Equal(t, Roots{{Name: "base", Dirs: []string{"/srv/salt"}}}, m.FileRoots)
	assert.Equal(t, []any{4506, 512, 30 * time.Second}, []any{m.RetPort, m.MaxSteps, m.MinionGrace})

	_, err := LoadMaster(filepath.Join(m.Dir, "nope"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestFilesCombineAsInSalt(t *testing.T) {
	m := master(t, "-- master --\n\ufeffid: 7\r\nret_port: 0\r\nsaltenv:\r\n"+`root_dir: state
include: extra/*
file_roots: {old: [replaced]}
reactor:
  - a: [one.sls]
-- master.d/1.conf --
file_roots: {dev: [dev], base: [states, 'formulas/*']}
rest_tornado: {address: 0.0.0.0, ssl_crt: tls/crt, ssl_key: /key}
-- master.d/2.conf --
file_roots: {dev: [more]}
minion_grace: 2m
reactor:
  - name: b
    tag: x
-- master.d/3.conf.bak --
failhard: true
-- extra/last --
include: ../master
minion_grace: 5
-- formulas/nginx/init.sls --
`)
	in := func(name string) string { return filepath.Join(m.Dir, name) }
	assert.Equal(t, []any{"7", 0, false, 5 * time.Second}, []any{m.ID, m.RetPort, m.Failhard, m.MinionGrace})
	assert.Equal(t, in("state/var/lib/natron/master"), m.DataDir())
	assert.Equal(t, Roots{{Name: "dev", Dirs: []string{in("dev"), in("more")}}, {Name: "base", Dirs: []string{in("states"), in("formulas/nginx")}}}, m.FileRoots)
	assert.Equal(t, HTTP{Host: "0.0.0.0", Port: 8000, SSLCrt: in("tls/crt"), SSLKey: "/key"}, m.HTTP)
	require.Len(t, m.Reactor, 2)
	assert.Equal(t, []any{in("master"), 8}, []any{m.Reactor[0].File, m.Reactor[0].Line()})
	assert.Equal(t, []any{in("master.d/2.conf"), 5}, []any{m.Reactor[1].File, m.Reactor[1].Line(value.Str("tag"))})
}

func TestEveryFaultIsReported(t *testing.T) {
	dir := dirOf(t, `-- master --
ret_port: 70000
auto_acept: true
failhard: maybe
file_roots: [/srv/salt]
log_level: loud
publisher_acl_blacklist: {modules: [cmd]}
reactor: {a: b}
max_steps: 0
id: a/b
ext_pillar:
  - git: [x]
  - http_json: {url: ftp://x}
  - stack: {roles: {a: b}}
  - cmd_json:
-- master.d/a.conf --
rest_cherrypy:
  host: 0.0.0.0
  port: eighty
  disable_sll: true
-- master.d/b.conf --
a: 1
b: [
-- master.d/c.conf --
just text
`)
	_, err := LoadMaster(dir)
	require.Error(t, err)
	faults := strings.Split(strings.ReplaceAll(err.Error(), dir+"/", ""), "\n")
	want := []string{
		"master:1: ret_port: got 70000, want a port",
		`master:2: unknown setting "auto_acept"; closest is "auto_accept"`,
		`master:3: failhard: got "maybe", want True or False`,
		"master:4: file_roots: got a list, want directories by environment",
		`master:5: log_level: got "loud", want one of`,
		"master:6: publisher_acl_blacklist: natron cannot enforce this",
		"master:7: reactor: got",
		"master:8: max_steps: got 0, want more than 0",
		`master:9: id: got "a/b"`,
		"master:11: ext_pillar git: natron has only",
		"master:12: ext_pillar http_json: url:",
		`master:13: ext_pillar stack: got "roles"`,
		"master:14: ext_pillar cmd_json: the command is missing",
		`master.d/a.conf:1: rest_cherrypy: host "0.0.0.0" is open to the network`,
		`master.d/a.conf:3: rest_cherrypy.port: got "eighty"`,
		`master.d/a.conf:4: unknown setting "rest_cherrypy.disable_sll"; closest is "disable_ssl"`,
		"master.d/b.conf:2: ",
		"master.d/c.conf:1: the file holds a string",
	}
	require.Len(t, faults, len(want), err.Error())
	for i, start := range want {
		assert.Equal(t, start, faults[i][:min(len(start), len(faults[i]))])
	}
}

func TestAListOfAddressesIsNotIgnored(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "master"), []byte("rest_cherrypy:\n  authorized_ips: [127.0.0.1]\n"), 0o600))
	_, err := LoadMaster(dir)
	assert.ErrorContains(t, err, "master:2: rest_cherrypy.authorized_ips: natron cannot enforce this")
}

func TestLimitsOnSyncingAreNotIgnored(t *testing.T) {
	for _, line := range []string{"extmod_whitelist: {modules: [a]}", "extmod_blacklist: {modules: [a]}", "autoload_dynamic_modules: False"} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "minion"), []byte(line), 0o600))
		_, err := LoadMinion(dir)
		assert.ErrorContains(t, err, "natron cannot enforce this", line)
	}
}

func TestKeysThatAreNotNatrons(t *testing.T) {
	m := master(t, `-- master --
worker_threads: 5
publisher_acl_blacklist: {}
http: {port: 0, thread_pool: 9}
rest_cherrypy: {host: 0.0.0.0}
role: web
web_port: 80
mysql.pass: hunter2
slack: {api_key: xoxb, url: 'https://me:p4ss@example.com/'}
reactor: [{a: [b]}]
`)
	file := filepath.Join(m.Dir, "master")
	assert.Equal(t, []Ignored{{"worker_threads", file, 1}, {"publisher_acl_blacklist", file, 2}, {"http.thread_pool", file, 3}, {"rest_cherrypy", file, 4}}, m.Ignored)
	assert.Equal(t, "127.0.0.1:0", m.HTTP.Addr())
	for _, shown := range []string{
		`"role":"web"`, `"__role":"master"`, `"test":false`, `"saltenv":null`, `"minion_grace":30`, `"file_roots":{"base":["/srv/salt"]}`,
		`"mysql.pass":"********"`, `"slack":{"api_key":"********","url":"https://me:********@example.com/"}`,
	} {
		assert.Contains(t, m.Opts.String(), shown)
	}
	assert.False(t, m.Opts.Has("reactor"))
}

func TestALongRootStillHasASocket(t *testing.T) {
	m := master(t, "-- master --\nroot_dir: "+strings.Repeat("deep/", 30))
	other := master(t, "-- master --\nroot_dir: "+strings.Repeat("deep/", 30))
	assert.LessOrEqual(t, len(m.Socket()), maxSocketPath)
	assert.NotEqual(t, m.Socket(), other.Socket())
}

func TestSocketDirIsPrivate(t *testing.T) {
	root, err := os.MkdirTemp("/tmp", "n") //nolint:usetesting // t.TempDir can be too long for a socket
	require.NoError(t, err)
	t.Cleanup(func() { os.RemoveAll(root) })
	m := &Master{Common: Common{RootDir: root}}
	dir := filepath.Dir(m.Socket())
	require.NoError(t, os.MkdirAll(dir, 0o755))
	require.NoError(t, m.SecureSocketDir())
	info, err := os.Stat(dir)
	require.NoError(t, err)
	assert.Equal(t, fs.FileMode(0o700), info.Mode().Perm())

	require.NoError(t, os.Remove(dir))
	require.NoError(t, os.Symlink(root, dir))
	assert.ErrorContains(t, m.SecureSocketDir(), "not a directory of this user's")
}

func TestCheckUser(t *testing.T) {
	require.NoError(t, (&Common{User: "root"}).CheckUser())
	assert.Equal(t, os.Geteuid() == 0, (&Common{User: "nobody"}).CheckUser() != nil)
}

func TestMinion(t *testing.T) {
	m, err := LoadMinion(dirOf(t, `-- minion --
{"master": ["a", "b:1", "::1", "[::1]:2"], "master_port": 99, "grains": {"role": "web"}, "enable_fqdns_grains": false, "file_client": "local"}
-- minion_id --
web1.example.com
`))
	require.NoError(t, err)
	assert.Equal(t, "web1.example.com", m.ID)
	assert.Equal(t, []string{"a:99", "b:1", "[::1]:99", "[::1]:2"}, m.MasterAddrs())
	assert.JSONEq(t, `{"role":"web"}`, m.Grains.String())
	assert.Equal(t, "/var/lib/natron/minion", m.DataDir())

	_, err = LoadMinion(dirOf(t, "-- minion --\n\nmaster: a:http\n-- grains --\n- a list\n"))
	require.ErrorContains(t, err, "grains:1: the file holds a list")
	assert.ErrorContains(t, err, `minion:2: master: got "a:http"`)
}

func TestDir(t *testing.T) {
	t.Chdir(dirOf(t, "-- master.d/a.conf --\n-- minion/not-a-config --\n"))
	t.Setenv("NATRON_CONFIG_DIR", "")
	assert.Equal(t, ".", Dir("", false, "master"))
	assert.Equal(t, "/etc/natron", Dir("", false, "minion"))
	t.Setenv("NATRON_CONFIG_DIR", "/from/env")
	assert.Equal(t, "/from/env", Dir("", true, "master"))
	assert.Equal(t, "/flag", Dir("/flag", true, "master"))
}

func TestEachPasswordInAListOfURLsIsSecret(t *testing.T) {
	m := master(t, "-- master --\nservers: nats://a:one@n1,nats://b:two@n2\n")
	assert.Contains(t, m.Opts.String(), `"nats://a:********@n1,nats://b:********@n2"`)
}

// asUTF16 is for ASCII.
func asUTF16(text string) string {
	return "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"
}

func TestUTF16IsRefusedByName(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "master"), []byte(asUTF16("id: a\r\n")), 0o600))
	_, err := LoadMaster(dir)
	assert.ErrorContains(t, err, "master: the file is saved in UTF-16; save it in UTF-8")
}

func TestAMisnamedFileIsNotPassedOver(t *testing.T) {
	for _, name := range []string{"master.txt", "master.yaml"} {
		_, err := LoadMaster(dirOf(t, "-- "+name+" --\nid: a\n"))
		require.ErrorContains(t, err, name+": this file is not read; name it master, without an ending")
	}
	assert.Equal(t, "b", master(t, "-- master.txt --\nid: a\n-- master --\nid: b\n").ID)
}

func TestAGuessLeadsToNoOtherMaster(t *testing.T) {
	dir := t.TempDir()
	assert.Empty(t, GuessSocket(filepath.Join(dir, "mistyped")))

	own := Master{Common: Common{RootDir: filepath.Join(dir, "state")}}
	for _, text := range []string{"root_dir: state\nbroken: [\n", asUTF16("root_dir: state\r\n")} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "master"), []byte(text), 0o600))
		assert.Equal(t, own.Socket(), GuessSocket(dir))
	}
}
