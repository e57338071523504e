package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// Pillar holds the settings for compiling pillar.
type Pillar struct {
	PillarRoots      Roots         `setting:"pillar_roots" default:"{base: [/srv/pillar]}" help:"The directories of pillar files, by environment."`
	Pillarenv        string        `setting:"pillarenv" help:"The only pillar environment to use. By default all are merged."`
	MergeStrategy    string        `setting:"pillar_source_merging_strategy" default:"smart" choices:"smart recurse overwrite aggregate none" help:"How pillar files and sources combine."`
	MergeLists       bool          `setting:"pillar_merge_lists" help:"Join lists when merging, rather than replace them."`
	IncludesOverride bool          `setting:"pillar_includes_override_sls" help:"Let an included pillar file win over the file that includes it."`
	RaiseOnMissing   bool          `setting:"pillar_raise_on_missing" help:"Make pillar.get fail for a missing key without a default."`
	SafeErrors       bool          `setting:"pillar_safe_render_error" default:"True" help:"Tell a minion only where its pillar failed. The cause, which may quote secrets, stays in the master's log."`
	EnvFromSaltenv   bool          `setting:"pillarenv_from_saltenv" help:"Use a call's saltenv as its pillarenv, unless it names one."`
	GPGKeyDir        string        `setting:"gpg_keydir,path" default:"gpgkeys" help:"The GnuPG home whose keys decrypt pillar files that end their pipeline in gpg."`
	ExtPillar        []Located     `setting:"ext_pillar" help:"External sources of pillar, in order."`
	ExtPillarFirst   bool          `setting:"ext_pillar_first" help:"Ask the external sources first, so that pillar files see their data and win over it."`
	ExtPillarTimeout time.Duration `setting:"ext_pillar_timeout,positive" default:"120" help:"How long one external source, or one pillar file, may take."`
	ExtPillarTTL     time.Duration `setting:"ext_pillar_ttl" default:"300" help:"How long a slow source's answer serves before it is asked again. 0 turns the cache off."`
}

// Source is one entry of ext_pillar, which [ParseSource] has checked.
type Source struct {
	Located
	Kind string // "cmd_json", "cmd_yaml", "http_json" or "stack"

	// In Command and in HTTP's URL, %s stands for the minion's id.
	Command value.String
	HTTP    HTTPSource
	Stacks  []Stack
}

// HTTPSource holds the arguments of http_json, in Salt's order.
type HTTPSource struct {
	URL        value.String `setting:"url"`
	WithGrains bool         `setting:"with_grains"`
	Headers    value.Map    `setting:"header_dict"`
	Auth       []string     `setting:"auth"`
	Username   string       `setting:"username"`
	Password   string       `setting:"password"`
	Namespace  string       `setting:"namespace"`
}

// Stack lists PillarStack config files. With a Selector such as "grains:role",
// they apply only where that has the value When.
type Stack struct {
	Selector string
	When     value.Value
	Files    []string
}

// ParseSource reads an entry of ext_pillar. Relative paths start from dir.
func ParseSource(entry Located, dir string) (Source, error) {
	s := Source{Located: entry}
	spec, ok := markSecrets(entry.Value, false).(value.Map)
	if !ok || spec.Len() != 1 {
		return s, entry.Faultf("ext_pillar: want one source in each entry, such as cmd_json: COMMAND")
	}
	var err error
	for kind, args := range spec.All() {
		switch s.Kind = fmt.Sprint(kind); s.Kind {
		case "cmd_json", "cmd_yaml":
			err = s.parseCommand(args)
		case "http_json":
			err = s.parseHTTP(args)
		case "stack":
			err = s.parseStack(args, dir)
		default:
			err = &Lack{Group: "External pillar", Name: s.Kind, Err: errors.New("natron has only the sources cmd_json, cmd_yaml, http_json and stack")}
		}
	}
	if err != nil {
		return s, entry.Faultf("ext_pillar %s: %w", s.Kind, err)
	}
	return s, nil
}

// bind fills the struct that target points to from the arguments of a source,
// which Salt takes as a map, a list or a single value.
func bind(target any, args value.Value) error {
	fields := reflect.ValueOf(target).Elem()
	params := settingsOf(fields.Type())
	named, ok := args.(value.Map)
	if !ok {
		list, ok := args.(value.List)
		if !ok {
			list = value.NewList(args)
		}
		if list.Len() > len(params) {
			return fmt.Errorf("got %d arguments, want at most %d", list.Len(), len(params))
		}
		for i, v := range list.All() {
			named = named.With(params[i].names[0], v)
		}
	}
	for key, v := range named.All() {
		i := slices.IndexFunc(params, func(s setting) bool { return s.names[0] == fmt.Sprint(key) })
		if i < 0 {
			return fmt.Errorf("unknown argument %s", value.JSON(key))
		}
		if err := coerce.Into(fields.FieldByIndex(params[i].field.Index), v); err != nil && v != nil {
			return fmt.Errorf("%v: %w", key, err)
		}
	}
	return nil
}

func (s *Source) parseCommand(args value.Value) error {
	var params struct {
		Command value.String `setting:"command"`
	}
	if err := bind(&params, args); err != nil {
		return err
	}
	if s.Command = params.Command; s.Command.Len() == 0 {
		return errors.New("the command is missing")
	}
	return nil
}

func (s *Source) parseHTTP(args value.Value) error {
	h := &s.HTTP
	switch err := bind(h, args); {
	case err != nil:
		return err
	case !strings.HasPrefix(h.URL.Text(), "http://") && !strings.HasPrefix(h.URL.Text(), "https://"):
		return fmt.Errorf("url: got %q, want an http:// or https:// URL", h.URL)
	case len(h.Auth) == 2:
		h.Username, h.Password = h.Auth[0], h.Auth[1]
	case len(h.Auth) != 0:
		return errors.New("auth: want a user name and a password")
	}
	return nil
}

func (s *Source) parseStack(args value.Value, dir string) error {
	selectors, ok := args.(value.Map)
	if !ok {
		return s.addStack(Stack{}, args, dir)
	}
	for key, v := range selectors.All() {
		selector := fmt.Sprint(key)
		from, _, _ := strings.Cut(selector, ":")
		choices, ok := v.(value.Map)
		if !ok || from == selector || from != "pillar" && from != "grains" && from != "opts" {
			return fmt.Errorf("got %q, want pillar:KEY, grains:KEY or opts:KEY, holding files by value", selector)
		}
		for when, files := range choices.All() {
			if err := s.addStack(Stack{Selector: selector, When: when}, files, dir); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Source) addStack(stack Stack, files value.Value, dir string) error {
	paths, err := coerce.Strings(files)
	for _, path := range paths {
		stack.Files = append(stack.Files, absolute(dir, path))
	}
	s.Stacks = append(s.Stacks, stack)
	return err
}
