package config

import (
	"errors"
	"fmt"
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
	ExtPillar        []Located     `setting:"ext_pillar" help:"External sources of pillar, in order."`
	ExtPillarFirst   bool          `setting:"ext_pillar_first" help:"Ask the external sources first, so that pillar files see their data and win over it."`
	ExtPillarTimeout time.Duration `setting:"ext_pillar_timeout,positive" default:"120" help:"How long one external source may take."`
	ExtPillarTTL     time.Duration `setting:"ext_pillar_ttl" default:"300" help:"How long a slow source's answer serves before it is asked again. 0 turns the cache off."`
}

// Source is one entry of ext_pillar, which [ParseSource] has checked.
type Source struct {
	Located
	Kind string // "cmd_json", "cmd_yaml", "http_json" or "stack"

	// Command is for cmd_json and cmd_yaml, and the next three are for http_json.
	// In Command and URL, %s stands for the minion's id.
	Command            value.String
	URL                value.String
	Username, Password string

	Stacks []Stack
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
			err = errors.New("natron has only the sources cmd_json, cmd_yaml, http_json and stack")
		}
	}
	if err != nil {
		return s, entry.Faultf("ext_pillar %s: %w", s.Kind, err)
	}
	return s, nil
}

// arguments names the arguments of a source, which Salt takes as a map, a list
// or a single value. The first is required.
func arguments(args value.Value, names ...string) (map[string]value.String, error) {
	named, ok := args.(value.Map)
	if !ok {
		texts, err := coerce.Texts(args)
		if err != nil {
			return nil, err
		}
		if len(texts) > len(names) {
			return nil, fmt.Errorf("got %d arguments, want only %s", len(texts), strings.Join(names, ", "))
		}
		for i, text := range texts {
			named = named.With(names[i], text)
		}
	}
	texts := map[string]value.String{}
	for key, v := range named.All() {
		name := fmt.Sprint(key)
		if !slices.Contains(names, name) {
			return nil, fmt.Errorf("unknown argument %q; want %s", name, strings.Join(names, ", "))
		}
		var err error
		if texts[name], err = coerce.Text(v); err != nil && v != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if texts[names[0]].Len() == 0 {
		return nil, fmt.Errorf("the %s is missing", names[0])
	}
	return texts, nil
}

func (s *Source) parseCommand(args value.Value) error {
	named, err := arguments(args, "command")
	s.Command = named["command"]
	return err
}

func (s *Source) parseHTTP(args value.Value) error {
	named, err := arguments(args, "url", "username", "password")
	s.URL, s.Username, s.Password = named["url"], named["username"].Text(), named["password"].Text()
	if url := s.URL.Text(); err == nil && !strings.HasPrefix(url, "http://") && !strings.HasPrefix(url, "https://") {
		return fmt.Errorf("got %q, want an http:// or https:// URL", s.URL)
	}
	return err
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
