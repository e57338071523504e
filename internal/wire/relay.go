package wire

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nkeys"
)

// RelayPace is the time between a relay's heartbeats.
const RelayPace = 2 * time.Second

// The master's methods for relays.
const (
	// RelayBeat reaches every master, and the first answer counts.
	RelayBeat Control[RelayHeartbeat, KeyEpoch] = "beat"
	// RelayAdmit asks whether a minion may connect. A key that is new is stored.
	RelayAdmit Control[Applicant, Admission] = "admit"
	// RelayCheck returns those of the connected minions that may not stay.
	RelayCheck Control[Applicants, Applicants] = "check"
)

// MaxApplicants is how many one [RelayCheck] may name, so that it fits a message.
const MaxApplicants = 1000

// RelayHeartbeat says that a relay lives, and has its link.
type RelayHeartbeat struct {
	ID      string `pack:"id"`
	Version string `pack:"version"`
	Minions int    `pack:"minions"`
}

// KeyEpoch changes when a key of the site is revoked. Each master has its own.
type KeyEpoch struct {
	Master      string `pack:"master"`
	Revocations int    `pack:"revocations"`
}

// Applicant is a minion that has proved to a relay that it holds a key.
type Applicant struct {
	ID   string `pack:"id"`
	Key  string `pack:"key"`
	Addr string `pack:"addr"`
}

// WellFormed reports whether the id and the key are ones that a minion could have.
func (a Applicant) WellFormed() bool {
	return CheckID(a.ID) == nil && nkeys.IsValidPublicUserKey(a.Key)
}

// Applicants are several.
type Applicants struct {
	List []Applicant `pack:"list"`
}

// Admission answers an applicant.
type Admission struct {
	Admitted bool `pack:"admitted"`
	// Outsider is set if the id is not of the relay's site.
	Outsider bool `pack:"outsider"`
}

// Relay is one of a site's relays.
type Relay struct {
	Site Site
	// Key is its public nkey.
	Key string
}

// Name is the name of the relay's NATS server, which minions read their site from.
// It holds the key, as NATS lets a leaf displace another of the same name.
func (r Relay) Name() string { return "relay:" + string(r.Site) + ":" + r.Key }

// ParseRelay reads a [Relay.Name].
func ParseRelay(name string) (Relay, error) {
	rest, named := strings.CutPrefix(name, "relay:")
	site, key, _ := strings.Cut(rest, ":")
	if !named || CheckSite(site) != nil || !nkeys.IsValidPublicUserKey(key) {
		return Relay{}, errors.New("the connection is not named as a relay's")
	}
	return Relay{Site(site), key}, nil
}

// Subjects returns what the relay's link may carry up, and down.
func (r Relay) Subjects() (publish, subscribe []string) {
	return []string{r.Site.fromAll(), r.call(string(RelayBeat)), r.call(string(RelayAdmit)), r.call(string(RelayCheck))},
		[]string{r.Site.prefix() + "to.>", r.Inbox() + ".>", r.Site.Revocations()}
}

// Inbox is the prefix of the subjects on which the relay is answered.
func (r Relay) Inbox() string { return r.Site.prefix() + "to-relay." + r.Key }

func (r Relay) call(method string) string { return r.Site.prefix() + "relay." + r.Key + "." + method }

// Revocations is the subject on which an empty message has a site's relays check their minions at once.
func (s Site) Revocations() string { return s.prefix() + "revocations" }

// Tell sends an order from the relay itself to one of its minions, and awaits no answer.
func (r Relay) Tell(conn *nats.Conn, id string, order Order) error {
	return conn.Publish(r.Site.orders(id), newCodec().Marshal(&order))
}

// Control is a call from a relay to its master. It is tried once, and fits one message.
type Control[Request, Answer any] string

// Call makes the call over a connection whose inbox prefix is [Relay.Inbox].
func (c Control[Request, Answer]) Call(ctx context.Context, conn *nats.Conn, from Relay, request Request) (answer Answer, err error) {
	codec := newCodec()
	msg, err := conn.RequestWithContext(ctx, from.call(string(c)), codec.Marshal(&request))
	if err == nil {
		err = codec.Unmarshal(msg.Data, &answer)
	}
	return answer, err
}

// ControlCall is a call that a master has received.
type ControlCall[Request, Answer any] struct {
	// From is proved by the subject.
	From    Relay
	Request Request
	conn    *nats.Conn
	reply   string
}

// Answer answers the call.
func (c ControlCall[Request, Answer]) Answer(answer Answer) {
	_ = c.conn.Publish(c.reply, newCodec().Marshal(&answer)) // the relay asks again
}

// Subscribe gives take each well-formed call in turn. Of the masters that name the
// same queue only one gets a call, and with "" each does.
func (c Control[Request, Answer]) Subscribe(conn *nats.Conn, queue string, take func(ControlCall[Request, Answer])) (*nats.Subscription, error) {
	codec := newCodec()
	sub, err := conn.QueueSubscribe(Relay{everySite, "*"}.call(string(c)), queue, func(msg *nats.Msg) {
		site, rest := cutSite(msg.Subject)
		key, _, _ := strings.Cut(strings.TrimPrefix(rest, "relay."), ".")
		call := ControlCall[Request, Answer]{From: Relay{site, key}, conn: conn, reply: msg.Reply}
		// NATS does not check a reply subject against its sender's permissions.
		if strings.HasPrefix(msg.Reply, call.From.Inbox()+".") && codec.Unmarshal(msg.Data, &call.Request) == nil {
			take(call)
		}
	})
	if err != nil {
		return nil, fmt.Errorf("listen for relays: %w", err)
	}
	return sub, nil
}
