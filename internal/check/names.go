package check

import (
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/jinja"
)

// stepName is how a requisite names steps. The family may be "id" for any, or "sls".
type stepName struct{ family, name string }

// stepNames is the steps that files declare, in any of their drafts.
type stepNames struct {
	exact map[stepName]bool
	// partly has those whose names hold a stand-in, with a glob for a name.
	partly map[stepName]glob.Pattern
}

func (s *stepNames) prepare() {
	if s.exact == nil {
		s.exact, s.partly = map[stepName]bool{}, map[stepName]glob.Pattern{}
	}
}

func (s *stepNames) add(n stepName) {
	s.prepare()
	for _, family := range []string{n.family, "id"} {
		if jinja.Vague(n.name) {
			pattern := jinja.ReplaceStandIns(glob.Escape(n.name), "*")
			s.partly[stepName{family, pattern}] = glob.Compile(pattern)
		} else {
			s.exact[stepName{family, n.name}] = true
		}
		if family == "sls" {
			return
		}
	}
}

// merge adds another file's steps, except for those that could have any id at all.
func (s *stepNames) merge(other stepNames) {
	s.prepare()
	for n := range other.exact {
		s.exact[n] = true
	}
	for n, pattern := range other.partly {
		if n.family != "id" || strings.Trim(n.name, "*") != "" {
			s.partly[n] = pattern
		}
	}
}

// has reports whether a step may answer to the name, which may be a glob.
func (s *stepNames) has(want stepName) bool {
	if s.exact[want] {
		return true
	}
	isGlob := glob.HasMeta(want.name)
	for n, pattern := range s.partly {
		if n.family == want.family && (isGlob || pattern.Match(want.name)) {
			return true
		}
	}
	if !isGlob {
		return false
	}
	pattern := glob.Compile(want.name)
	for n := range s.exact {
		if n.family == want.family && pattern.Match(n.name) {
			return true
		}
	}
	return false
}
