package bus

import (
	"crypto/subtle"
	"encoding/base64"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"
)

// Kind is what sort of connection logs in.
type Kind int

const (
	// Client is an ordinary NATS client.
	Client Kind = iota
	// Leaf is another server, which carries its own clients' messages. Its name is that server's.
	Leaf
)

// Login is what a client presented.
type Login struct {
	Kind Kind
	// Connection identifies the connection to [Server.Disconnect].
	Connection uint64
	Addr       string
	Name       string
	Token      string
	// Key is a public nkey that the client has proved to hold, or "".
	Key string
}

// Grant lists the subjects, with NATS's wildcards, that a client may use.
type Grant struct{ Publish, Subscribe []string }

// gate authenticates every connection, the owner's included.
type gate struct {
	owner string
	admit func(Login) (Grant, bool)
	turns *turnstile
}

// Check implements [server.Authentication].
func (g *gate) Check(c server.ClientAuthentication) bool {
	if addr := c.RemoteAddress(); addr != nil {
		defer g.turns.leave(addr.String())
	}
	opts := c.GetOpts()
	kind := Client
	if c.Kind() == server.LEAF {
		kind = Leaf
	} else if c.Kind() != server.CLIENT {
		return false
	}
	if kind == Client && subtle.ConstantTimeCompare([]byte(opts.Token), []byte(g.owner)) == 1 {
		return true
	}
	if g.admit == nil || opts.Nkey != "" && !signed(opts.Nkey, c.GetNonce(), opts.Sig) {
		return false
	}
	login := Login{Kind: kind, Connection: c.GetID(), Name: opts.Name, Token: opts.Token, Key: opts.Nkey}
	if addr := c.RemoteAddress(); addr != nil {
		login.Addr = addr.String()
	}
	grant, ok := g.admit(login)
	if ok {
		c.RegisterUser(&server.User{Permissions: &server.Permissions{Publish: only(grant.Publish), Subscribe: only(grant.Subscribe)}})
	}
	return ok
}

// only allows some subjects. To NATS an empty list of them would mean all.
func only(subjects []string) *server.SubjectPermission {
	if len(subjects) == 0 {
		return &server.SubjectPermission{Deny: []string{">"}}
	}
	return &server.SubjectPermission{Allow: subjects}
}

func signed(public string, nonce []byte, signature string) bool {
	key, err := nkeys.FromPublicKey(public)
	if err != nil || !nkeys.IsValidPublicUserKey(public) || len(nonce) == 0 {
		return false
	}
	sig, err := base64.RawURLEncoding.DecodeString(signature)
	return err == nil && key.Verify(nonce, sig) == nil
}

// Connected reports whether a client's connection is still open.
func (s *Server) Connected(connection uint64) bool { return s.nats.GetClient(connection) != nil }

// Disconnect closes a client's connection, if it is still open.
func (s *Server) Disconnect(connection uint64) {
	_ = s.nats.DisconnectClientByID(connection) // its only error is that the client has gone
}
