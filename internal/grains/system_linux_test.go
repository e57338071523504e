package grains

import (
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func TestDistributions(t *testing.T) {
	for release, want := range map[string]string{
		`NAME="Debian GNU/Linux";ID=debian;VERSION_ID="12"`:                    `["Debian","Debian","Debian-12",12,"amd64"]`,
		`NAME="Ubuntu";ID=ubuntu;ID_LIKE=debian;VERSION_ID="22.04"`:            `["Ubuntu","Debian","Ubuntu-22.04",22,"amd64"]`,
		`NAME="Rocky Linux";ID="rocky";ID_LIKE="rhel centos";VERSION_ID="9.3"`: `["Rocky","RedHat","Rocky Linux-9",9,"x86_64"]`,
		`NAME="Red Hat Enterprise Linux";ID="rhel";VERSION_ID="8.9"`:           `["RedHat","RedHat","Red Hat Enterprise Linux-8",8,"x86_64"]`,
		`NAME="AlmaLinux";ID="almalinux";ID_LIKE="rhel";VERSION_ID="9.3"`:      `["AlmaLinux","RedHat","AlmaLinux-9",9,"x86_64"]`,
		`NAME="SLES";ID="sles";VERSION_ID="15.5"`:                              `["SUSE","Suse","SLES-15",15,"x86_64"]`,
		`NAME="Alpine Linux";ID=alpine;VERSION_ID=3.19.1`:                      `["Alpine","Alpine","Alpine Linux-3",3,"x86_64"]`,
	} {
		d := &detector{root: fstest.MapFS{"usr/lib/os-release": {Data: []byte(strings.ReplaceAll(release, ";", "\n"))}}}
		d.text("cpuarch", "x86_64")
		d.distribution()
		assert.Equal(t, want, pick(t, d.grains.Map(), "os", "os_family", "osfinger", "osmajorrelease", "osarch"))
	}
}

func TestHardware(t *testing.T) {
	d := &detector{root: fstest.MapFS{
		"proc/cpuinfo":                   {Data: []byte("processor\t: 0\nmodel name\t: Fast\nflags\t: fpu sse\n\nprocessor\t: 1\n")},
		"proc/meminfo":                   {Data: []byte("MemTotal:  2097152 kB\nSwapTotal:  0 kB\n")},
		"proc/cmdline":                   {Data: []byte("quiet root=UUID=1\n")},
		"proc/net/route":                 {Data: []byte("Iface Destination Gateway Flags RefCnt Use Metric Mask\neth0 00000000 0A01010A 0003 0 0 0 00000000\n")},
		"sys/class/dmi/id/sys_vendor":    {Data: []byte("QEMU\n")},
		"sys/block/sda/device":           {},
		"sys/block/sda/queue/rotational": {Data: []byte("0\n")},
		"sys/block/loop0/size":           {},
	}}
	d.system()
	assert.Equal(t, `[2,"Fast",["fpu","sse"],2048,[["quiet",null],["root","UUID=1"]],"10.1.1.10",false,"kvm",["sda"],["sda"]]`,
		pick(t, d.grains.Map(), "num_cpus", "cpu_model", "cpu_flags", "mem_total", "kernelparams", "ip4_gw", "ip6_gw", "virtual", "disks", "ssds"))
}

func TestGrainsThatFormulasBranchOn(t *testing.T) {
	d := &detector{root: fstest.MapFS{
		"etc/os-release":     {Data: []byte("NAME=Ubuntu\nVERSION_ID=22.04\nVERSION_CODENAME=jammy\n")},
		"run/systemd/system": {},
		"usr/lib/x86_64-linux-gnu/systemd/libsystemd-shared-249.so": {},
	}}
	d.system()
	assert.Equal(t, `["Ubuntu","22.04","jammy",{"version":"249"}]`,
		pick(t, d.grains.Map(), "lsb_distrib_id", "lsb_distrib_release", "lsb_distrib_codename", "systemd"))
}
