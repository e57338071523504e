package config

import (
	"errors"
	"time"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/pyfmt"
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
	a.Backends = map[string]*policy.Backend{}
	for key, block := range a.ExternalAuth.All() {
		name := pyfmt.Str(key).Text()
		backend, err := policy.ParseBackend(name, block, a.SharedSecret, l.dir)
		if errors.Is(err, policy.ErrNoBackend) {
			err = &Lack{Group: "Back ends of external_auth", Name: name, Err: err}
		} else if err == nil {
			a.Backends[name] = backend
		}
		l.faultIn("external_auth", key, err)
	}
}
