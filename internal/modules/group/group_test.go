package group_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/group"
	"github.com/natron/natron/internal/modules/system/host/hosttest"
	"github.com/natron/natron/internal/modules/user/accounts/accountstest"
	"github.com/natron/natron/orchestrate"
)

func TestStates(t *testing.T) {
	m := accountstest.New(t)
	s := m.States(group.Functions(m.Host))
	const applied = "Final: All changes applied successfully"
	s.Converges("group.present", "name: web, gid: 300, members: [ann]", "name: web, gid: 300, addusers: [ann]", "name: web, passwd: x, gid: 300, members: [ann]")
	s.Converges("group.present", "name: web, gid: 301, addusers: [root]", "gid: 301, addusers: [root]", applied)
	assert.Contains(t, m.Read("/etc/group"), "web:x:301:ann,root\n")
	s.Converges("group.present", "name: web, delusers: [ann, nobody]", "delusers: [ann]", applied)
	s.Converges("group.present", "name: web, members: []", "delusers: [root]", applied)
	s.Converges("group.present", "name: web, gid: 200, non_unique: true", "gid: 200", applied)
	s.Expect("group.present", "name: web, addusers: [nobody]", orchestrate.Failed, "Failed: {addusers: [nobody]}")
	s.Converges("group.absent", "name: web", "web: ''")
	s.Fails("group.absent", "name: ann !! primary group")
	s.Fails("group.present", `
		name: web, gid: 200 !! already exists
		name: web, members: [ann], addusers: [root] !! cannot be given together
		name: web, addusers: [ann], delusers: [ann] !! cannot be in both
		name: web, members: ["«ann,root»"] !! trusted`)
}

func TestModules(t *testing.T) {
	m := accountstest.New(t)
	calltest.Script(t, calltest.NewCall(group.Functions(m.Host)...), `
		group.info(web) => {}
		group.add(web, 250, system: true) => true
		group.add(web) !! already exists
		group.members(web, "ann,root") => true
		group.deluser(web, ann) => true
		group.deluser(web, ann) => true
		group.info(web) => {name: web, passwd: x, gid: 250, members: [root]}
		group.chgid(web, 300) => true
		group.adduser(web, ann) => true
		group.delete(dev) => true
		group.delete(ops) => true
		group.delete(users) => true
		group.getent() => [{name: root, passwd: x, gid: 0, members: []}, {name: ann, passwd: x, gid: 1000, members: []}, {name: web, passwd: x, gid: 300, members: [root, ann]}]`)
}

func TestBadNames(t *testing.T) {
	calltest.Script(t, calltest.NewCall(group.Functions(hosttest.New(t).Host)...), `
		group.add("«-r»") !! not the name
		group.add("«a\nb»") !! not the name
		group.delete(0) !! not the name
		group.info(web) !! this host has no getent program`)
}
