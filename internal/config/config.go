// Package config reads the settings of a master, a minion or a relay from Salt's files.
//
// A setting is one tagged field of [Master], [Minion], [Relay] or a struct within them.
// The loader, opts and docs/settings.md all work from those tags:
//
//	setting  its names, with | between them; ",path" makes it relative to the config directory,
//	         and ",port", ",positive" or ",unsigned" bounds a number
//	default  its default in YAML, if that is not the zero value
//	choices  the values that it may have
//	help     what it does
package config

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"

	"github.com/natron/natron/internal/tree"
	"github.com/natron/natron/value"
)

// Common holds the settings that masters and minions share.
type Common struct {
	ID         string    `setting:"id" help:"This machine's name. By default the host name, with _master added on a master. A minion first looks in DIR/minion_id."`
	RootDir    string    `setting:"root_dir,path" default:"/" help:"The prefix of all that natron stores."`
	User       string    `setting:"user" help:"The account that the daemon must run as. natron does not switch accounts: it refuses to run as root in place of this one."`
	LogLevel   string    `setting:"log_level" default:"warning" choices:"all garbage trace debug profile info warning warn error critical quiet" help:"The least severe messages to log."`
	LogFormat  string    `setting:"log_format" default:"text" choices:"text json" help:"Whether each line of the log is key=value pairs, or a JSON object."`
	FileRoots  Roots     `setting:"file_roots" default:"{base: [/srv/salt]}" help:"The directories behind salt://, by environment. The first that holds a file wins. A directory may be a glob."`
	Saltenv    string    `setting:"saltenv|environment" help:"The environment that states come from, unless a call names one."`
	StateTop   string    `setting:"state_top" default:"top.sls" help:"The name of the top file."`
	Failhard   bool      `setting:"failhard" help:"Stop a run at its first failed step."`
	Grains     value.Map `setting:"grains" help:"Grains of your own. They win over detected ones, and over DIR/grains."`
	Nodegroups value.Map `setting:"nodegroups" help:"Named targets: each is a compound expression, or a list of ids."`
	Schedule   value.Map `setting:"schedule" help:"Jobs to run by the clock: runners on a master, and module functions on a minion. See beacons.md."`
	Rendering
	Pillar

	StateAutoOrder     bool     `setting:"state_auto_order" default:"True" help:"Run steps in the order of their files. Without it they go by family and name."`
	DisabledRequisites []string `setting:"disabled_requisites" help:"Requisites to ignore, such as require or watch_in."`

	// Dir is the absolute path of the directory that the settings came from.
	Dir string
	// Files are those that were looked for, the main one first.
	Files []string
	// Opts is what templates see as opts: every setting but the rules, and the
	// user's own keys. Passwords in it are marked as secrets.
	Opts value.Map
	// Ignored lists the Salt settings that were given and mean nothing here.
	Ignored []Ignored

	role string
	read []Located // the files
}

// Roots lists the environments of a tree, in the order given.
type Roots = []tree.Env

// Ignored is a setting that has no effect.
type Ignored struct {
	Name string
	File string
	Line int
}

// Located is a value and the place where it was written.
type Located struct {
	Value value.Value
	File  string
	// Line returns the line of a part of the value, by map keys and list indexes.
	Line func(path ...value.Value) int
}

// Fault is a mistake in a file of settings. A failed load joins all of them.
type Fault struct {
	File string
	Line int // 0 if the whole file is at fault
	Err  error
}

func (f *Fault) Error() string {
	if f.Line == 0 {
		return fmt.Sprintf("%s: %v", f.File, f.Err)
	}
	return fmt.Sprintf("%s:%d: %v", f.File, f.Line, f.Err)
}

func (f *Fault) Unwrap() error { return f.Err }

// Faultf returns a [Fault] at the line where the value starts.
func (l Located) Faultf(format string, args ...any) error {
	return &Fault{l.File, l.Line(), fmt.Errorf(format, args...)}
}

// at returns the place of the value v, which l holds under step.
func (l Located) at(step, v value.Value) Located {
	return Located{v, l.File, func(path ...value.Value) int {
		return l.Line(append([]value.Value{step}, path...)...)
	}}
}

// DataDir is where the daemon keeps what must not be lost.
func (c *Common) DataDir() string { return filepath.Join(c.RootDir, "var/lib/natron", c.role) }

// CacheDir is where it keeps what can be made again.
func (c *Common) CacheDir() string { return filepath.Join(c.RootDir, "var/cache/natron", c.role) }

// PKIDir is where it keeps keys.
func (c *Common) PKIDir() string { return filepath.Join(c.RootDir, "etc/natron/pki", c.role) }

// CheckUser is for a daemon to call as it starts. It refuses to go on as root
// when the settings ask for a lesser account.
func (c *Common) CheckUser() error {
	if c.User == "" || os.Geteuid() != 0 {
		return nil
	}
	if account, err := user.Lookup(c.User); err == nil && account.Uid == "0" {
		return nil
	}
	return fmt.Errorf("the setting user is %q, and natron does not switch accounts; start the %s as that user, or remove the setting", c.User, c.role)
}

const (
	natronDir = "/etc/natron"
	saltDir   = "/etc/salt"
)

// Dir chooses the directory of settings: the -c flag, $NATRON_CONFIG_DIR, the
// current directory if it holds file ("master" or "minion"), and then
// /etc/natron. Under one of Salt's command names /etc/salt comes last.
func Dir(flag string, saltName bool, file string) string {
	switch fromEnv := os.Getenv("NATRON_CONFIG_DIR"); {
	case flag != "":
		return flag
	case fromEnv != "":
		return fromEnv
	case hasSettings(".", file):
		return "."
	case saltName && !hasSettings(natronDir, file) && hasSettings(saltDir, file):
		return saltDir
	}
	return natronDir
}

func hasSettings(dir, file string) bool {
	if info, err := os.Stat(filepath.Join(dir, file)); err == nil && info.Mode().IsRegular() {
		return true
	}
	info, err := os.Stat(filepath.Join(dir, file+".d"))
	return err == nil && info.IsDir()
}
