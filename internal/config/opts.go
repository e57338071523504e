package config

import (
	"path/filepath"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/value"
)

var (
	secretName  = lazy.Regexp(`(?i)(^|[_.-])(pass|passw(or)?ds?|passphrase|secrets?|tokens?|credentials?|authorization|(api|secret|access|private)[_-]?key)$`)
	urlPassword = lazy.Regexp(`://[^/:@\s]*:([^/\s]+)@`)
)

// opts leaves out the rules: every run carries opts, and must not grow with them.
// Nor does it say who may log in, or how, or hold the collector's keys.
func (l *loader) opts() value.Map {
	c := l.common
	derived := value.NewMap(
		value.F("__role", value.Str(c.role)),
		value.F("__cli", value.Str("salt-"+c.role)), // by which formulas tell that config.get can merge
		value.F("config_dir", value.Str(c.Dir)),
		value.F("conf_file", value.Str(filepath.Join(c.Dir, c.role))),
		value.F("cachedir", value.Str(c.CacheDir())),
		value.F("pki_dir", value.Str(c.PKIDir())),
	)
	usual := value.NewMap(
		value.F("test", value.Bool(false)),
		value.F("file_client", value.Str("local")),
		value.F("hash_type", value.Str("sha256")),
	)
	opts := traverse.Overlay(traverse.Overlay(usual, l.merged), traverse.Overlay(encodeBlock(l.target), derived))
	return markSecrets(opts.Without("external_auth", "sharedsecret", "reactor", "tracing"), false).(value.Map)
}

// markSecrets marks the strings below a key that names a secret, and the
// password in any URL. Keys stay readable.
func markSecrets(v value.Value, secret bool) value.Value {
	switch v := v.(type) {
	case value.String:
		if secret {
			return v.Marked(value.Secret)
		}
		return markPasswords(v)
	case value.List:
		items := v.Items()
		for i, item := range items {
			items[i] = markSecrets(item, secret)
		}
		return value.NewList(items...)
	case value.Map:
		var b value.MapBuilder
		for k, item := range v.All() {
			name, _ := k.(value.String)
			b.Put(k, markSecrets(item, secret || secretName().MatchString(name.Text())))
		}
		return b.Map()
	}
	return v
}

func markPasswords(s value.String) value.String {
	for _, at := range urlPassword().FindAllStringSubmatchIndex(s.Text(), -1) {
		s = value.Concat(s.Slice(0, at[2]), s.Slice(at[2], at[3]).Marked(value.Secret), s.Slice(at[3], s.Len()))
	}
	return s
}
