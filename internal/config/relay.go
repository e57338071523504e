package config

import (
	"errors"
	"reflect"
	"slices"

	"github.com/natron/natron/internal/wire"
)

// Relay holds the settings of a relay. Of [Common] it uses id, root_dir, user and those for the log.
type Relay struct {
	Common
	Site          string   `setting:"site" help:"The name under which the master's sites list this relay."`
	Masters       []string `setting:"syndic_master" help:"The master, or a list to fail over among, each as host or host:port."`
	MasterPort    int      `setting:"syndic_master_port,port" default:"4505" help:"The publish_port of a master that is named without one."`
	MasterFingers []string `setting:"syndic_finger" help:"The fingerprint that the master's key must have, or a list of those that it may have."`
	Interface     string   `setting:"interface" default:"0.0.0.0" help:"The address on which the site's minions are served."`
	RetPort       int      `setting:"ret_port,port" default:"4506" help:"The port that they connect to. 0 picks a free one."`
}

// RelayDir is [Dir] for a relay, whose settings may be in either of two files.
func RelayDir(flag string, saltName bool) string {
	if dir := Dir(flag, saltName, "relay"); hasSettings(dir, "relay") {
		return dir
	}
	return Dir(flag, saltName, "master")
}

// LoadRelay reads dir/relay, or without one dir/master, as Salt's syndic does.
// Like [LoadMaster], it returns what could be read beside an error.
func LoadRelay(dir string) (*Relay, error) {
	file := "relay"
	if !hasSettings(dir, file) && hasSettings(dir, "master") {
		file = "master"
	}
	r := new(Relay)
	l := loadFile(dir, file, "relay", r, &r.Common)
	if r.ID == "" {
		r.ID = hostName()
	}
	if len(l.faults) == 0 { // or a setting that could not be read would also be called missing
		r.checkUplink(l)
	}
	return r, l.finish()
}

func (r *Relay) checkUplink(l *loader) {
	if r.Site == "" {
		l.faultAt("site", errors.New("it is missing; give the name under which the master's setting sites lists this relay"))
	} else {
		l.faultAt("site", wire.CheckSite(r.Site))
	}
	if len(r.Masters) == 0 {
		l.faultAt("syndic_master", errors.New("it is missing; name the master that this relay connects to"))
	}
	for _, master := range r.Masters {
		_, err := withPort(master, r.MasterPort)
		l.faultAt("syndic_master", err)
	}
}

// MasterAddrs returns each master as host:port.
func (r *Relay) MasterAddrs() []string {
	return (&Minion{Masters: r.Masters, MasterPort: r.MasterPort}).MasterAddrs()
}

// IsRelaySetting reports whether a relay heeds the setting.
func IsRelaySetting(name string) bool {
	return slices.ContainsFunc(settingsOf(reflect.TypeFor[Relay]()), func(s setting) bool { return slices.Contains(s.names, name) })
}
