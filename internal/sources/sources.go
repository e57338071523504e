// Package sources takes events from the subjects and streams of a user's own NATS.
package sources

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// Source is one entry of the nats_sources setting.
type Source struct {
	name, url, stream, start string
	subjects                 []string

	user, password, token      string
	creds, nkey, ca, cert, key string
}

var plainName = lazy.Regexp(`^[\w-]+$`)

// Load reads the sources. Its error joins a [*config.Fault] for each one at fault.
func Load(settings *config.Master) ([]*Source, error) {
	var sources []*Source
	var faults []error
	for _, entry := range settings.NATSSources {
		s, err := parse(entry.Value, settings.Dir)
		if err == nil && slices.ContainsFunc(sources, func(other *Source) bool { return other.name == s.name }) {
			err = fmt.Errorf("another source is called %q", s.name)
		}
		if err != nil {
			faults = append(faults, entry.Faultf("nats_sources: %w", err))
			continue
		}
		sources = append(sources, s)
	}
	return sources, errors.Join(faults...)
}

func parse(v value.Value, dir string) (*Source, error) {
	s := &Source{}
	err := coerce.Keys{
		"name": &s.name, "url": &s.url, "subject": &s.subjects, "stream": &s.stream, "start": &s.start,
		"user": &s.user, "password": &s.password, "token": &s.token,
		"creds_file": &s.creds, "nkey_file": &s.nkey, "ca_file": &s.ca, "cert_file": &s.cert, "key_file": &s.key,
	}.Read(v)
	for _, path := range []*string{&s.creds, &s.nkey, &s.ca, &s.cert, &s.key} {
		if *path != "" && !filepath.IsAbs(*path) {
			*path = filepath.Join(dir, *path)
		}
	}
	switch {
	case err != nil:
	case !plainName().MatchString(s.name):
		err = errors.New("it needs a name of letters, digits, _ and -")
	case s.url == "":
		err = errors.New("it needs a url, such as nats://nats.example.com:4222")
	case s.stream == "" && len(s.subjects) == 0:
		err = errors.New("it needs a subject, a stream or both")
	case s.start != "" && (s.stream == "" || s.start != "new" && s.start != "all"):
		err = errors.New("start is for a stream, and is new or all")
	case slices.ContainsFunc(s.subjects, func(subject string) bool { return subject == "" || strings.ContainsAny(subject, " \t\r\n") }):
		err = errors.New("a subject cannot be empty or hold spaces; give several as a list")
	default:
		_, err = s.options()
	}
	return s, err
}

// Stored reports whether the source is a stream, whose messages wait for a master.
func (s *Source) Stored() bool { return s.stream != "" }

// options returns how to log in, and fails if a file for that cannot be read.
func (s *Source) options() ([]nats.Option, error) {
	options := []nats.Option{nats.Name("natron " + s.name), nats.UserInfo(s.user, s.password), nats.Token(s.token)}
	if s.creds != "" {
		options = append(options, nats.UserCredentials(s.creds))
	}
	if s.ca != "" {
		options = append(options, nats.RootCAs(s.ca))
	}
	if s.cert+s.key != "" {
		options = append(options, nats.ClientCert(s.cert, s.key))
	}
	if s.nkey != "" {
		option, err := nats.NkeyOptionFromSeed(s.nkey)
		if err != nil {
			return nil, fmt.Errorf("nkey_file: %w", err)
		}
		options = append(options, option)
	}
	var tried nats.Options
	for _, option := range options {
		if err := option(&tried); err != nil {
			return nil, err
		}
	}
	return options, nil
}
