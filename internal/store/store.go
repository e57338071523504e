// Package store is the way to JetStream, for a master that has it to itself and for one that shares it.
//
// A shared store is replicated, so it goes without a leader for seconds at a time, and a
// request to a leader that has died gets no answer. [Ask] outlasts both.
package store

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/sleep"
)

const (
	// Timeout bounds a request to a store that is not shared.
	Timeout = 10 * time.Second
	// Try is how long a shared store may take over a request before it is made again.
	Try = time.Second
	// Election is longer than NATS takes to replace a leader that has died.
	Election = 10 * time.Second
	// Denial is longer than a leader that has been replaced may go on answering. It looks
	// every ten seconds whether it has been without its quorum for ten.
	Denial = 25 * time.Second

	retryPause = 25 * time.Millisecond
)

// The client library has no names for these codes.
const (
	noPeers            jetstream.ErrorCode = 10005
	streamOffline      jetstream.ErrorCode = 10118
	duplicateInProcess jetstream.ErrorCode = 10158
)

// ErrNoQuorum is wrapped by the error for a shared store that does not answer.
var ErrNoQuorum = errors.New("the cluster has no quorum")

// Store says where a master's data is.
type Store struct {
	// Conn leads to a NATS server with JetStream.
	Conn *nats.Conn
	// Replicas is how many copies a shared store keeps, and 0 for one that is not shared.
	Replicas int
	// Peers is nil while no other master can be at work.
	Peers Peers
}

// Peers are the other masters, which keep parts of the store in memory.
type Peers interface {
	// Watch has catchUp called when another master has changed the topic, and now and then in case that news was lost.
	Watch(topic string, catchUp func(context.Context) error)
	// Changed returns once the other masters have caught up, or have had their time to.
	Changed(ctx context.Context, topic string)
}

// Shared reports whether other masters may write to the store.
func (s Store) Shared() bool { return s.Replicas > 0 }

// JetStream returns a client.
func (s Store) JetStream() (jetstream.JetStream, error) {
	return jetstream.New(s.Conn, jetstream.WithDefaultTimeout(Timeout), jetstream.WithPublishAsyncTimeout(Try))
}

// Changed is [Peers.Changed], if there are any.
func (s Store) Changed(ctx context.Context, topic string) {
	if s.Peers != nil {
		s.Peers.Changed(ctx, topic)
	}
}

// Ask makes a request that is safe to repeat. It asks a shared store again and again, until there is an answer or ctx ends.
func Ask[T any](ctx context.Context, s Store, request func(context.Context) (T, error)) (T, error) {
	if !s.Shared() {
		return request(ctx)
	}
	for began := time.Now(); ; {
		try, cancel := context.WithTimeout(ctx, Patience(time.Since(began)))
		answer, err := request(try)
		if cancel(); !Transient(err) && !unsettled(err) {
			return answer, err
		}
		if !sleep.For(ctx, max(retryPause, min(time.Since(began)/100, Try))) {
			if errors.Is(ctx.Err(), context.Canceled) {
				return answer, ctx.Err()
			}
			return answer, fmt.Errorf("%w: %w", ErrNoQuorum, err)
		}
	}
}

// Patience returns how long to wait for a shared store that has been failing for some time. A new
// leader does not answer what was sent before its election, so during one a request is soon made
// again. After that, the store is more likely to be slow than to be without a leader.
func Patience(failing time.Duration) time.Duration {
	switch {
	case failing < Try:
		return Try
	case failing < Election:
		return Try / 4
	}
	return min(Try+failing-Election, Timeout)
}

// Do is [Ask] for a request without an answer.
func Do(ctx context.Context, s Store, request func(context.Context) error) error {
	_, err := Ask(ctx, s, func(ctx context.Context) (struct{}, error) { return struct{}{}, request(ctx) })
	return err
}

// Transient reports whether an error is one that JetStream gives while it is away, or busy with the same.
func Transient(err error) bool {
	// Watchers and objects go through the client library's older interface.
	if refusal, ok := errors.AsType[*nats.APIError](err); ok {
		return refusal.Code == http.StatusServiceUnavailable
	}
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok {
		return refusal.Code == http.StatusServiceUnavailable || refusal.Code == http.StatusTooManyRequests ||
			refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequenceConstant || refusal.ErrorCode == duplicateInProcess ||
			refusal.ErrorCode == streamOffline
	}
	for _, away := range []error{
		context.DeadlineExceeded, nats.ErrTimeout, nats.ErrNoResponders, nats.ErrReconnectBufExceeded, nats.ErrDisconnected,
		nats.ErrConnectionReconnecting, jetstream.ErrNoStreamResponse,
	} {
		if errors.Is(err, away) {
			return true
		}
	}
	return false
}

// unsettled reports whether an error is one that servers give while some have heard of a new stream or server, and others not.
func unsettled(err error) bool {
	if refusal, ok := errors.AsType[*jetstream.APIError](err); ok && refusal.ErrorCode == noPeers {
		return strings.Contains(refusal.Description, "peer offline") // the other causes do not pass
	}
	return slices.ContainsFunc([]error{
		jetstream.ErrStreamNotFound, jetstream.ErrBucketNotFound, jetstream.ErrStreamNameAlreadyInUse, jetstream.ErrBucketExists,
		nats.ErrStreamNotFound, nats.ErrNoMatchingStream, // as the older interface has them
	}, func(news error) bool { return errors.Is(err, news) })
}

// Stale reports whether a write was refused because its subject has a later message than it expected.
func Stale(err error) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == jetstream.JSErrCodeStreamWrongLastSequence
}

// Stream opens a stream, and creates it if there is none.
func (s Store) Stream(ctx context.Context, js jetstream.JetStream, config jetstream.StreamConfig) (jetstream.Stream, error) {
	config.Storage, config.Replicas = jetstream.FileStorage, max(s.Replicas, 1)
	return Ask(ctx, s, func(ctx context.Context) (jetstream.Stream, error) {
		stream, err := js.Stream(ctx, config.Name)
		if errors.Is(err, jetstream.ErrStreamNotFound) {
			return js.CreateStream(ctx, config)
		}
		return stream, err
	})
}

// Bucket opens a key-value bucket, and creates it if there is none. A deleted key leaves a trace for
// markerLife. Unlike one that the client library makes, it is read only through its leader.
func (s Store) Bucket(ctx context.Context, js jetstream.JetStream, name string, markerLife time.Duration) (jetstream.KeyValue, jetstream.Stream, error) {
	stream, err := s.Stream(ctx, js, jetstream.StreamConfig{
		Name: "KV_" + name, Subjects: []string{"$KV." + name + ".>"}, MaxMsgsPerSubject: 1, Discard: jetstream.DiscardNew,
		AllowRollup: true, DenyDelete: true, AllowMsgTTL: markerLife > 0, SubjectDeleteMarkerTTL: markerLife,
	})
	var kv jetstream.KeyValue
	if err == nil {
		kv, err = Ask(ctx, s, func(ctx context.Context) (jetstream.KeyValue, error) { return js.KeyValue(ctx, name) })
	}
	if err != nil {
		return nil, nil, fmt.Errorf("open the JetStream bucket %s: %w", name, err)
	}
	return kv, stream, nil
}
