package jobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/saltbridge/defuse"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/value"
)

// echoTime is how long the stream may be silent after Salt has taken a job.
const echoTime = 2 * time.Second

var errNotListening = errors.New("Salt's events are not arriving") //nolint:staticcheck // a name

// rollCall is a question to minions: are you at work on this job? It is guarded by mu.
type rollCall struct {
	awaited          map[string]bool
	working          map[string]bool // has each minion that has answered
	keyless          []string        // those that Salt has no key for
	listened         time.Duration   // for the answers
	echoed, complete chan struct{}
}

func (c *rollCall) note(id string, working bool) {
	if c.awaited[id] {
		c.working[id] = working
		c.strike(id)
	}
}

func (c *rollCall) strike(id string) {
	if delete(c.awaited, id); len(c.awaited) == 0 {
		close(c.complete)
	}
}

// ask makes a roll call, which ends when all have answered, the time is up or enough is closed.
// With an error, silence means nothing.
func (j *Jobs) ask(ctx context.Context, jid string, ids []string, within time.Duration, enough <-chan struct{}) (*rollCall, error) {
	// The form of Salt's unique_jid, which no job of natron's or Salt's can have as well.
	label := fmt.Sprintf("%s_%d", strings.Replace(time.Now().UTC().Format("20060102150405.000000"), ".", "", 1), rand.Uint32())
	call := &rollCall{awaited: map[string]bool{}, working: map[string]bool{}, echoed: make(chan struct{}, 1), complete: make(chan struct{})}
	if _, err := j.Stream.Unbroken(); err != nil {
		return call, err
	}
	for _, id := range ids {
		call.awaited[id] = true
	}
	j.mu.Lock()
	j.calls[label] = call
	j.mu.Unlock()
	defer func() {
		j.mu.Lock()
		defer j.mu.Unlock()
		delete(j.calls, label)
	}()

	began := time.Now()
	// Salt lets every account call this function.
	keyless, err := j.publish(ctx, label, ids, defuse.Call{Fun: "saltutil.find_job", Args: value.Strings(jid)})
	if err != nil {
		return call, err
	}
	j.mu.Lock()
	for _, id := range keyless {
		if call.awaited[id] {
			call.keyless = append(call.keyless, id)
			call.strike(id)
		}
	}
	j.mu.Unlock()
	if err := j.awaitEcho(ctx, call, began); err != nil {
		return call, err
	}
	echoed := time.Now()
	select {
	case <-call.complete:
	case <-enough:
	case <-ctx.Done():
	case <-time.After(max(within, echoTime)):
	}
	call.listened = time.Since(echoed)
	if since, err := j.Stream.Unbroken(); err != nil || since.After(began) {
		return call, cmp.Or(err, errNotListening)
	}
	return call, ctx.Err()
}

// awaitEcho waits for Salt to announce a roll call. However far the stream lags, the answers are only behind that.
func (j *Jobs) awaitEcho(ctx context.Context, call *rollCall, began time.Time) error {
	for checked := began; time.Since(began) < j.Settings.OutageTimeout+echoTime; {
		waited := time.Now()
		select {
		case <-call.echoed:
			return nil
		case <-call.complete:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(echoTime):
		}
		if since, err := j.Stream.Unbroken(); err != nil || since.After(began) || !j.Stream.Confirm(checked) {
			return cmp.Or(err, errNotListening)
		}
		checked = waited
	}
	return errNotListening
}

// publish makes one try at a job, and returns the minions that Salt has left out. Without a jid, Salt picks one.
func (j *Jobs) publish(ctx context.Context, jid string, ids []string, c defuse.Call) (keyless []string, err error) {
	answer, err := j.Client.Call(ctx, netapi.Lowstate("local_async", c.Fun, c.Args, c.Kwargs).Merge(value.NewMap(
		value.F("tgt", value.Strings(ids...)), value.F("tgt_type", value.Str("list")), value.F("jid", value.Str(jid)),
		value.F("metadata", value.NewMap(value.F("natron", value.Str(j.Master)))),
	)))
	if err != nil {
		return nil, err
	}
	reached, _ := coerce.Strings(netapi.Within(answer).Get("minions"))
	slices.Sort(reached)
	return slices.DeleteFunc(slices.Clone(ids), func(id string) bool {
		_, found := slices.BinarySearch(reached, id)
		return found
	}), nil
}

// Ping returns those of the minions that answer within the time, in their order.
func (j *Jobs) Ping(ctx context.Context, ids []string, within time.Duration) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	var pause netapi.Backoff
	for began := time.Now(); ; {
		call, err := j.ask(ctx, "none", ids, within, nil)
		if err == nil {
			return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { _, up := call.working[id]; return !up }), nil
		}
		if netapi.FateOf(err) == netapi.Refused || time.Since(began) > j.Settings.OutageTimeout || !pause.Wait(ctx) {
			return nil, err
		}
	}
}
