package e2e

import (
	"bufio"
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/pki"
	"github.com/natron/natron/internal/wire"
)

// rogueLeaf holds the key of oslo's relay r1, and ignores the permissions that the master sends it.
type rogueLeaf struct {
	t    testing.TB
	conn net.Conn
	from *bufio.Reader
}

// rogueLeaf connects in the name of a site. As a hub, it claims that the master is its leaf.
func (s *site) rogueLeaf(claimed wire.Site, hub bool) *rogueLeaf {
	s.t.Helper()
	plain, err := net.Dial("tcp", s.hub)
	require.NoError(s.t, err)
	s.t.Cleanup(func() { _ = plain.Close() })
	banner, err := wire.ReadBanner(plain, patience)
	require.NoError(s.t, err)
	key, public := s.relayKey("r1")
	info := decode[struct{ Nonce string }](s.t, strings.TrimPrefix(string(banner.Raw), "INFO "))
	signature, err := key.Sign([]byte(info.Nonce))
	require.NoError(s.t, err)
	roots, err := pki.ReadRoots(s.path("master/etc/natron/pki/master/ca.crt"))
	require.NoError(s.t, err)
	conn := tls.Client(plain, &tls.Config{RootCAs: roots, ServerName: pki.ServerName})
	require.NoError(s.t, conn.SetDeadline(time.Now().Add(patience)))
	login, err := json.Marshal(map[string]any{
		"name": wire.Relay{Site: claimed, Key: public}.Name(), "nkey": public, "sig": base64.RawURLEncoding.EncodeToString(signature), "is_hub": hub,
	})
	require.NoError(s.t, err)
	r := &rogueLeaf{s.t, conn, bufio.NewReader(conn)}
	r.send("CONNECT %s", login)
	return r
}

// send ignores errors, as the master may have hung up.
func (r *rogueLeaf) send(format string, args ...any) {
	_, _ = fmt.Fprintf(r.conn, format+"\r\n", args...)
}

// read returns all that has come until the master has dealt with what was sent, or has hung up.
func (r *rogueLeaf) read() string {
	r.send("PING")
	return r.readUntil("PONG")
}

func (r *rogueLeaf) readUntil(text string) string {
	var all strings.Builder
	for {
		line, err := r.from.ReadString('\n')
		if all.WriteString(line); err != nil || strings.Contains(line, text) {
			return all.String()
		}
		if line == "PING\r\n" {
			r.send("PONG")
		}
	}
}

// emit delivers an event in a minion's name, by the subjects of a site.
func (r *rogueLeaf) emit(site wire.Site, id, reply, tag string) {
	codec := &pack.Codec{}
	frame := struct {
		Data []byte `pack:"data"`
	}{codec.Marshal(&wire.Delivery{Items: []wire.Item{{Event: &wire.Event{Tag: tag}}}})}
	body := codec.Marshal(&frame)
	publish, _ := site.Subjects(wire.Caller, id)
	r.send("LMSG %scall.deliver %s %d\r\n%s", strings.TrimSuffix(publish[0], ">"), reply, len(body), body)
}

func TestARogueRelayIsConfinedToItsSite(t *testing.T) {
	const oslo, rome = wire.Site("oslo"), wire.Site("rome")
	s := newLab(t).startSite("")
	s.startMinions("web1", "rome-1")
	s.startBehind("oslo-1", s.startRelay("r2", s.hub))

	assert.Contains(t, s.rogueLeaf(rome, false).read(), "Authorization Violation")
	for _, hub := range []bool{false, true} {
		for site, id := range map[wire.Site]string{wire.Direct: "web1", rome: "rome-1"} {
			r := s.rogueLeaf(oslo, hub)
			r.emit(site, id, site.Inbox(id)+".1", "forged/subject")
			if said := r.read(); !hub { // to a hub it says nothing
				assert.Contains(t, said, "Permissions Violation for Publish")
			}
		}
		r := s.rogueLeaf(oslo, hub)
		r.send("LMSG $JS.API.STREAM.DELETE.NATRON %s.1 0\r\n", oslo.Inbox("oslo-1"))
		r.read()

		r = s.rogueLeaf(oslo, hub)
		for _, subject := range []string{">", "natron.>", "natron.to.*.orders", "natron.site.*.to.>", "natron.log.>", "_NATRON.>"} {
			r.send("LS+ %s", subject)
		}
		r.emit(oslo, "web1", oslo.Inbox("web1")+".1", "forged/outsider")
		r.emit(oslo, "rome-1", oslo.Inbox("rome-1")+".1", "forged/outsider")
		r.emit(oslo, "oslo-1", "natron.log.events", "forged/reply")
		// This much it may do, which shows that the others were well made.
		r.emit(oslo, "oslo-1", oslo.Inbox("oslo-1")+".last", "own/site")
		heard := r.readUntil(".last")
		s.ok("exec", "-L", "web1,rome-1", "test.echo", "for-others")
		s.ok("exec", "oslo-1", "test.echo", "for-oslo")
		heard += r.read()
		assert.Contains(t, heard, "for-oslo")
		assert.NotContains(t, heard, "for-others")
		for line := range strings.Lines(heard) {
			if strings.HasPrefix(line, "LMSG ") || strings.HasPrefix(line, "HMSG ") {
				assert.Regexp(t, `^.MSG natron\.site\.oslo\.to\.`, line)
			}
		}
	}
	assert.Len(t, s.events("own/site"), 2)
	assert.Empty(t, s.events("forged/*"))
}
