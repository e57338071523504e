package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/modules/system/host"
	"github.com/natron/natron/value"
)

var (
	errNoSystemd = errors.New("services are managed through systemd, and this host was not booted with it")

	unitName = lazy.Regexp(`^[\w:.@\\][\w:.@\\-]*$`)
	unitType = lazy.Regexp(`\.(service|socket|device|mount|automount|swap|target|path|timer|slice|scope)$`)
)

func (f family) systemctl(ctx context.Context, args ...string) (string, error) {
	if !f.host.HasSystemd() {
		return "", errNoSystemd
	}
	return f.host.Run(ctx, slices.Concat([]string{"systemctl", "--no-ask-password", "--no-pager"}, args)...)
}

// unit is a systemd unit.
type unit struct {
	family
	// name is as the user wrote it, and file has its type as well.
	name, file string
}

func (f family) unit(name value.String) (unit, error) {
	u := unit{f, name.Text(), name.Text()}
	if len(u.name) > 255 || !unitName().MatchString(u.name) {
		return u, fmt.Errorf("%q is not the name of a service", name)
	}
	if !f.host.HasSystemd() {
		return u, errNoSystemd
	}
	if !unitType().MatchString(u.file) {
		u.file += ".service"
	}
	return u, nil
}

// do runs a systemctl command on the unit.
func (u unit) do(ctx context.Context, verb string, flags ...string) error {
	_, err := u.ask(ctx, verb, flags...)
	return err
}

func (u unit) ask(ctx context.Context, verb string, flags ...string) (string, error) {
	return u.systemctl(ctx, slices.Concat([]string{verb}, flags, []string{"--", u.file})...)
}

// condition is what systemd knows of a unit.
type condition struct {
	// unit goes by its real name, as an alias cannot be enabled.
	unit     unit
	exists   bool
	activity string
	// stale is set if systemd has not read the unit's files as they now are.
	stale bool
}

func (c condition) running() bool {
	return c.activity == "active" || c.activity == "reloading" || c.activity == "refreshing"
}

// stopped is not the opposite of running: a service in a loop of restarts is neither.
func (c condition) stopped() bool { return c.activity == "inactive" || c.activity == "failed" }

func (u unit) inspect(ctx context.Context) (condition, error) {
	out, err := u.ask(ctx, "show", "--property=Id,LoadState,ActiveState,NeedDaemonReload")
	if err != nil {
		return condition{}, err
	}
	properties := map[string]string{}
	for line := range strings.Lines(out) {
		key, text, _ := strings.Cut(strings.TrimSpace(line), "=")
		properties[key] = text
	}
	c := condition{u, properties["LoadState"] != "not-found", properties["ActiveState"], properties["NeedDaemonReload"] == "yes"}
	c.unit.file = cmp.Or(properties["Id"], u.file)
	if _, err := os.Stat(u.path(false)); err == nil && !c.exists {
		c.exists, c.stale = true, true
	}
	return c, nil
}

// load is inspect before a change: unless dry, it has systemd read a changed unit file.
func (u unit) load(ctx context.Context, dry bool) (condition, error) {
	c, err := u.inspect(ctx)
	if err != nil || !c.stale || dry {
		return c, err
	}
	if _, err := u.systemctl(ctx, "daemon-reload"); err != nil {
		return c, err
	}
	return u.inspect(ctx)
}

// bootState returns the word that is-enabled prints, and whether that counts as enabled.
func (u unit) bootState(ctx context.Context) (word string, on bool, err error) {
	out, err := u.ask(ctx, "is-enabled")
	if host.ExitCode(err) > 0 {
		return strings.TrimSpace(out), false, nil
	}
	return strings.TrimSpace(out), err == nil, err
}

// setBoot enables or disables a unit whose boot state is word.
func (u unit) setBoot(ctx context.Context, on bool, word string) error {
	if on {
		return u.do(ctx, "enable")
	}
	return u.do(ctx, "disable", host.Flag(word == "enabled-runtime", "--runtime")...)
}

// path returns where an administrator's file, or a mask, for the unit would be.
func (u unit) path(runtime bool) string {
	if runtime {
		return u.host.File(path.Join("/run/systemd/system", u.file))
	}
	return u.host.File(path.Join("/etc/systemd/system", u.file))
}

func (u unit) masked(runtime bool) bool {
	target, _ := os.Readlink(u.path(runtime))
	return target == os.DevNull
}

func (u unit) setMask(ctx context.Context, on, runtime bool) error {
	if u.masked(runtime) == on {
		return nil
	}
	return u.do(ctx, either(on, "mask", "unmask"), host.Flag(runtime, "--runtime")...)
}

func either(first bool, a, b string) string {
	if first {
		return a
	}
	return b
}
