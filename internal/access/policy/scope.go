// Package policy reads what people may do: natron's scopes, Salt's permission lists,
// and the external_auth setting with its passwords. What it cannot read is an error,
// and never a permission.
package policy

import (
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// Verb is a kind of thing to do.
type Verb string

// The verbs. Admin and Read stand alone; the others apply to a tag, a rule or a function.
const (
	Admin   Verb = "admin"
	Read    Verb = "read"
	Emit    Verb = "emit"
	Trigger Verb = "trigger"
	Approve Verb = "approve"
	Cancel  Verb = "cancel"
	Retry   Verb = "retry"
	Pause   Verb = "pause"
	Runner  Verb = "runner"
	Wheel   Verb = "wheel"
	Exec    Verb = "exec"
)

// Verbs lists every verb.
func Verbs() []string {
	return []string{"admin", "read", "emit", "trigger", "approve", "cancel", "retry", "pause", "runner", "wheel", "exec"}
}

// Everywhere is the target of a permit that holds for all minions.
const Everywhere = "*"

// Permit allows one verb on some tags, rules or functions.
type Permit struct {
	Verb Verb
	// Target is a compound target, for Exec.
	Target string
	covers func(name string) bool
	limits []limit // if there are any, the arguments must fit one
}

// Covers reports whether the permit is for this tag, rule or function.
func (p Permit) Covers(name string) bool { return p.covers(name) }

// Allows reports whether the permit is for a function with these arguments.
func (p Permit) Allows(fun string, args value.List, kwargs value.Map) bool {
	return p.covers(fun) && (len(p.limits) == 0 || slices.ContainsFunc(p.limits, func(l limit) bool { return l.fits(args, kwargs) }))
}

// ParseScopes reads scopes such as read, trigger:deploy and exec:web*:service.*.
func ParseScopes(scopes ...string) ([]Permit, error) {
	permits := make([]Permit, len(scopes))
	for i, scope := range scopes {
		var err error
		if permits[i], err = parseScope(scope); err != nil {
			return nil, err
		}
	}
	return permits, nil
}

func parseScope(scope string) (Permit, error) {
	verb, pattern, narrowed := strings.Cut(scope, ":")
	p := Permit{Verb: Verb(verb), Target: Everywhere}
	switch last := strings.LastIndexByte(pattern, ':'); {
	case !slices.Contains(Verbs(), verb):
		return p, fmt.Errorf("unknown scope %q%s; there are %s", verb, suggest.Hint(verb, Verbs()), strings.Join(Verbs(), ", "))
	case !narrowed:
		pattern = "*"
	case p.Verb == Admin || p.Verb == Read:
		return p, fmt.Errorf("scope %q: %s cannot be narrowed", scope, verb)
	case p.Verb == Exec && last < 1:
		return p, fmt.Errorf("scope %q: want exec:TARGET:FUNCTION, such as exec:web*:test.ping", scope)
	case p.Verb == Exec:
		p.Target, pattern = pattern[:last], pattern[last+1:]
	}
	if pattern == "" {
		return p, fmt.Errorf("scope %q has no glob after its colon", scope)
	}
	p.covers = glob.Compile(pattern).Match
	return p, nil
}
