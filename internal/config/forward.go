package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Forwarding holds the settings for sending events and returns elsewhere.
type Forwarding struct {
	Returners      value.Map `setting:"returners" help:"Named places to forward to: each has a file, a url, or nats and a subject."`
	RawfileJSON    string    `setting:"rawfile_json.filename,path" help:"The file of the returner rawfile_json. If only event_return names that, var/log/natron/events under root_dir."`
	EventReturn    []string  `setting:"event_return" help:"The returners that get every event."`
	EventWhitelist []string  `setting:"event_return_whitelist" help:"Globs: forward only the events whose tags match one."`
	EventBlacklist []string  `setting:"event_return_blacklist" help:"Globs: do not forward the events whose tags match one."`

	// Destinations are the returners by name, rawfile_json among them if it is in use.
	Destinations map[string]Destination
}

// Destination is one of the returners. It has just one of File, URL and NATS.
type Destination struct {
	File        string        `setting:"file,path"`
	URL         string        `setting:"url"`
	Headers     value.Map     `setting:"header_dict"`
	NATS        string        `setting:"nats"`
	Subject     string        `setting:"subject"`
	JetStream   bool          `setting:"jetstream"`
	Token       string        `setting:"token"`
	Credentials string        `setting:"credentials,path"`
	CABundle    string        `setting:"ca_bundle,path"`
	Timeout     time.Duration `setting:"timeout,positive"`
}

const (
	rawfileJSON        = "rawfile_json"
	destinationTimeout = 30 * time.Second
)

var (
	returnerName = lazy.Regexp(`^\w[\w-]*$`)
	plainSubject = lazy.Regexp(`^[^\s.*>]+(\.[^\s.*>]+)*$`)
)

// CheckReturner reports a name that is none of the returners.
func (f *Forwarding) CheckReturner(name string) error {
	if _, ok := f.Destinations[name]; ok {
		return nil
	}
	names := slices.Sorted(maps.Keys(f.Destinations))
	err := fmt.Errorf("unknown returner %q; this master has %s, and the setting returners adds more", name, cmp.Or(strings.Join(names, ", "), "none"))
	return &Lack{Group: "Returners", Name: name, Closest: suggest.Nearest(name, names), Err: err}
}

func (l *loader) checkForwarding(f *Forwarding) {
	f.Destinations = map[string]Destination{}
	if f.RawfileJSON != "" || slices.Contains(f.EventReturn, rawfileJSON) {
		f.Destinations[rawfileJSON] = Destination{File: cmp.Or(f.RawfileJSON, filepath.Join(l.common.RootDir, "var/log/natron/events"))}
	}
	for key, spec := range f.Returners.All() {
		name := fmt.Sprint(key)
		d, err := parseDestination(spec, l.dir)
		if !returnerName().MatchString(name) {
			err = errors.New("a name has only letters, digits, _ and -")
		}
		f.Destinations[name] = d
		l.faultIn("returners", key, err)
	}
	for _, name := range f.EventReturn {
		if name != "" { // Salt's default
			l.faultAt("event_return", f.CheckReturner(name))
		}
	}
}

func parseDestination(spec value.Value, dir string) (Destination, error) {
	d := Destination{Timeout: destinationTimeout}
	rest, _ := spec.(value.Map)
	for _, s := range settingsOf(reflect.TypeFor[Destination]()) {
		if name, v := s.given(rest); v != nil {
			if err := s.decode(reflect.ValueOf(&d).Elem().FieldByIndex(s.field.Index), v, dir); err != nil {
				return d, fmt.Errorf("%s: %w", name, err)
			}
		}
		rest = rest.Without(s.names...)
	}
	for key := range rest.All() {
		return d, fmt.Errorf("unknown key %q", key)
	}
	return d, d.check()
}

// check does not quote an address, which may hold a password.
func (d Destination) check() error {
	switch {
	case len(slices.DeleteFunc([]string{d.File, d.URL, d.NATS}, func(s string) bool { return s == "" })) != 1:
		return errors.New("give just one of file, url and nats")
	case d.URL != "" && !isAddress(d.URL, "http", "https"):
		return errors.New("url must start with http:// or https:// and a host")
	case d.NATS != "" && !isAddress(d.NATS, "nats", "tls"):
		return errors.New("nats must start with nats:// or tls:// and a host")
	case d.NATS != "" && !plainSubject().MatchString(d.Subject):
		return errors.New("nats needs a subject, without wildcards or spaces")
	}
	return nil
}

func isAddress(address string, schemes ...string) bool {
	u, err := url.Parse(address)
	return err == nil && u.Host != "" && slices.Contains(schemes, u.Scheme)
}
