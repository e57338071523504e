package grains

import (
	"cmp"
	"strings"

	"github.com/natron/natron/internal/lazy"
)

var linuxWord = lazy.Regexp(`(?i)\W(GNU/)?Linux`)

func (d *detector) distribution() {
	info := fields(cmp.Or(d.read("etc/os-release"), d.read("usr/lib/os-release")), "=")
	fullName := cmp.Or(info["NAME"], "Linux")
	name := shortName(info["ID"], fullName)
	family := familyOf(name, strings.Fields(info["ID"]+" "+info["ID_LIKE"]))
	d.release(name, fullName, family, info["VERSION_ID"])
	d.text("oscodename", cmp.Or(info["VERSION_CODENAME"], info["PRETTY_NAME"]))
	d.text("lsb_distrib_id", fullName)
	d.text("lsb_distrib_release", info["VERSION_ID"])
	d.text("lsb_distrib_codename", d.get("oscodename"))
	arch := d.get("cpuarch")
	if family == "Debian" {
		arch = cmp.Or(map[string]string{"x86_64": "amd64", "aarch64": "arm64", "i686": "i386", "armv7l": "armhf", "ppc64le": "ppc64el"}[arch], arch)
	}
	d.text("osarch", arch)
}

// shortName is the grain os: mostly the full name without "Linux".
func shortName(id, fullName string) string {
	special := map[string]string{
		"rhel": "RedHat", "ol": "OEL", "sles": "SUSE", "sles_sap": "SUSE", "sled": "SUSE", "opensuse-leap": "SUSE",
		"opensuse-tumbleweed": "SUSE", "linuxmint": "Mint", "pop": "Pop", "amzn": "Amazon", "alinux": "Alinux",
		"altlinux": "ALT", "archarm": "Arch ARM", "scientific": "ScientificLinux", "void": "Void",
	}
	return cmp.Or(special[id], strings.TrimSpace(linuxWord().ReplaceAllString(fullName, "")))
}

func familyOf(name string, ids []string) string {
	for _, id := range ids {
		switch id {
		case "debian", "ubuntu":
			return "Debian"
		case "rhel", "fedora", "centos", "amzn", "photon", "altlinux":
			return "RedHat"
		case "suse", "opensuse", "sles":
			return "Suse"
		case "arch":
			return "Arch"
		case "gentoo":
			return "Gentoo"
		}
	}
	return name
}
