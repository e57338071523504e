package pkg

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/value"
)

// manager is apt or dnf. Names are those of [inventory.key].
type manager interface {
	list(ctx context.Context) (inventory, error)
	// offers has an entry for each of the names that the repositories know.
	offers(ctx context.Context, have inventory, names []string, from repoArgs) (map[string]offer, error)
	// upgrades returns the versions that upgrade would install.
	upgrades(ctx context.Context, have inventory, args upgradeArgs) (map[string]string, error)
	// examine reads a package file, whose name ends with suffix.
	examine(ctx context.Context, file string) (entry, error)
	suffix() string
	compare(a, b string) int

	// refresh returns what pkg.refresh_db does, and touches the path that stamp returns.
	refresh(ctx context.Context, from repoArgs, failhard bool) (value.Value, error)
	stamp() string
	install(ctx context.Context, have inventory, picks []pick, args changeArgs) error
	remove(ctx context.Context, have inventory, picks []pick, purge bool) error
	upgrade(ctx context.Context, args upgradeArgs) error
	holds(ctx context.Context, have inventory) ([]string, error)
	hold(ctx context.Context, names []string, on bool) error
}

// offer is what the repositories have under one name. A virtual package has no versions.
type offer struct {
	// candidate is the version that the manager prefers.
	candidate string
	versions  []string
}

// pick is a package to install or remove: a file, a version, or with neither the manager's choice.
type pick struct{ name, version, file string }

// tools runs the programs of a package manager.
type tools struct {
	host     host.Host
	lockWait time.Duration
}

func (t tools) manager() (manager, error) {
	switch {
	// Either kind of host can have the other's tools installed, but not its database.
	case t.host.Has("apt-get") && hasContent(t.host.File("/var/lib/dpkg/status")):
		return apt{t}, nil
	case t.host.Has("dnf"):
		return dnf{t, "dnf"}, nil
	case t.host.Has("yum"):
		return dnf{t, "yum"}, nil
	}
	return nil, errors.New("packages are managed through apt or dnf, and this host has neither")
}

func hasContent(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Size() > 0
}

var lockMessage = lazy.Regexp(`(?m)^(E: Could not get lock|dpkg: error: .* locked by)`)

// dnfLocked is dnf's exit code for a lock that another process holds.
const dnfLocked = 200

// run runs a program, again and again for as long as lockWait if another holds its lock.
// The programs' own waiting is of no use: dnf's has no end, and apt's covers one lock of three.
func (t tools) run(ctx context.Context, args ...string) (string, error) {
	command := proc.Command{Args: args, Env: []string{
		"DEBIAN_FRONTEND=noninteractive", "APT_LISTBUGS_FRONTEND=none", "APT_LISTCHANGES_FRONTEND=none", "UCF_FORCE_CONFFOLD=1",
	}}
	deadline := time.Now().Add(t.lockWait)
	for pause := 50 * time.Millisecond; ; pause = min(2*pause, 3*time.Second) {
		out, err := t.host.Exec(ctx, command)
		exit, failed := errors.AsType[*host.ExitError](err)
		if !failed || exit.Code != dnfLocked && !lockMessage().MatchString(exit.Output) {
			return out, err
		}
		left := time.Until(deadline)
		if left <= 0 {
			return "", fmt.Errorf("the package manager was still locked after %v: %w", t.lockWait, err)
		}
		if err := host.Sleep(ctx, min(pause, left)); err != nil {
			return "", err
		}
	}
}

// rows splits output into lines of n fields between bars, and drops other lines.
func rows(out string, n int) (table [][]string) {
	for line := range strings.Lines(out) {
		if row := strings.SplitN(strings.TrimSuffix(line, "\n"), "|", n); len(row) == n {
			table = append(table, row)
		}
	}
	return table
}
