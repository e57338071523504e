// Package hooks reads the webhooks setting, and checks that a request comes from
// the sender that it claims.
package hooks

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/expression"
	"github.com/natron/natron/value"
)

// ErrUnset is for a secret that the environment lacks.
var ErrUnset = errors.New("is empty, or not in the environment")

// Hook is one entry of the setting. It covers its path and all below it.
type Hook struct {
	Path string
	// Sender is the value of verify. Without one, the hook needs what any other does.
	Sender string
	// Delivery, if set, gives an event's delivery id in place of the sender's own.
	Delivery *expression.Expr

	scheme scheme
	keys   [][]byte
}

// Set is the hooks of a master. It does not change.
type Set struct {
	byPath map[string]*Hook
	// Files are those that the secrets were read from.
	Files []string
}

// Find returns the hook that covers a path, or nil.
func (s *Set) Find(path string) *Hook {
	for path = strings.Trim(path, "/"); s != nil; {
		if hook := s.byPath[path]; hook != nil {
			return hook
		}
		i := strings.LastIndexByte(path, '/')
		if i < 0 {
			break
		}
		path = path[:i]
	}
	return nil
}

// entry is a hook's settings as they are written.
type entry struct {
	verify, delivery                  string
	secrets, files, variables         []string
	header, algorithm, encoding       string
	prefix, timestampHeader, username string
}

// Load reads the hooks and their secrets. Its error joins a [*config.Fault] for each one at fault.
func Load(settings *config.Master) (*Set, error) {
	set := &Set{byPath: map[string]*Hook{}}
	var faults []error
	for _, place := range settings.WebhookPlaces {
		entries, _ := place.Value.(value.Map)
		for name, v := range entries.All() {
			hook := &Hook{Path: strings.Trim(fmt.Sprint(name), "/")}
			if err := set.read(hook, v, settings.Dir); err != nil {
				faults = append(faults, &config.Fault{File: place.File, Line: place.Line(name), Err: fmt.Errorf("webhook %s: %w", name, err)})
			}
			set.byPath[hook.Path] = hook
		}
	}
	return set, errors.Join(faults...)
}

func (s *Set) read(hook *Hook, v value.Value, dir string) error {
	if hook.Path == "" || strings.ContainsAny(hook.Path, "*?[") || strings.HasPrefix(hook.Path, "hook/") {
		return errors.New("name a hook by its path after /hook/, without wildcards; it covers all below that")
	}
	e, err := parse(v)
	if err != nil {
		return err
	}
	if e.delivery != "" {
		if hook.Delivery, err = expression.Compile(e.delivery, "tag", "data"); err != nil {
			return fmt.Errorf("delivery_id: %w", err)
		}
	}
	if hook.Sender = e.verify; e.verify == "" && len(e.secrets)+len(e.files)+len(e.variables) == 0 && hook.Delivery != nil {
		return nil
	}
	if hook.scheme, err = e.scheme(); err != nil {
		return err
	}
	secrets, err := s.secrets(e, dir) // last, as a check on another machine gets no further
	if err != nil {
		return err
	}
	if len(secrets) == 0 {
		return errors.New("it needs secret, secret_file or secret_env")
	}
	for _, secret := range secrets {
		key, err := hook.scheme.key(secret)
		if err != nil {
			return err
		}
		hook.keys = append(hook.keys, key)
	}
	return nil
}

func parse(v value.Value) (e entry, err error) {
	// YAML would have changed a secret such as 0123, and the error must not show one.
	if given, _ := v.(value.Map); !allText(given.Get("secret")) {
		return e, errors.New("secret: put it in quotes, as a string or a list of strings")
	}
	err = coerce.Keys{
		"verify": &e.verify, "delivery_id": &e.delivery, "secret": &e.secrets, "secret_file": &e.files, "secret_env": &e.variables,
		"header": &e.header, "algorithm": &e.algorithm, "encoding": &e.encoding, "prefix": &e.prefix,
		"timestamp_header": &e.timestampHeader, "username": &e.username,
	}.Read(v)
	return e, err
}

func allText(v value.Value) bool {
	return !slices.ContainsFunc(callargs.List(v).Items(), func(item value.Value) bool {
		_, isText := item.(value.String)
		return !isText
	})
}

// secrets gathers a hook's secrets. A file has one on each line.
func (s *Set) secrets(e entry, dir string) ([]string, error) {
	secrets := slices.Clone(e.secrets)
	for _, name := range e.variables {
		if secrets = append(secrets, os.Getenv(name)); os.Getenv(name) == "" {
			return nil, fmt.Errorf("secret_env: %s %w", name, ErrUnset)
		}
	}
	for _, path := range e.files {
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		s.Files = append(s.Files, path)
		text, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("secret_file: %w", err)
		}
		if !utf8.Valid(text) { // no sender would sign with those bytes
			return nil, fmt.Errorf("secret_file: %s is not valid UTF-8; save it as UTF-8", path)
		}
		before := len(secrets)
		for line := range strings.Lines(strings.NewReplacer("\ufeff", "", "\r", "\n").Replace(string(text))) {
			if line = strings.TrimSpace(line); line != "" {
				secrets = append(secrets, line)
			}
		}
		if len(secrets) == before {
			return nil, fmt.Errorf("secret_file: %s is empty", path)
		}
	}
	if slices.ContainsFunc(secrets, func(secret string) bool { return strings.TrimSpace(secret) == "" }) {
		return nil, errors.New("a secret is empty, and anyone could sign with it")
	}
	return secrets, nil
}
