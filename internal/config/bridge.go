package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/suggest"
)

const bridgePrefix = "salt_bridge."

// SaltBridge holds the settings of the link to a running Salt.
type SaltBridge struct {
	URL           string        `setting:"url" help:"The address of salt-api. Without it there is no bridge."`
	Eauth         string        `setting:"eauth" default:"pam" help:"The back end of Salt's external_auth that knows the account."`
	Username      string        `setting:"username" help:"An account that only this master uses."`
	PasswordFile  string        `setting:"password_file,path" help:"The file that holds its password. It is read at each login."`
	CAFile        string        `setting:"ca_file,path" help:"The certificates to trust for salt-api, in PEM, in place of the system's."`
	DisableSSL    bool          `setting:"disable_ssl" help:"Allow an http:// address beyond loopback."`
	Shadow        bool          `setting:"shadow" help:"Record what would be done, and do nothing."`
	HandOver      []string      `setting:"hand_over" help:"Globs such as wheel.key.*, for functions that go to Salt although natron has them."`
	ReadOnly      []string      `setting:"read_only" help:"Globs such as module.acme.lookup, for functions of Salt's that change nothing. Shadow mode calls them."`
	MinionGrace   time.Duration `setting:"minion_grace,positive" default:"60" help:"How long a Salt minion may give no sign of a job, while Salt itself answers."`
	OutageTimeout time.Duration `setting:"outage_timeout,positive" default:"300" help:"How long work that has not started waits for a Salt that is away."`
	RunnerTimeout time.Duration `setting:"runner_timeout,positive" default:"3600" help:"How long to wait for a function that runs on Salt's master."`
}

// On reports whether there is a bridge.
func (b *SaltBridge) On() bool { return b.URL != "" }

// HandsOver reports whether hand_over names a function of a kind, such as "wheel".
func (b *SaltBridge) HandsOver(kind, name string) bool { return namesFunction(b.HandOver, kind, name) }

// IsReadOnly reports whether read_only names a function of a kind.
func (b *SaltBridge) IsReadOnly(kind, name string) bool { return namesFunction(b.ReadOnly, kind, name) }

func namesFunction(globs []string, kind, name string) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool { return glob.Match(pattern, kind+"."+name) })
}

// check does not quote the address, which may hold a password.
func (b *SaltBridge) check() error {
	if !b.On() {
		if b.Shadow || b.Username+b.PasswordFile+b.CAFile != "" || len(b.HandOver)+len(b.ReadOnly) > 0 {
			return errors.New("url is missing")
		}
		return nil
	}
	if !isAddress(b.URL, "http", "https") {
		return errors.New("url must start with https:// or http:// and a host")
	}
	u, _ := url.Parse(b.URL)
	switch {
	case u.User != nil || u.RawQuery != "":
		return errors.New("url may hold neither a login nor a query; use username and password_file")
	case u.Scheme == "http" && !b.DisableSSL && !IsLoopback(u.Hostname()):
		return errors.New("url would send the password over the network in the clear; use https://, or set disable_ssl: True")
	case b.Username == "" || b.PasswordFile == "":
		return errors.New("username and password_file are both needed")
	}
	return cmp.Or(checkFunctions("hand_over", b.HandOver, "runner", "wheel", "state", "module"), checkFunctions("read_only", b.ReadOnly, "runner", "wheel", "module"))
}

func checkFunctions(setting string, globs []string, kinds ...string) error {
	for _, pattern := range globs {
		if kind, name, _ := strings.Cut(pattern, "."); name == "" || !slices.Contains(kinds, kind) {
			return fmt.Errorf("%s: got %q, want a kind (%s), a dot, and a function or a glob", setting, pattern, strings.Join(kinds, ", "))
		}
	}
	return nil
}

// refuseKey is for a block that Salt does not have, where an unknown key can only be a slip.
func (l *loader) refuseKey(at Located, prefix, name string, settings []setting) {
	var names []string
	for _, s := range settings {
		names = append(names, s.names[0])
	}
	l.faults = append(l.faults, at.Faultf("unknown setting %q%s", prefix+name, suggest.Keys(name, names)))
}
