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

// apt manages the packages of Debian and its kin.
type apt struct{ tools }

func (apt) suffix() string          { return ".deb" }
func (apt) stamp() string           { return "/var/lib/apt/lists" }
func (apt) compare(a, b string) int { return compareDebian(a, b) }

const dpkgFormat = "--showformat=${Package}|${Architecture}|${Version}|${Status}|${Provides}\n"

func (a apt) list(ctx context.Context) (inventory, error) {
	out, err := a.run(ctx, "dpkg-query", "--show", dpkgFormat)
	var entries []entry
	for _, row := range rows(out, 5) {
		e := entry{name: row[0], arch: row[1], version: row[2], status: broken, held: strings.HasPrefix(row[3], "hold ")}
		switch row[3][strings.LastIndexByte(row[3], ' ')+1:] {
		case "not-installed":
			e.status = 0
		case "config-files":
			e.status = configOnly
		case "installed", "triggers-awaited", "triggers-pending":
			e.status = complete
		}
		for provided := range strings.SplitSeq(row[4], ", ") {
			name, _, _ := strings.Cut(provided, " ")
			e.provides = append(e.provides, name)
		}
		entries = append(entries, e)
	}
	return newInventory(entries, "dpkg", ":"), err
}

func (a apt) examine(ctx context.Context, file string) (entry, error) {
	out, err := a.run(ctx, "dpkg-deb", dpkgFormat, "--show", file)
	return soleEntry(out, err)
}

func (apt) release(from repoArgs) []string {
	return host.Flag(from.FromRepo.Len() > 0, "--target-release="+from.FromRepo.Text())
}

var policyVersion = lazy.Regexp(`^(?: \*\*\*| {4}) (\S+) -?\d+$`)

// offers also keeps a name from being read as a regular expression, as apt does
// with one that it does not know: only a name that is echoed exactly has an entry.
func (a apt) offers(ctx context.Context, have inventory, names []string, from repoArgs) (map[string]offer, error) {
	out, err := a.run(ctx, slices.Concat([]string{"apt-cache", "--quiet", "policy"}, a.release(from), []string{"--"}, names)...)
	offers := map[string]offer{}
	var name string
	for line := range strings.SplitSeq(out, "\n") {
		if header, ok := strings.CutSuffix(line, ":"); ok && !strings.HasPrefix(line, " ") {
			name = have.normal(header)
		}
		o := offers[name]
		if version, ok := strings.CutPrefix(line, "  Candidate: "); ok && version != "(none)" {
			o.candidate = version
		} else if m := policyVersion().FindStringSubmatch(line); m != nil {
			o.versions = append(o.versions, m[1])
		}
		offers[name] = o
	}
	return offers, err
}

var fetchLine = lazy.Regexp(`(?m)^(Get|Hit|Ign|Err):\d+ (.*?)(?: \[[^\]]*B\])?$`)

func (a apt) refresh(ctx context.Context, _ repoArgs, failhard bool) (value.Value, error) {
	out, err := a.run(ctx, "apt-get", "--quiet", "update")
	if err != nil {
		return nil, err
	}
	var lists value.MapBuilder
	for _, m := range fetchLine().FindAllStringSubmatch(out, -1) {
		switch {
		case m[1] == "Err" && failhard:
			return nil, fmt.Errorf("could not fetch %s", m[2])
		case m[1] == "Hit":
			lists.Put(host.Text(m[2]), nil)
		default:
			lists.Put(host.Text(m[2]), value.Bool(m[1] == "Get"))
		}
	}
	return lists.Map(), nil
}

// get runs a command of apt-get that would otherwise ask questions.
func (a apt) get(ctx context.Context, args changeArgs, command ...string) (string, error) {
	return a.run(ctx, slices.Concat(
		[]string{"apt-get", "--quiet", "--yes"},
		host.Flag(args.ForceConfNew, "-o", "DPkg::Options::=--force-confnew"),
		host.Flag(!args.ForceConfNew, "-o", "DPkg::Options::=--force-confold", "-o", "DPkg::Options::=--force-confdef"),
		host.Flag(args.SkipVerify, "--allow-unauthenticated"),
		host.Flag(args.Reinstall, "--reinstall"),
		args.recommends("--install-recommends", "--no-install-recommends"),
		a.release(args.repoArgs),
		command,
	)...)
}

func (a apt) install(ctx context.Context, _ inventory, picks []pick, args changeArgs) error {
	command := []string{"install", "--allow-downgrades", "--"}
	for _, p := range picks {
		switch {
		case p.file != "":
			command = append(command, p.file)
		case p.version != "":
			command = append(command, p.name+"="+p.version)
		default:
			command = append(command, p.name)
		}
	}
	_, err := a.get(ctx, args, command...)
	return err
}

func (a apt) remove(ctx context.Context, _ inventory, picks []pick, purge bool) error {
	_, err := a.get(ctx, changeArgs{}, slices.Concat([]string{"remove"}, host.Flag(purge, "--purge"), []string{"--"}, pickNames(picks))...)
	return err
}

func (apt) upgradeCommand(args upgradeArgs) string {
	if args.DistUpgrade != nil && *args.DistUpgrade {
		return "dist-upgrade"
	}
	return "upgrade"
}

var simulatedInstall = lazy.Regexp(`(?m)^Inst (\S+) (?:\[\S+\] )?\((\S+)`)

func (a apt) upgrades(ctx context.Context, have inventory, args upgradeArgs) (map[string]string, error) {
	out, err := a.get(ctx, args.changeArgs, "--simulate", a.upgradeCommand(args))
	versions := map[string]string{}
	for _, m := range simulatedInstall().FindAllStringSubmatch(out, -1) {
		versions[have.normal(m[1])] = m[2]
	}
	return versions, err
}

func (a apt) upgrade(ctx context.Context, args upgradeArgs) error {
	_, err := a.get(ctx, args.changeArgs, a.upgradeCommand(args))
	return err
}

func (apt) holds(_ context.Context, have inventory) ([]string, error) {
	return slices.DeleteFunc(have.names(), func(name string) bool { return !have.entries[name][0].held }), nil
}

func (a apt) hold(ctx context.Context, names []string, on bool) error {
	_, err := a.run(ctx, append([]string{"apt-mark", either(on, "hold", "unhold"), "--"}, names...)...)
	return err
}
