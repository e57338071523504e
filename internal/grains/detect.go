// Package grains finds the facts about a machine, under Salt's names, and keeps
// those that its owner sets. Detection reads files and asks the kernel: it
// resolves no name and starts no process.
package grains

import (
	"cmp"
	"hash/crc32"
	"io/fs"
	"math"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/natron/natron/value"
)

// Detect returns the grains of this machine, which is called id.
func Detect(id string) value.Map {
	d := &detector{root: os.DirFS("/")}
	d.identity(id)
	d.kernel()
	d.network()
	d.system()
	d.process()
	return d.grains.Map()
}

// detector leaves out whatever it cannot find.
type detector struct {
	root   fs.FS
	grains value.MapBuilder
}

func (d *detector) read(name string) string {
	data, _ := fs.ReadFile(d.root, name)
	return strings.TrimSpace(string(data))
}

func (d *detector) exists(name string) bool {
	_, err := fs.Stat(d.root, name)
	return err == nil
}

func (d *detector) text(name, text string)          { d.grains.Set(name, value.Str(text)) }
func (d *detector) number(name string, n int)       { d.grains.Set(name, value.Int(n)) }
func (d *detector) list(name string, list []string) { d.grains.Set(name, value.Strings(list...)) }

func (d *detector) textIfAny(name, text string) {
	if text != "" {
		d.text(name, text)
	}
}

func (d *detector) get(name string) string {
	v, _ := d.grains.Lookup(value.Str(name))
	text, _ := v.(value.String)
	return text.Text()
}

func (d *detector) identity(id string) {
	d.text("id", id)
	d.number("server_id", int(crc32.ChecksumIEEE([]byte(id))&math.MaxInt32))
	d.textIfAny("machine_id", cmp.Or(d.read("etc/machine-id"), d.read("var/lib/dbus/machine-id")))
	// Templates branch on these, so they name the Salt whose language natron reads, and its Python.
	d.text("saltversion", "3006.0")
	d.grains.Set("saltversioninfo", value.NewList(value.Int(3006), value.Int(0)))
	d.grains.Set("pythonversion", value.NewList(value.Int(3), value.Int(10), value.Int(11), value.Str("final"), value.Int(0)))
}

func (d *detector) kernel() {
	var name unix.Utsname
	if unix.Uname(&name) != nil {
		return
	}
	d.text("kernel", unix.ByteSliceToString(name.Sysname[:]))
	d.text("nodename", unix.ByteSliceToString(name.Nodename[:]))
	d.text("kernelrelease", unix.ByteSliceToString(name.Release[:]))
	d.text("kernelversion", unix.ByteSliceToString(name.Version[:]))
	d.text("cpuarch", unix.ByteSliceToString(name.Machine[:]))
	d.number("num_cpus", runtime.NumCPU())
}

func (d *detector) process() {
	cwd, _ := os.Getwd()
	d.text("cwd", cwd)
	d.text("path", os.Getenv("PATH"))
	d.list("systempath", filepath.SplitList(os.Getenv("PATH")))
	d.text("shell", cmp.Or(os.Getenv("SHELL"), "/bin/sh"))
	d.number("pid", os.Getpid())
	d.number("uid", os.Geteuid())
	d.number("gid", os.Getegid())
	if account, err := user.LookupId(strconv.Itoa(os.Geteuid())); err == nil {
		d.text("username", account.Username)
	}
	if group, err := user.LookupGroupId(strconv.Itoa(os.Getegid())); err == nil {
		d.text("groupname", group.Name)
	}
	d.locale()
}

func (d *detector) locale() {
	language, encoding, _ := strings.Cut(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LC_CTYPE"), os.Getenv("LANG"), "C"), ".")
	zone, _ := time.Now().Zone()
	d.grains.Set("locale_info", value.NewMap(
		value.F("defaultlanguage", value.Str(language)),
		value.F("defaultencoding", value.Str(cmp.Or(encoding, "UTF-8"))),
		value.F("detectedencoding", value.Str("utf-8")),
		value.F("timezone", value.Str(zone)),
	))
}

// release sets the grains that follow from the system's names and version.
func (d *detector) release(name, fullName, family, release string) {
	d.text("os", name)
	d.text("osfullname", fullName)
	d.text("os_family", family)
	d.text("osrelease", release)
	parts := strings.Split(release, ".")
	info := make([]value.Value, len(parts))
	for i, part := range parts {
		info[i] = value.Str(part)
		if n, err := strconv.Atoi(part); err == nil {
			info[i] = value.Int(n)
		}
	}
	d.grains.Set("osrelease_info", value.NewList(info...))
	if major, ok := info[0].(value.Int); ok {
		d.grains.Set("osmajorrelease", major)
	}
	switch name {
	case "Debian", "Raspbian":
		d.text("osfinger", name+"-"+parts[0])
	case "Ubuntu", "Pop":
		d.text("osfinger", fullName+"-"+release)
	default:
		d.text("osfinger", fullName+"-"+parts[0])
	}
}
