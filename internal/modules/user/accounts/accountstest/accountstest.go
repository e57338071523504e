// Package accountstest makes a machine whose accounts tests can change.
package accountstest

import (
	"os"
	"os/exec"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/system/host/hosttest"
)

// New returns a machine with the user ann and the groups ann, users, dev and ops.
//
// It has the real getent and shadow-utils, each in a chroot. Their --prefix would
// not do: chage, chpasswd and gpasswd lack it, and useradd still writes the host's lastlog.
func New(t *testing.T) hosttest.Machine {
	m := hosttest.New(t)
	if os.Geteuid() != 0 {
		t.Skip("needs root, to confine shadow-utils")
	}
	for _, name := range []string{"useradd", "usermod", "userdel", "groupadd", "groupmod", "groupdel", "gpasswd", "chage", "chpasswd"} {
		m.Install(name, "exec "+m.Real(name)+` --root "$ROOT" "$@"`)
	}
	getent, chroot := m.Real("getent"), m.Real("chroot")
	libraries, err := exec.Command(m.Real("ldd"), getent).Output()
	require.NoError(t, err)
	files := append(regexp.MustCompile(`/\S+`).FindAllString(string(libraries), -1), getent, m.Root)
	require.NoError(t, exec.Command("cp", append([]string{"--parents", "-L"}, files...)...).Run())
	m.Install("getent", "exec "+chroot+` "$ROOT" `+getent+` "$@"`)

	m.Write("/home/ann/", "")
	require.NoError(t, os.Chown(m.File("/home/ann"), 1000, 1000))
	m.Write("/etc/nsswitch.conf", "passwd: files\ngroup: files\nshadow: files\n")
	m.Write("/etc/login.defs", "USERGROUPS_ENAB yes\nMAIL_DIR /var/mail\n")
	m.Write("/etc/default/useradd", "SHELL=/bin/sh\n")
	m.Write("/etc/passwd", "root:x:0:0::/root:/bin/sh\nann:x:1000:1000:Ann,7:/home/ann:/bin/sh\n")
	m.Write("/etc/shadow", "root:*:19000::::::\nann:!:19000::::::\n")
	m.Write("/etc/group", "root:x:0:\nusers:x:100:\ndev:x:200:ann\nops:x:201:\nann:x:1000:\n")
	if out, err := exec.Command(chroot, m.Root, getent, "passwd", "ann").CombinedOutput(); err != nil {
		t.Skipf("needs a chroot in which getent works: %v: %s", err, out)
	}
	return m
}
