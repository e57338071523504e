package grains

import (
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"io/fs"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

func (d *detector) system() {
	d.distribution()
	d.processor()
	d.memory()
	d.firmware()
	d.virtual()
	d.disks()
	d.gateways()
	d.boot()
	d.text("ps", "ps -efHww")
}

// fields reads lines of a name, a separator and a value. The first of a name counts.
func fields(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		name, v, ok := strings.Cut(line, separator)
		if name = strings.TrimSpace(name); ok && found[name] == "" {
			found[name] = strings.Trim(strings.TrimSpace(v), `"'`)
		}
	}
	return found
}

func (d *detector) processor() {
	text := d.read("proc/cpuinfo")
	if n := strings.Count("\n"+text, "\nprocessor"); n > 0 {
		d.number("num_cpus", n) // all of them, not only those that this process may use
	}
	first, _, _ := strings.Cut(text, "\n\n")
	info := fields(first, ":")
	d.text("cpu_model", cmp.Or(info["model name"], info["Processor"], info["cpu"], "Unknown"))
	d.list("cpu_flags", strings.Fields(cmp.Or(info["flags"], info["Features"], info["features"])))
}

func (d *detector) memory() {
	info := fields(d.read("proc/meminfo"), ":")
	mebibytes := func(field string) int {
		n, _ := strconv.Atoi(strings.TrimSuffix(info[field], " kB"))
		return n / 1024
	}
	d.number("mem_total", mebibytes("MemTotal"))
	d.number("swap_total", mebibytes("SwapTotal"))
}

func (d *detector) firmware() {
	for _, g := range []struct{ name, file string }{
		{"biosvendor", "bios_vendor"}, {"biosversion", "bios_version"}, {"biosreleasedate", "bios_date"},
		{"manufacturer", "sys_vendor"}, {"productname", "product_name"}, {"boardname", "board_name"},
		{"serialnumber", "product_serial"}, {"uuid", "product_uuid"},
	} {
		d.textIfAny(g.name, d.read("sys/class/dmi/id/"+g.file))
	}
	d.grains.Set("efi", value.Bool(d.exists("sys/firmware/efi")))
}

func (d *detector) virtual() {
	machine := d.get("manufacturer") + " " + d.get("productname") + " " + d.read("sys/hypervisor/type")
	kind := "physical"
	for _, sign := range []struct{ text, kind string }{
		{"KVM", "kvm"}, {"QEMU", "kvm"}, {"OpenStack", "OpenStack"}, {"VMware", "VMware"}, {"VirtualBox", "VirtualBox"},
		{"Virtual Machine", "VirtualPC"}, {"Parallels", "Parallels"}, {"Google", "gce"}, {"Amazon EC2", "Nitro"}, {"xen", "xen"},
	} {
		if strings.Contains(machine, sign.text) {
			kind = sign.kind
		}
	}
	container := d.read("run/systemd/container")
	switch {
	case container == "docker" || d.exists(".dockerenv"):
		container = "Docker"
	case container == "podman" || d.exists("run/.containerenv"):
		container = "Podman"
	case container == "lxc":
		container = "LXC"
	}
	if container != "" {
		kind = "container"
	}
	d.text("virtual", kind)
	d.textIfAny("virtual_subtype", container)
}

func (d *detector) disks() {
	var disks, ssds []string
	devices, _ := fs.ReadDir(d.root, "sys/block")
	for _, device := range devices {
		dir := "sys/block/" + device.Name()
		if !d.exists(dir + "/device") {
			continue // a loop, a RAM disk or a mapping
		}
		disks = append(disks, device.Name())
		if d.read(dir+"/queue/rotational") == "0" {
			ssds = append(ssds, device.Name())
		}
	}
	d.list("disks", disks)
	d.list("ssds", ssds)
}

// gateways gives each protocol's default gateway: True for a default route
// without one, and False for no such route.
func (d *detector) gateways() {
	var v4, v6 value.Value = value.Bool(false), value.Bool(false)
	for _, r := range slices.Backward(d.records("proc/net/route")) {
		if len(r) > 7 && r[1] == "00000000" && r[7] == "00000000" {
			n, _ := strconv.ParseUint(r[2], 16, 32)
			v4 = gateway(binary.NativeEndian.AppendUint32(nil, uint32(n)))
		}
	}
	for _, r := range slices.Backward(d.records("proc/net/ipv6_route")) {
		if len(r) > 9 && r[1] == "00" && r[9] != "lo" {
			addr, _ := hex.DecodeString(r[4])
			v6 = gateway(addr)
		}
	}
	d.grains.Set("ip_gw", value.Bool(value.Truth(v4) || value.Truth(v6)))
	d.grains.Set("ip4_gw", v4)
	d.grains.Set("ip6_gw", v6)
}

func gateway(bytes []byte) value.Value {
	if addr, ok := netip.AddrFromSlice(bytes); ok && !addr.IsUnspecified() {
		return value.Str(addr.String())
	}
	return value.Bool(true)
}

func (d *detector) boot() {
	var params []value.Value
	for word := range strings.FieldsSeq(d.read("proc/cmdline")) {
		var setting value.Value
		name, text, ok := strings.Cut(word, "=")
		if ok {
			setting = value.Str(strings.Trim(text, `"`))
		}
		params = append(params, value.NewList(value.Str(name), setting))
	}
	d.grains.Set("kernelparams", value.NewList(params...))
	switch first := d.read("proc/1/comm"); {
	case d.exists("run/systemd/system"):
		d.text("init", "systemd")
		d.systemd()
	case first == "init":
		d.text("init", "sysvinit")
	case slices.Contains([]string{"runit", "supervisord", "dumb-init", "tini"}, first):
		d.text("init", first)
	default:
		d.text("init", "unknown")
	}
}

var systemdLibrary = lazy.Regexp(`libsystemd-shared-(\d+)`)

// systemd takes the version from the name of a library, where Salt would run systemctl.
func (d *detector) systemd() {
	version := ""
	for _, dir := range []string{"usr/lib", "usr/lib64", "usr/lib/*-linux-*"} {
		libraries, _ := fs.Glob(d.root, dir+"/systemd/libsystemd-shared-*")
		if m := systemdLibrary().FindStringSubmatch(strings.Join(libraries, " ")); m != nil {
			version = m[1]
			break
		}
	}
	d.grains.Set("systemd", value.NewMap(value.F("version", value.Str(version))))
}
