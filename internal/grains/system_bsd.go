//go:build darwin || freebsd

package grains

import (
	"cmp"
	"runtime"
	"strings"

	"golang.org/x/sys/unix"
)

func sysctl(name string) string {
	text, _ := unix.Sysctl(name)
	return strings.TrimSpace(text)
}

func (d *detector) system() {
	memory := "hw.physmem"
	if runtime.GOOS == "darwin" {
		memory = "hw.memsize"
		d.release("MacOS", "macOS", "MacOS", sysctl("kern.osproductversion"))
		d.text("osbuild", sysctl("kern.osversion"))
		d.text("init", "launchd")
	} else {
		release, _, _ := strings.Cut(d.get("kernelrelease"), "-")
		d.release("FreeBSD", "FreeBSD", "FreeBSD", release)
	}
	d.text("osarch", d.get("cpuarch"))
	d.text("cpu_model", cmp.Or(sysctl("machdep.cpu.brand_string"), sysctl("hw.model")))
	if bytes, err := unix.SysctlUint64(memory); err == nil {
		d.number("mem_total", int(bytes>>20))
	}
	guest := sysctl("kern.vm_guest")
	if guest == "" || guest == "none" {
		guest = "physical"
	}
	d.text("virtual", guest)
	d.text("ps", "ps auxwww")
}
