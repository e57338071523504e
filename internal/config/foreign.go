package config

import (
	_ "embed"
	"errors"
	"slices"
	"strings"

	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// saltNames lists the settings of Salt 3006, one on each line.
//
//go:embed salt-settings.txt
var saltNames string

// checkForeign sorts out a key that is none of natron's settings: a limit that
// natron cannot keep, one of Salt's, a slip of the fingers, or the user's own.
func (l *loader) checkForeign(at Located, prefix, name string, settings []setting) {
	full := prefix + name
	isSalts := strings.Contains("\n"+saltNames, "\n"+name+"\n")
	switch meant := nearMiss(name, settings); {
	case full == "include" || full == "default_include":
	case restricts(name, at.Value):
		cause := errors.New("natron cannot enforce this, and to ignore it would widen access; remove it if you can do without")
		l.faults = append(l.faults, at.Faultf("%s: %w", full, &Lack{Group: "Limits on access that natron refuses", Name: full, Err: cause}))
	case meant != "" && !isSalts:
		l.faults = append(l.faults, at.Faultf("unknown setting %q; closest is %q", full, meant))
	case isSalts || prefix != "":
		l.ignore(at, full)
	}
}

// restrictions lists the settings that take something away when they are on.
func restrictions() []string {
	return []string{
		"api_acl", "authorized_ips", "autoreject_file", "client_acl_blacklist", "disable_modules",
		"extmod_blacklist", "extmod_whitelist", "file_ignore_glob",
		"file_ignore_regex", "fileserver_ignoresymlinks", "global_state_conditions", "grains_blacklist", "lock_saltenv",
		"max_minions", "publisher_acl_blacklist", "renderer_blacklist", "renderer_whitelist", "sudo_user",
		"verify_master_pubkey_sign", "whitelist_modules",
	}
}

func restricts(name string, v value.Value) bool {
	if name == "fileserver_followsymlinks" || name == "autoload_dynamic_modules" {
		return v != nil && !value.Truth(v)
	}
	return value.Truth(v) && slices.Contains(restrictions(), name)
}

// nearMiss returns the setting that name is a misspelling of, or "". It is
// stricter than a mere suggestion, as any other name is free for users to take.
func nearMiss(name string, settings []setting) string {
	if len(name) < 5 || strings.ContainsAny(name, ".:") {
		return ""
	}
	known := restrictions()
	for _, s := range settings {
		known = append(known, s.names...)
	}
	known = slices.DeleteFunc(known, func(other string) bool {
		gap := max(len(other)-len(name), len(name)-len(other))
		return other == name || !strings.EqualFold(other[:1], name[:1]) || gap > 1 && !strings.HasPrefix(other, name)
	})
	return suggest.Nearest(name, known)
}
