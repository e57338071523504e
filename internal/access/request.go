package access

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Roster says which minions a target means.
type Roster interface {
	Resolve(ctx context.Context, tgt value.Value, tgtType, delimiter string) (ids, missing []string, err error)
}

var functionName = lazy.Regexp(`^\w+\.\w+$`)

// Authorize checks a call of a runner or wheel function, or a job for minions. Submit
// the request that it returns: unless the caller is an admin, its arguments are
// outside text, and a job is pinned to the minions that were checked.
func (a *Authority) Authorize(ctx context.Context, id Identity, r orchestrate.Request) (orchestrate.Request, error) {
	switch {
	case id.Admin():
		return r, nil
	case !functionName().MatchString(r.Fun) || r.Retry != "":
		return r, fmt.Errorf("%w: %q is not the name of one function", ErrInvalid, r.Fun)
	case r.Job.Len() > 0:
		return a.authorizeJob(ctx, id, r)
	}
	return outside(r), id.mayCall(r)
}

// VerbOf returns the verb that a request needs.
func VerbOf(r orchestrate.Request) policy.Verb {
	switch {
	case r.Job.Len() > 0:
		return policy.Exec
	case r.Kind == orchestrate.Runner:
		return policy.Runner
	case r.Kind == orchestrate.Wheel:
		return policy.Wheel
	}
	return policy.Admin
}

func outside(r orchestrate.Request) orchestrate.Request {
	r.Args, r.Kwargs = value.Marked(r.Args, value.Outside).(value.List), value.Marked(r.Kwargs, value.Outside).(value.Map)
	return r
}

func (id Identity) allows(verb policy.Verb, fun string, args value.List, kwargs value.Map) bool {
	return slices.ContainsFunc(id.permits, func(p policy.Permit) bool { return p.Verb == verb && p.Allows(fun, args, kwargs) })
}

func (id Identity) mayCall(r orchestrate.Request) error {
	switch verb := VerbOf(r); {
	case !id.allows(verb, r.Fun, r.Args, r.Kwargs):
		return id.denied("may not call the %s function %s%s", r.Kind, r.Fun, id.limitHint(r))
	case strings.HasPrefix(r.Fun, "salt."):
		return id.denied("is no admin, and %s can run any function", r.Fun)
	case r.Fun != "event.send":
		return nil
	}
	_, named := callargs.Keywords(r.Args)
	for _, tag := range append(r.Args.Items(), named.Get("tag"), r.Kwargs.Get("tag")) {
		if text, ok := tag.(value.String); ok {
			if err := id.mayUseTag(text.Text()); err != nil {
				return err
			}
		}
	}
	return nil
}

func (id Identity) limitHint(r orchestrate.Request) string {
	if id.Can(VerbOf(r), r.Fun) {
		return " with these arguments"
	}
	return ""
}

// targets returns where the caller may make a call.
func (id Identity) targets(fun string, args value.List, kwargs value.Map) (targets []string) {
	for _, p := range id.permits {
		if p.Verb == policy.Exec && p.Allows(fun, args, kwargs) {
			targets = append(targets, p.Target)
		}
	}
	return targets
}

// JobKeys lists what a caller may say of a job, beside its function and arguments.
func JobKeys() []string {
	return []string{"tgt", "tgt_type", "delimiter", "batch", "batch_wait", "subset", "failhard", "timeout", "ret"}
}

func (a *Authority) authorizeJob(ctx context.Context, id Identity, r orchestrate.Request) (orchestrate.Request, error) {
	for name := range r.Job.Without(JobKeys()...).All() {
		return r, fmt.Errorf("%w: a job has no %v", ErrInvalid, name)
	}
	targets := id.targets(r.Fun, r.Args, r.Kwargs)
	if len(targets) == 0 {
		return r, id.denied("may not run %s%s", r.Fun, id.limitHint(r))
	}
	if !slices.Contains(targets, policy.Everywhere) {
		minions, err := a.confine(ctx, id, r, targets)
		if err != nil {
			return r, err
		}
		r.Job = r.Job.With("tgt", value.Strings(minions...)).With("tgt_type", value.Str("list"))
	}
	// Outside text cannot be a command, and to be allowed one of these is to be allowed to give one.
	if strings.HasPrefix(r.Fun, "cmd.") {
		return r, nil
	}
	return outside(r), nil
}

// confine returns the job's minions, if each is within one of the targets.
func (a *Authority) confine(ctx context.Context, id Identity, r orchestrate.Request, targets []string) ([]string, error) {
	kind, _ := r.Job.Get("tgt_type").(value.String)
	delimiter, _ := r.Job.Get("delimiter").(value.String)
	minions, missing, err := a.options.Roster.Resolve(ctx, r.Job.Get("tgt"), cmp.Or(kind.Text(), "glob"), cmp.Or(delimiter.Text(), ":"))
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	allowed := map[string]bool{}
	for _, target := range targets {
		ids, _, err := a.options.Roster.Resolve(ctx, value.Str(target), "compound", ":")
		if err != nil {
			return nil, fmt.Errorf("the target %q in the permissions of %s: %w", target, id.User, err)
		}
		for _, minion := range ids {
			allowed[minion] = true
		}
	}
	// One answer serves for none and for too many, so that it tells nothing about other minions.
	if len(minions) == 0 || len(missing) > 0 || slices.ContainsFunc(minions, func(minion string) bool { return !allowed[minion] }) {
		return nil, id.denied("may run %s only on accepted minions within %s, and this target means others or none", r.Fun, strings.Join(targets, ", "))
	}
	return minions, nil
}
