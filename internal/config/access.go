package config

import (
	"time"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/value"
)

// Access holds the settings that say who may log in.
type Access struct {
	ExternalAuth value.Map     `setting:"external_auth" help:"Who may log in, and do what, by back end: file or sharedsecret."`
	SharedSecret string        `setting:"sharedsecret" help:"The one password of the back end sharedsecret."`
	TokenExpire  time.Duration `setting:"token_expire,positive" default:"43200" help:"How long the token of a login lasts."`
	// Backends is ExternalAuth, checked.
	Backends map[string]*policy.Backend
}

func (a *Access) readBackends(l *loader) {
	var err error
	a.Backends, err = policy.ParseBackends(a.ExternalAuth, a.SharedSecret, l.dir)
	l.faultAt("external_auth", err)
}
