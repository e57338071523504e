package sysctl_test

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/sysctl"
	"github.com/natron/natron/internal/modules/system/host/hosttest"
	"github.com/natron/natron/orchestrate"
)

func boot(t *testing.T) (hosttest.Machine, hosttest.States) {
	m := hosttest.New(t)
	m.Write("/proc/sys/vm/swappiness", "60\n")
	m.Write("/proc/sys/net/eth0.7/rmem", "1\t2\t3\n")
	return m, m.States(sysctl.Functions(m.Host))
}

func TestPresent(t *testing.T) {
	m, s := boot(t)
	s.Converges("sysctl.present", "name: vm.swappiness, value: 10", "vm.swappiness: 10")
	assert.Equal(t, "10\n", m.Read("/proc/sys/vm/swappiness"))
	assert.Equal(t, "vm.swappiness = 10\n", m.Read("/etc/sysctl.conf"))

	m.Write("/proc/sys/vm/swappiness", "60\n")
	s.Converges("sysctl.present", "name: vm.swappiness, value: 10", "vm.swappiness: 10")

	m.Write("/run/systemd/system/", "")
	s.Converges("sysctl.present", "name: net.eth0/7.rmem, value: 1  2 3", "net.eth0/7.rmem: 1  2 3")
	assert.Equal(t, "1\t2\t3\n", m.Read("/proc/sys/net/eth0.7/rmem"))
	assert.Equal(t, "net.eth0/7.rmem = 1  2 3\n", m.Read("/etc/sysctl.d/99-salt.conf"))
}

func TestOtherLinesStay(t *testing.T) {
	for before, after := range map[string]string{
		"# vm.swappiness = 1\n;vm.swappiness=2\na=b":  "# vm.swappiness = 1\n;vm.swappiness=2\na=b\nvm.swappiness = 10\n",
		"\ufeffvm.swappiness=1\r\n\r\na = b\r\n":      "\ufeffvm.swappiness = 10\r\n\r\na = b\r\n",
		"vm.swappiness\t=10\n  -vm/swappiness = 5\n#": "vm.swappiness\t=10\n  -vm/swappiness = 10\n#",
	} {
		m, s := boot(t)
		m.Write("/etc/real.conf", before)
		require.NoError(t, os.Chmod(m.File("/etc/real.conf"), 0o640))
		require.NoError(t, os.Symlink("real.conf", m.File("/etc/link.conf")))
		s.Converges("sysctl.present", "name: vm.swappiness, value: 10, config: /etc/link.conf", "vm.swappiness: 10")
		assert.Equal(t, after, m.Read("/etc/real.conf"))
		info, err := os.Stat(m.File("/etc/real.conf"))
		require.NoError(t, err)
		assert.EqualValues(t, 0o640, info.Mode())
	}
}

func TestBadInputIsNotPersisted(t *testing.T) {
	m, s := boot(t)
	s.Dry("sysctl.present", "name: vm.nope, value: 1", orchestrate.WouldChange, "vm.nope: 1")
	s.Fails("sysctl.present", `
		name: vm.nope, value: 1 !! the kernel has no setting vm.nope
		name: "vm.«//.//.x»", value: 1 !! not the name of a kernel setting
		name: "«vm/../../x»", value: 1 !! not the name of a kernel setting
		name: "«vm.*»", value: 1 !! not the name of a kernel setting
		name: vm.swappiness, value: "«1\na = b»" !! not a single line
		name: vm.swappiness, value: [1] !! value:
		name: vm.swappiness, value: 1, config: "/etc/«../x»" !! trusted
		name: vm.swappiness, value: 1, config: x.conf !! not an absolute path`)
	assert.NoDirExists(t, m.File("/etc"))
	assert.Equal(t, "60\n", m.Read("/proc/sys/vm/swappiness"))
}

func TestModules(t *testing.T) {
	_, s := boot(t)
	calltest.Script(t, s.Call, `
		sysctl.show() => {net.eth0/7.rmem: "1\t2\t3", vm.swappiness: "60"}
		sysctl.assign(vm.swappiness, 5) => {vm.swappiness: "5"}
		sysctl.get(vm/swappiness) => "5"
		sysctl.get(vm.nope) !! no setting
		sysctl.show(/etc/sysctl.conf) => {}
		sysctl.persist(vm.swappiness, 5) => Updated
		sysctl.persist(vm.swappiness, 5) => Already set
		sysctl.show(/etc/sysctl.conf) => {vm.swappiness: "5"}`)
}

func TestConcurrentRunsKeepEveryLine(t *testing.T) {
	m, s := boot(t)
	var runs sync.WaitGroup
	for i := range 8 {
		m.Write(fmt.Sprint("/proc/sys/k", i), "0\n")
		runs.Go(func() {
			_, err := s.Try(t, "sysctl.present", fmt.Sprintf("name: k%d, value: 1", i))
			assert.NoError(t, err)
		})
	}
	runs.Wait()
	assert.Equal(t, 8, strings.Count(m.Read("/etc/sysctl.conf"), " = 1\n"))
}
