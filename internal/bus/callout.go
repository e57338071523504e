package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

const (
	// account is natron's, on servers that are not its own.
	account = "NATRON"
	// The servers answer the master's questions about themselves on these.
	connectionsInbox, leavesInbox, settingsInbox = ".connections", ".leaves", ".settings"
)

// ServerSettings returns what NATS servers must include in their settings. They then ask the masters whom to let in.
func ServerSettings(keys Keys, certFile, keyFile string) (string, error) {
	master, masterErr := keys.Master.PublicKey()
	system, systemErr := keys.System.PublicKey()
	issuer, issuerErr := keys.Issuer.PublicKey()
	return fmt.Sprintf(`# Written by "natron cluster nats-config". Include it in the settings of each NATS server.
tls { cert_file: %[4]q, key_file: %[5]q, timeout: %[7]d }
ping_interval: %[9]q
ping_max: %[10]d
accounts {
  %[6]s { jetstream: enabled, users: [{nkey: %[1]s}] }
  SYS { users: [{nkey: %[2]s}] }
}
system_account: SYS
authorization {
  timeout: %[8]d
  auth_callout { issuer: %[3]s, account: %[6]s, auth_users: [%[1]s, %[2]s] }
}
`, master, system, issuer, certFile, keyFile, account, tlsSeconds, authSeconds, pingInterval.String(), maxPingsOut), errors.Join(masterErr, systemErr, issuerErr)
}

// Admit has admit say what each client may do, until ctx ends. One of the masters is asked about each.
func (r *Remote) Admit(ctx context.Context, admit func(Login) (Grant, bool)) error {
	sub, err := r.Front.QueueSubscribeSync(server.AuthCalloutSubject, "natron")
	if err != nil {
		return err
	}
	defer sub.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	var wg sync.WaitGroup
	defer wg.Wait()
	for ctx.Err() == nil && sub.IsValid() {
		msg, err := sub.NextMsgWithContext(ctx)
		if err != nil {
			continue // the connection's error handler has reported a slow consumer
		}
		wg.Go(func() {
			if verdict, err := r.judge(string(msg.Data), admit); err != nil {
				r.config.Logger.Warn("cannot answer a NATS server's question about a login", "error", err)
			} else {
				_ = msg.Respond([]byte(verdict)) // or else the client is refused, and tries again
			}
		})
	}
	return nil
}

func (r *Remote) judge(question string, admit func(Login) (Grant, bool)) (string, error) {
	asked, err := jwt.DecodeAuthorizationRequestClaims(question)
	if err != nil {
		return "", err
	}
	client, opts := asked.ClientInformation, asked.ConnectOptions
	login := Login{Connection: r.logins.Add(1), Addr: net.JoinHostPort(client.Host, "0"), Name: opts.Name, Token: opts.Token, Key: opts.Nkey}
	if client.Kind == "Leafnode" {
		login.Kind = Leaf
	}
	verdict := jwt.NewAuthorizationResponseClaims(asked.UserNkey)
	verdict.Audience, verdict.Error = asked.Server.ID, "refused by natron"
	if opts.Nkey != "" && !signed(opts.Nkey, []byte(client.Nonce), opts.SignedNonce) {
		return verdict.Encode(r.config.Keys.Issuer)
	}
	if grant, ok := admit(login); ok {
		user := jwt.NewUserClaims(asked.UserNkey)
		user.Audience, user.Name, user.Pub, user.Sub = account, "publisher", permission(grant.Publish), permission(grant.Subscribe)
		if login.Key != "" {
			user.Name = login.Name
		}
		verdict.Error = ""
		if verdict.Jwt, err = user.Encode(r.config.Keys.Issuer); err != nil {
			return "", err
		}
	}
	return verdict.Encode(r.config.Keys.Issuer)
}

func permission(subjects []string) jwt.Permission {
	p := only(subjects)
	return jwt.Permission{Allow: p.Allow, Deny: p.Deny}
}

// Expel closes, on every server, the connections that a key was admitted for under a name. It does not wait.
func (r *Remote) Expel(name string) {
	r.expel(name)
	// A login that has just been granted bears the name only once its server has the verdict: soon, or in the time for a login.
	for _, later := range []time.Duration{time.Second, (authSeconds + 1) * time.Second} {
		time.AfterFunc(later, func() {
			if !r.system.IsClosed() {
				r.expel(name)
			}
		})
	}
}

func (r *Remote) expel(name string) {
	question, _ := json.Marshal(server.ConnzOptions{Account: account, User: name}) // it has only plain fields
	if err := r.system.PublishRequest("$SYS.REQ.SERVER.PING.CONNZ", r.inbox+connectionsInbox, question); err != nil {
		r.config.Logger.Error("cannot cut off a connection whose key is revoked", "connection", name, "error", err)
	}
}

// ExpelLeaves closes, on every server, the links of the leaf nodes whose names are not listed. It does not wait.
func (r *Remote) ExpelLeaves(listed func(name string) bool) error {
	_, err := r.system.Subscribe(r.inbox+leavesInbox, func(msg *nats.Msg) {
		var answer server.ServerAPILeafzResponse
		if json.Unmarshal(msg.Data, &answer) != nil || answer.Data == nil {
			return
		}
		for _, leaf := range answer.Data.Leafs {
			if !listed(leaf.Name) {
				r.kick(answer.Data.ID, leaf.ID)
			}
		}
	})
	if err != nil {
		return err
	}
	question, _ := json.Marshal(server.LeafzOptions{Account: account}) // it has only plain fields
	return r.system.PublishRequest("$SYS.REQ.SERVER.PING.LEAFZ", r.inbox+leavesInbox, question)
}

func (r *Remote) kick(serverID string, connection uint64) {
	_ = r.system.PublishRequest("$SYS.REQ.SERVER."+serverID+".KICK", r.inbox, fmt.Appendf(nil, `{"cid": %d}`, connection)) // it fails as the question would
}

// listenAsSystem acts on the servers' answers, and asks the first question.
func (r *Remote) listenAsSystem() error {
	r.inbox = r.system.NewInbox()
	_, kickErr := r.system.Subscribe(r.inbox+connectionsInbox, func(msg *nats.Msg) {
		var answer server.ServerAPIConnzResponse
		if json.Unmarshal(msg.Data, &answer) != nil || answer.Data == nil {
			return
		}
		for _, c := range answer.Data.Conns {
			r.kick(answer.Data.ID, c.Cid)
		}
	})
	_, syncErr := r.system.Subscribe(r.inbox+settingsInbox, func(msg *nats.Msg) {
		var answer server.ServerAPIVarzResponse
		if json.Unmarshal(msg.Data, &answer) != nil || answer.Data == nil {
			return
		}
		if store := answer.Data.JetStream.Config; store != nil && !store.SyncAlways {
			r.config.Logger.Warn("a power cut can lose acknowledged events, as a NATS server lacks `sync_interval: always`", "server", answer.Data.Name)
		}
	})
	return errors.Join(kickErr, syncErr, r.system.PublishRequest("$SYS.REQ.SERVER.PING.VARZ", r.inbox+settingsInbox, nil))
}
