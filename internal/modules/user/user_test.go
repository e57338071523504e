package user_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/system/host/hosttest"
	"github.com/natron/natron/internal/modules/user"
	"github.com/natron/natron/internal/modules/user/accounts/accountstest"
	"github.com/natron/natron/orchestrate"
)

func boot(t *testing.T) (hosttest.Machine, hosttest.States) {
	t.Parallel()
	m := accountstest.New(t)
	return m, m.States(user.Functions(m.Host))
}

func TestCreateAndRemove(t *testing.T) {
	m, s := boot(t)
	s.Converges("user.present", "name: bob, uid: 1500, groups: [dev], optional_groups: [ops, nope], fullname: -Bob, roomnumber: 12, password: $6$s$h, maxdays: 90",
		"name: bob, uid: 1500, groups: [dev, ops], fullname: -Bob, roomnumber: '12', password: XXX-REDACTED-XXX, maxdays: 90",
		`name: bob, uid: 1500, gid: 1500, groups: [bob, dev, ops], home: /home/bob, shell: /bin/sh, passwd: x, fullname: -Bob,
		 roomnumber: '12', workphone: '', homephone: '', other: '', password: XXX-REDACTED-XXX, maxdays: 90`)
	assert.Regexp(t, `bob:\$6\$s\$h:\d+::90:`, m.Read("/etc/shadow"))
	assert.NotContains(t, m.Calls(), "$6$")
	assert.DirExists(t, m.File("/home/bob"))

	s.Converges("user.absent", "name: bob, purge: true", "bob: removed", "bob: removed, bob group: removed")
	assert.NoDirExists(t, m.File("/home/bob"))
}

func TestPrimaryGroupOfANewUser(t *testing.T) {
	m, s := boot(t)
	for kwargs, entry := range map[string]string{
		"name: ops, uid: 500, system: true":        "ops:x:500:201:",
		"name: a, uid: 501, usergroup: false":      "a:x:501:100:",
		"name: b, uid: 502, usergroup: true":       "b:x:502:1001:",
		"name: c, uid: 0, unique: false, gid: dev": "c:x:0:200:",
	} {
		result := s.Do(t, "user.present", kwargs+", createhome: false")
		assert.Contains(t, m.Read("/etc/passwd"), entry, result.Comment)
		s.Expect("user.present", kwargs+", createhome: false", orchestrate.OK, "")
	}
	assert.NoDirExists(t, m.File("/home/a"))
}

func TestUpdate(t *testing.T) {
	m, s := boot(t)
	s.Expect("user.present", "name: ann, groups: [ann, dev], gid: 1000", orchestrate.OK, "")
	s.Converges("user.present", "name: ann, groups: [ops], remove_groups: false", "groups: [ann, dev, ops]")
	s.Converges("user.present", "name: ann, groups: []", "groups: [ann]")
	s.Converges("user.present", "name: ann, home: /srv/ann, shell: /bin/zsh, other: 'a,b'", "home: /srv/ann, shell: /bin/zsh, other: 'a,b'")
	assert.DirExists(t, m.File("/srv/ann"))
	s.Converges("user.present", "name: ann, uid: 1001, gid: dev, allow_uid_change: true, allow_gid_change: true", "uid: 1001, gid: 200, groups: [dev]")
	assert.Contains(t, m.Read("/etc/passwd"), "ann:x:1001:200:Ann,7,,,a,b:/srv/ann:/bin/zsh\n")
}

func TestPasswordAndAgeing(t *testing.T) {
	m, s := boot(t)
	const hidden = "passwd: XXX-REDACTED-XXX"
	s.Expect("user.present", "name: ann, password_lock: false", orchestrate.OK, "")
	s.Converges("user.present", "name: ann, password: one, enforce_password: false, date: 19000", hidden)
	s.Expect("user.present", "name: ann, password: two, enforce_password: false", orchestrate.OK, "")
	s.Converges("user.present", "name: ann, password: two, password_lock: true, date: 0, mindays: 1, maxdays: 2, warndays: 3, inactdays: 4, expire: 30000",
		hidden+", lstchg: 0, min: 1, max: 2, warn: 3, inact: 4, expire: 30000")
	assert.Contains(t, m.Read("/etc/shadow"), "ann:!two:0:1:2:3:4:30000:\n")
	s.Converges("user.present", "name: ann, password_lock: false, expire: -1", hidden+", expire: -1")
	assert.Contains(t, m.Read("/etc/shadow"), "ann:two:")
	s.Converges("user.present", "name: ann, empty_password: true", hidden)
}

func TestRefusals(t *testing.T) {
	m, s := boot(t)
	s.Dry("user.present", "name: bob, groups: [nope]", orchestrate.WouldChange, "name: bob, groups: [nope]")
	s.Fails("user.present", `
		name: ann, uid: 5 !! (1000 -> 5) needs allow_uid_change
		name: ann, gid: dev !! needs allow_gid_change
		name: bob, gid: 77, groups: [nope] !! not present: 77, nope
		name: bob, gid: "«-o»" !! not the name
		name: bob, groups: ["«dev,root»"] !! trusted
		name: bob, fullname: "a,b" !! fullname cannot hold
		name: bob, other: "«a\nb»" !! other cannot hold
		name: bob, password: "«x\nroot:y»" !! password cannot hold
		name: bob, password: x, hash_password: true !! not supported
		name: bob, home: "/home/«../etc»" !! trusted
		name: bob, shell: sh !! not an absolute path`)
	s.Refuses(t, "user.present", map[string]string{"name: «-D»": "not the name", "name: «../x»": "not the name"})
	assert.Regexp(t, `^(getent .*\n)*$`, m.Calls())
}

func TestModules(t *testing.T) {
	m, s := boot(t)
	calltest.Script(t, s.Call, `
		user.info(bob) => {}
		user.chshell(bob, /bin/zsh) !! does not exist
		user.add(bob, 1500) => true
		user.add(bob) !! already exists
		user.list_users() => [ann, bob, root]
		user.chgroups(bob, "dev,users") => true
		user.chgroups(bob, [ops], append: true) => true
		user.list_groups(bob) => [bob, dev, ops, users]
		user.chuid(bob, 1501) => true
		user.chgid(bob, 100) => true
		user.chshell(bob, /bin/zsh) => true
		user.chhome(bob, /home/b, persist: true) => true
		user.chfullname(bob, a) => true
		user.chroomnumber(bob, b) => true
		user.chworkphone(bob, c) => true
		user.chhomephone(bob, d) => true
		user.chother(bob, e) => true
		user.info(bob) => {gid: 100, groups: [dev, ops, users], home: /home/b, name: bob, passwd: x, shell: /bin/zsh, uid: 1501, fullname: a, roomnumber: b, workphone: c, homephone: d, other: e}
		user.delete(bob) => true
		user.list_groups(bob) => []`)
	assert.DirExists(t, m.File("/home/b"))
}
