package pkg

import (
	"maps"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/value"
)

// status is how much of a package is on the host.
type status uint8

const (
	complete status = 1 << iota
	// broken is a package whose installation or removal stopped half way.
	broken
	// configOnly is a package that was removed, and not purged.
	configOnly
)

// entry is one package in the host's database.
type entry struct {
	name, arch, version string
	status              status
	held                bool
	provides            []string
}

// inventory is the host's database at one moment.
type inventory struct {
	// entries has several for a name if rpm keeps several versions, as of the kernel.
	entries map[string][]entry
	// native is the host's architecture, and separator comes before any other in a name.
	native, separator string
}

// newInventory takes the host's architecture from the package of the tool that listed the entries.
func newInventory(entries []entry, tool, separator string) inventory {
	inv := inventory{entries: map[string][]entry{}, separator: separator}
	if i := slices.IndexFunc(entries, func(e entry) bool { return e.name == tool && e.status != configOnly }); i >= 0 {
		inv.native = entries[i].arch
	}
	for _, e := range entries {
		key := inv.key(e.name, e.arch)
		inv.entries[key] = append(inv.entries[key], e)
	}
	return inv
}

// key returns Salt's name for a package, which has its architecture only if that is foreign.
func (inv inventory) key(name, arch string) string {
	if arch == "" || arch == inv.native || arch == "all" || arch == "noarch" {
		return name
	}
	return name + inv.separator + arch
}

var rpmArch = lazy.Regexp(`^(.+)\.(noarch|x86_64|i[3-6]86|aarch64|armv\w+|ppc\w*|s390x?|riscv64)$`)

// split takes the architecture off a name.
func (inv inventory) split(full string) (name, arch string) {
	if m := rpmArch().FindStringSubmatch(full); m != nil && inv.separator == "." {
		return m[1], m[2]
	}
	if strings.HasSuffix(full, ")") { // a capability, such as perl(Foo::Bar)
		return full, ""
	}
	name, arch, _ = strings.Cut(full, ":")
	return name, arch
}

// normal returns the key for a name as someone wrote it.
func (inv inventory) normal(name string) string { return inv.key(inv.split(name)) }

// versions returns the versions of a package that have any of the statuses.
func (inv inventory) versions(name string, statuses status) (versions []string) {
	for _, e := range inv.entries[name] {
		if e.status&statuses != 0 {
			versions = append(versions, e.version)
		}
	}
	return versions
}

// version is [inventory.versions] as Salt shows them.
func (inv inventory) version(name string, statuses status) value.String {
	return host.Text(strings.Join(inv.versions(name, statuses), ","))
}

// provides reports whether an installed package stands in for the name.
func (inv inventory) provides(name string) bool {
	for _, entries := range inv.entries {
		for _, e := range entries {
			if e.status == complete && slices.ContainsFunc(e.provides, func(p string) bool { return inv.key(p, e.arch) == name }) {
				return true
			}
		}
	}
	return false
}

func (inv inventory) names() []string { return slices.Sorted(maps.Keys(inv.entries)) }

// changesSince returns the old and new version of each package that differs, among those of the statuses.
func (inv inventory) changesSince(before inventory, statuses status) value.Map {
	var changes value.MapBuilder
	for _, name := range slices.Concat(before.names(), inv.names()) {
		if was, is := before.version(name, statuses), inv.version(name, statuses); was.Text() != is.Text() {
			changes.Put(host.Text(name), host.OldNew(was, is))
		}
	}
	return changes.Map()
}
