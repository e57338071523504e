package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/store"
)

const (
	subjectPrefix = "natron.masters."
	aliveSubject  = subjectPrefix + "alive"
	movedSubject  = subjectPrefix + "moved"
	// A method's name follows each of these.
	toAll, toOne = subjectPrefix + "all.", subjectPrefix + "to."

	changedMethod = "changed"
	// changeTime is how long a change waits for the other masters to catch up.
	changeTime = 2 * time.Second
	// answerTime bounds a request to a master that keeps the partition and does not answer.
	answerTime = store.Election + 5*time.Second
)

// The errors of a request to the holder of a partition.
var (
	// ErrNotThere means that nothing was done, as the partition is on the move.
	ErrNotThere = errors.New("the partition is moving to another master")
	// ErrUnanswered means that it may have been.
	ErrUnanswered = errors.New("the master that holds the partition did not answer")
)

// Handler answers another master, or this one.
type Handler func(ctx context.Context, request []byte) ([]byte, error)

type answer struct {
	From     string `pack:"from"`
	Data     []byte `pack:"data"`
	Error    string `pack:"error"`
	NotThere bool   `pack:"not_there"`
}

// Serve sets the handler of a method, whose name is one word.
func (m *Member) Serve(method string, handle Handler) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handlers[method] = handle
}

func (m *Member) subscribe() error {
	for subject, take := range map[string]nats.MsgHandler{
		aliveSubject: m.hear, movedSubject: m.hearOfMove, toAll + "*": m.answer, toOne + m.boot + ".*": m.answer,
	} {
		sub, err := m.config.Store.Conn.Subscribe(subject, take)
		if err != nil {
			return err
		}
		m.subs = append(m.subs, sub)
	}
	return nil
}

func (m *Member) hear(msg *nats.Msg) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if boot := string(msg.Data); boot != m.boot {
		m.heard[boot] = time.Now()
	}
}

func (m *Member) hearOfMove(msg *nats.Msg) {
	if string(msg.Data) != m.boot {
		m.prod()
	}
}

func (m *Member) answer(msg *nats.Msg) {
	m.mu.Lock()
	defer m.mu.Unlock()
	handle := m.handlers[msg.Subject[strings.LastIndexByte(msg.Subject, '.')+1:]]
	if handle == nil || m.life.Err() != nil {
		return
	}
	m.tasks.Go(func() {
		data, err := handle(m.life, msg.Data)
		out := answer{From: m.boot, Data: data, NotThere: errors.Is(err, ErrNotThere)}
		if err != nil {
			out.Error = err.Error()
		}
		_ = msg.Respond(m.codec.Marshal(&out)) // the asker gives up
	})
}

func (m *Member) holderOf(partition int) (boot string, changed <-chan struct{}) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.table.holder(partition), m.changed
}

// Ask makes one request of the master that holds a partition. It gives up as soon as that is another.
func (m *Member) Ask(ctx context.Context, partition int, method string, request []byte) ([]byte, error) {
	holder, changed := m.holderOf(partition)
	if holder == "" || holder == m.boot {
		return nil, ErrNotThere
	}
	asking, cancel := context.WithTimeout(ctx, answerTime)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel()
	watching.Go(func() {
		for now := holder; now == holder; now, changed = m.holderOf(partition) {
			select {
			case <-changed:
			case <-asking.Done():
				return
			}
		}
		// One that has handed over in good order has answered, and that may be on its way.
		sleep.For(asking, pulseEvery)
		cancel()
	})
	var in answer
	msg, err := m.config.Store.Conn.RequestWithContext(asking, toOne+holder+"."+method, request)
	if err == nil {
		err = m.codec.Unmarshal(msg.Data, &in)
	}
	switch {
	case errors.Is(err, nats.ErrNoResponders) || in.NotThere:
		return nil, ErrNotThere
	case err != nil:
		return nil, cmp.Or(ctx.Err(), ErrUnanswered)
	case in.Error != "":
		return nil, fmt.Errorf("%w well: %s", ErrUnanswered, in.Error)
	}
	return in.Data, nil
}

// Gather makes a request of all masters, this one too. It returns the answers by boot, once
// those that are present have given theirs or ctx ends.
func (m *Member) Gather(ctx context.Context, method string, request []byte) (map[string][]byte, error) {
	m.mu.Lock()
	awaited := map[string]bool{m.boot: true}
	for _, s := range m.present() {
		awaited[s.Boot] = true
	}
	m.mu.Unlock()
	conn := m.config.Store.Conn
	// The connection's own inbox takes only one answer.
	sub, err := conn.SubscribeSync(conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	if err := conn.PublishRequest(toAll+method, sub.Subject, request); err != nil {
		return nil, err
	}
	answers := map[string][]byte{}
	for len(awaited) > 0 {
		msg, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			break // those that are missing say it
		}
		var in answer
		if m.codec.Unmarshal(msg.Data, &in) == nil && in.Error == "" {
			answers[in.From] = in.Data
		}
		delete(awaited, in.From)
	}
	return answers, nil
}

// Watch implements [store.Peers].
func (m *Member) Watch(topic string, catchUp func(context.Context) error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchers[topic] = append(m.watchers[topic], catchUp)
}

// Changed implements [store.Peers].
func (m *Member) Changed(ctx context.Context, topic string) {
	ctx, cancel := context.WithTimeout(ctx, changeTime)
	defer cancel()
	_, _ = m.Gather(ctx, changedMethod, []byte(topic)) // whoever misses it catches up by themselves
}

func (m *Member) catchUpWith(ctx context.Context, topic []byte) ([]byte, error) {
	m.mu.Lock()
	watchers := m.watchers[string(topic)]
	m.mu.Unlock()
	for _, catchUp := range watchers {
		if err := catchUp(ctx); err != nil {
			return nil, err
		}
	}
	return nil, nil
}
