package saltapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// saltClient is what Salt calls a client: a kind of function, and a way to call it.
type saltClient struct {
	kind orchestrate.Kind
	// defaults are for the job.
	defaults value.Map
	// perform returns the call's items in the answer's list.
	perform func(call, context.Context) ([]value.Value, error)
}

func saltClients() map[string]saltClient {
	return map[string]saltClient{
		"local":        {kind: orchestrate.Module, perform: call.local},
		"local_async":  {kind: orchestrate.Module, perform: call.localAsync},
		"local_batch":  {orchestrate.Module, value.NewMap(value.F("batch", value.Str("10%"))), call.localBatch},
		"local_subset": {orchestrate.Module, value.NewMap(value.F("subset", value.Int(3))), call.local},
		"runner":       {kind: orchestrate.Runner, perform: call.runner},
		"runner_async": {kind: orchestrate.Runner, perform: call.async},
		"wheel":        {kind: orchestrate.Wheel, perform: call.wheel},
		"wheel_async":  {kind: orchestrate.Wheel, perform: call.async},
	}
}

func clientNames() []string { return slices.Sorted(maps.Keys(saltClients())) }

// parseCall reads a chunk of lowstate. The result still needs its caller.
func parseCall(chunk value.Map) (c call, err error) {
	name := textOf(chunk, "client")
	way, known := saltClients()[name]
	if !known {
		return c, fmt.Errorf("client is %q, and must be one of %s", name, strings.Join(clientNames(), ", "))
	}
	c.perform, c.request = way.perform, api.Request{Kind: way.kind, Fun: textOf(chunk, "fun")}
	if c.request.Fun == "" {
		return c, errors.New("fun must name one function, such as test.ping")
	}
	if given := chunk.Get("full_return"); given != nil {
		if c.fullReturn, err = coerce.Bool(given); err != nil {
			return c, fmt.Errorf("full_return: %w", err)
		}
	}
	// Credentials must never become arguments, which are recorded.
	rest := chunk.Without("client", "fun", "full_return", "token", "eauth", "username", "password")
	if c.request.Args, c.request.Kwargs, rest, err = arguments(rest); err != nil {
		return c, err
	}
	if way.kind == orchestrate.Module {
		c.request.Job, err = parseJob(way.defaults, rest)
		return c, err
	}
	if way.kind == orchestrate.Runner {
		words := c.request.Args.Items()
		for i, word := range words {
			words[i] = parseWord(word)
		}
		c.request.Args = value.NewList(words...)
	}
	if name == "runner" && rest.Has("timeout") {
		c.timeout, err = parseTimeout(rest.Get("timeout"))
		rest = rest.Without("timeout")
	}
	c.request.Kwargs = c.request.Kwargs.Merge(rest)
	return c, err
}

func parseTimeout(given value.Value) (time.Duration, error) {
	if given == nil {
		return 0, nil
	}
	timeout, err := coerce.Duration(given)
	if err != nil {
		return 0, fmt.Errorf("timeout: %w", err)
	}
	return timeout, nil
}

// arguments takes a call's arguments out of a chunk, with the named ones that Salt packs among the others.
func arguments(chunk value.Map) (args value.List, kwargs, rest value.Map, err error) {
	// salt-pepper puts a runner's words under args.
	words := callargs.List(chunk.Get("arg")).Append(callargs.List(chunk.Get("args")).Items()...)
	if args, kwargs, rest, err = callargs.Take(chunk.Without("args").With("arg", words)); err != nil {
		return args, kwargs, rest, err
	}
	var bare []value.Value
	for _, arg := range args.All() {
		if packed, _ := arg.(value.Map); value.Truth(packed.Get("__kwarg__")) {
			kwargs = packed.Merge(kwargs)
		} else {
			bare = append(bare, arg)
		}
	}
	return value.NewList(bare...), kwargs.Without("__kwarg__"), rest, nil
}

// parseJob refuses a key that it does not know: one such as test, if passed over, would do harm.
func parseJob(job, keys value.Map) (value.Map, error) {
	known := access.JobKeys()
	for key, given := range keys.All() {
		switch name := fmt.Sprint(key); {
		case given == nil, value.Equal(given, value.Str("")): // clients send what is not set as well
		case name == "gather_job_timeout": // a minion at work is awaited without being asked
		case name == "expr_form":
			job = job.With("tgt_type", value.Str(cmp.Or(textOf(keys, "tgt_type"), textOf(keys, name))))
		case slices.Contains(known, name):
			job = job.With(name, given)
		default:
			return job, fmt.Errorf("a job has no %q%s; the function's own arguments go in arg and kwarg", name, suggest.Hint(name, append(known, "arg", "kwarg")))
		}
	}
	if !job.Has("tgt") {
		return job, errors.New("tgt must name the minions, as '*' does")
	}
	return job, nil
}
