package pkg

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/value"
)

// dnf manages the packages of Fedora, Red Hat and their kin.
type dnf struct {
	tools
	// program is dnf, or yum where that is its name.
	program string
}

// dnfUpgrades is the exit code of check-update if it found some.
const dnfUpgrades = 100

func (dnf) suffix() string          { return ".rpm" }
func (dnf) stamp() string           { return "/var/cache/dnf/last_makecache" }
func (dnf) compare(a, b string) int { return compareRPM(a, b) }

const rpmFormat = "%{NAME}|%{ARCH}|%{EPOCHNUM}:%{VERSION}-%{RELEASE}|installed|[%{PROVIDENAME} ]\n"

// shortVersion drops an epoch of 0, as Salt does.
func shortVersion(version string) string { return strings.TrimPrefix(version, "0:") }

func (d dnf) list(ctx context.Context) (inventory, error) {
	out, err := d.run(ctx, "rpm", "--query", "--all", "--nodigest", "--nosignature", "--queryformat", rpmFormat)
	var entries []entry
	for _, row := range rows(out, 5) {
		if row[0] != "gpg-pubkey" {
			entries = append(entries, entry{name: row[0], arch: row[1], version: shortVersion(row[2]), status: complete, provides: strings.Fields(row[4])})
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return compareRPM(a.version, b.version) })
	return newInventory(entries, "rpm", "."), err
}

func (d dnf) examine(ctx context.Context, file string) (entry, error) {
	e, err := soleEntry(d.run(ctx, "rpm", "--query", "--nosignature", "--nomanifest", "--queryformat", rpmFormat, "--package", file))
	e.version = shortVersion(e.version)
	return e, err
}

func (d dnf) dnf(ctx context.Context, from repoArgs, command ...string) (string, error) {
	args := []string{d.program, "--quiet", "--assumeyes", "--setopt=exit_on_lock=True"}
	if from.FromRepo.Len() > 0 {
		args = append(args, "--disablerepo=*", "--enablerepo="+from.FromRepo.Text())
	} else {
		for _, repo := range from.DisableRepo {
			args = append(args, "--disablerepo="+repo.Text())
		}
		for _, repo := range from.EnableRepo {
			args = append(args, "--enablerepo="+repo.Text())
		}
	}
	return d.run(ctx, append(args, command...)...)
}

func (d dnf) offers(ctx context.Context, have inventory, names []string, from repoArgs) (map[string]offer, error) {
	query := func(what ...string) ([][]string, error) {
		out, err := d.dnf(ctx, from, append([]string{"repoquery", "--queryformat=%{name}|%{arch}|%{epoch}:%{version}-%{release}\n"}, what...)...)
		return rows(out, 3), err
	}
	table, err := query(names...)
	if err != nil {
		return nil, err
	}
	offers := map[string]offer{}
	for _, row := range table {
		name := have.key(row[0], row[1])
		o := offers[name]
		o.versions = append(o.versions, shortVersion(row[2]))
		o.candidate = slices.MaxFunc(o.versions, compareRPM)
		offers[name] = o
	}
	for _, name := range names {
		if _, known := offers[name]; known {
			continue
		}
		providers, err := query("--whatprovides=" + name)
		if err != nil {
			return nil, err
		}
		if len(providers) > 0 {
			offers[name] = offer{}
		}
	}
	return offers, nil
}

// refresh returns True if there are upgrades, and otherwise None.
func (d dnf) refresh(ctx context.Context, from repoArgs, _ bool) (value.Value, error) {
	_, err := d.dnf(ctx, from, "check-update", "--refresh")
	if host.ExitCode(err) == dnfUpgrades {
		return value.Bool(true), nil
	}
	return nil, err
}

// change runs a transaction on the picks.
func (d dnf) change(ctx context.Context, have inventory, verb string, picks []pick, args changeArgs) error {
	command := slices.Concat(
		host.Flag(args.SkipVerify, "--nogpgcheck"),
		args.recommends("--setopt=install_weak_deps=True", "--setopt=install_weak_deps=False"),
		[]string{verb},
	)
	for _, p := range picks {
		name, arch := have.split(p.name)
		switch {
		case p.file != "":
			command = append(command, p.file)
		case p.version == "":
			command = append(command, p.name)
		default:
			command = append(command, strings.TrimSuffix(name+"-"+p.version+"."+arch, "."))
		}
	}
	_, err := d.dnf(ctx, args.repoArgs, command...)
	return err
}

// install relies on dnf going up or down to a version that is named exactly.
func (d dnf) install(ctx context.Context, have inventory, picks []pick, args changeArgs) error {
	var again, fresh []pick
	for _, p := range picks {
		if args.Reinstall && slices.Contains(have.versions(p.name, complete), p.version) {
			again = append(again, p)
		} else {
			fresh = append(fresh, p)
		}
	}
	if len(again) > 0 {
		if err := d.change(ctx, have, "reinstall", again, args); err != nil || len(fresh) == 0 {
			return err
		}
	}
	return d.change(ctx, have, "install", fresh, args)
}

func (d dnf) remove(ctx context.Context, have inventory, picks []pick, _ bool) error {
	return d.change(ctx, have, "remove", picks, changeArgs{})
}

// upgradeLine may span lines, as dnf breaks one after a long name.
var upgradeLine = lazy.Regexp(`(?m)^(\S+)\.(\w+)\s+(\S+-\S+)\s+\S+ *$`)

func (d dnf) upgrades(ctx context.Context, have inventory, args upgradeArgs) (map[string]string, error) {
	out, err := d.dnf(ctx, args.repoArgs, "check-update")
	if err != nil && host.ExitCode(err) != dnfUpgrades {
		return nil, err
	}
	versions := map[string]string{}
	for _, m := range upgradeLine().FindAllStringSubmatch(out, -1) {
		if m[2] != "src" {
			versions[have.key(m[1], m[2])] = shortVersion(m[3])
		}
	}
	return versions, nil
}

func (d dnf) upgrade(ctx context.Context, args upgradeArgs) error {
	return d.change(ctx, inventory{}, "upgrade", nil, args.changeArgs)
}

// lockLine reads the list of dnf 4, "name-0:1.2-3.*", and that of dnf 5.
var lockLine = lazy.Regexp(`(?m)^(?:([^!\s]\S*)-\d+:\S+|Package name: (\S+))$`)

func (d dnf) holds(ctx context.Context, have inventory) ([]string, error) {
	out, err := d.dnf(ctx, repoArgs{}, "versionlock", "list")
	if err != nil {
		return nil, fmt.Errorf("holds need dnf's versionlock plugin: %w", err)
	}
	var names []string
	for _, m := range lockLine().FindAllStringSubmatch(out, -1) {
		names = append(names, m[1]+m[2])
	}
	// A lock covers every architecture.
	for _, key := range have.names() {
		if name, arch := have.split(key); arch != "" && slices.Contains(names, name) {
			names = append(names, key)
		}
	}
	return names, nil
}

func (d dnf) hold(ctx context.Context, names []string, on bool) error {
	command := []string{"versionlock", either(on, "add", "delete")}
	for _, name := range names {
		command = append(command, rpmArch().ReplaceAllString(name, "$1"))
	}
	_, err := d.dnf(ctx, repoArgs{}, command...)
	return err
}
