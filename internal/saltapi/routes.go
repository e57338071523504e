package saltapi

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func (x *exchange) welcome() error {
	return x.reply(value.Str("Welcome"), value.F("clients", value.Strings(clientNames()...)))
}

func (x *exchange) execute() error {
	items, err := x.lowstate(value.Map{})
	if err != nil {
		return err
	}
	return x.reply(value.NewList(items...))
}

func (x *exchange) startJobs() error {
	jobs, err := x.lowstate(value.NewMap(value.F("client", value.Str("local_async"))))
	if err != nil {
		return err
	}
	var links []value.Value
	for _, job := range jobs {
		if jid := textOf(job.(value.Map), "jid"); jid != "" {
			links = append(links, value.NewMap(value.F("href", value.Str("/jobs/"+jid))))
		}
	}
	x.write(http.StatusAccepted, value.NewMap(
		value.F("return", value.NewList(jobs...)), value.F("_links", value.NewMap(value.F("jobs", value.NewList(links...)))),
	))
	return nil
}

// lowstate performs the body's chunks in turn, each with the fixed keys. It starts
// none until all have been read, and their credentials checked.
func (x *exchange) lowstate(fixed value.Map) (items []value.Value, err error) {
	chunks, err := x.chunks(maxBody)
	if err != nil {
		return nil, err
	}
	if len(chunks) > maxChunks {
		return nil, invalidf("the body has %d chunks, and the limit is %d", len(chunks), maxChunks)
	}
	open, calls := logins{}, make([]call, len(chunks))
	defer x.closeLogins(open)
	for i, chunk := range chunks {
		caller, err := x.callerOf(chunk, open)
		if err != nil {
			return nil, fmt.Errorf("chunk %d: %w", i+1, err)
		}
		if calls[i], err = parseCall(chunk.Merge(fixed)); err != nil {
			return nil, invalidf("chunk %d: %w", i+1, err)
		}
		calls[i].caller, calls[i].master = caller, x.Master
	}
	for i, c := range calls {
		more, err := c.perform(c, x.r.Context())
		switch {
		case err != nil && i > 0:
			return nil, fmt.Errorf("chunk %d, after those before it were carried out: %w", i+1, err)
		case err != nil:
			return nil, fmt.Errorf("chunk 1: %w", err)
		}
		items = append(items, more...)
	}
	return items, nil
}

// call returns a call that the route itself makes for its caller.
func (x *exchange) call(request api.Request) call {
	return call{request: request, caller: x.caller, master: x.Master}
}

// ask returns what a function on the master returns, which must succeed.
func (x *exchange) ask(kind orchestrate.Kind, fun string, kwargs ...value.Field) (value.Value, error) {
	run, err := x.call(api.Request{Kind: kind, Fun: fun, Kwargs: value.NewMap(kwargs...)}).finish(x.r.Context(), client.Watcher{})
	if err == nil && run.Status != orchestrate.StatusSucceeded {
		err = fmt.Errorf("%s: %v", fun, run.Return.Value)
	}
	return run.Return.Value, err
}

func (x *exchange) grains() error {
	job := value.NewMap(value.F("tgt", value.Str(cmp.Or(x.r.PathValue("id"), "*"))))
	items, err := x.call(api.Request{Fun: "grains.items", Job: job}).local(x.r.Context())
	if err != nil {
		return err
	}
	return x.reply(value.NewList(items...))
}

func (x *exchange) keys() error {
	fun, kwargs := "key.list_all", []value.Field(nil)
	if id := x.r.PathValue("id"); id != "" {
		fun, kwargs = "key.finger", []value.Field{value.F("match", value.Str(id))}
	}
	keys, err := x.ask(orchestrate.Wheel, fun, kwargs...)
	if err != nil {
		return err
	}
	return x.reply(keys)
}
