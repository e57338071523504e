package smtp

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/pem"
	"io"
	"mime"
	"mime/multipart"
	"net"
	"net/http/httptest"
	"net/mail"
	"net/textproto"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/config"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// postOffice is a mail server on loopback.
type postOffice struct {
	implicit, starttls, silent bool
	mechanism                  string

	addr, caBundle string
	tls            *tls.Config
	mails          chan delivery
}

type delivery struct {
	secure      bool
	login, data string
	to          []string
}

func (p *postOffice) open(t *testing.T) *postOffice {
	t.Helper()
	lender := httptest.NewTLSServer(nil) // of a certificate for loopback
	lender.Close()
	p.tls, p.mails = &tls.Config{Certificates: lender.TLS.Certificates}, make(chan delivery, 4)
	p.caBundle = filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(p.caBundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}), 0o600))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, listener.Close()) })
	p.addr = listener.Addr().String()
	go func() {
		for !p.silent {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			p.talk(conn)
			_ = conn.Close()
		}
	}()
	return p
}

func (p *postOffice) talk(conn net.Conn) {
	d := delivery{secure: p.implicit}
	if p.implicit {
		conn = tls.Server(conn, p.tls)
	}
	c := textproto.NewConn(conn)
	ask := func(reply string) string {
		_ = c.PrintfLine("%s", reply)
		line, _ := c.ReadLine()
		return line
	}
	for line := ask("220 ready"); line != ""; {
		reply := "250 ok"
		switch verb, rest, _ := strings.Cut(line, " "); {
		case verb == "EHLO" && p.starttls && !d.secure:
			reply = "250-hello\r\n250 STARTTLS"
		case verb == "EHLO":
			reply = "250-hello\r\n250 AUTH " + p.mechanism
		case verb == "STARTTLS":
			_ = c.PrintfLine("220 go on")
			c, d.secure = textproto.NewConn(tls.Server(conn, p.tls)), true
			line, _ = c.ReadLine()
			continue
		case line == "AUTH LOGIN":
			d.login, reply = "\x00"+unbase64(ask("334 VXNlcg=="))+"\x00"+unbase64(ask("334 UGFzcw==")), "235 ok"
		case verb == "AUTH":
			d.login, reply = unbase64(strings.TrimPrefix(rest, "PLAIN ")), "235 ok"
		case verb == "RCPT" && strings.Contains(rest, "nobody"):
			reply = "550 no such user"
		case verb == "RCPT":
			d.to = append(d.to, rest)
		case verb == "DATA":
			_ = c.PrintfLine("354 go on")
			data, _ := c.ReadDotBytes()
			d.data = string(data)
			p.mails <- d
		}
		line = ask(reply)
	}
}

func unbase64(text string) string {
	plain, _ := base64.StdEncoding.DecodeString(text)
	return string(plain)
}

func (p *postOffice) args() string {
	return "server: '" + p.addr + "', sender: natron@example.com, "
}

func caller(kind orchestrate.Kind) calltest.Caller {
	return calltest.New(kind, slices.Concat(Functions(), config.Functions()))
}

func TestConnections(t *testing.T) {
	for useSSL, office := range map[string]*postOffice{
		"":                 {implicit: true, mechanism: "PLAIN"},
		"use_ssl: True":    {starttls: true, mechanism: "LOGIN"},
		"use_ssl: 'False'": {starttls: true, mechanism: "LOGIN PLAIN"},
	} {
		args := office.open(t).args() + "recipient: ops@example.com, message: hi, username: u, password: p, ca_bundle: '" + office.caBundle + "', " + useSSL
		result := caller(orchestrate.Module).Do(t, "smtp.send_msg", args)
		require.Equal(t, value.Bool(true), result.Value, result.Comment)
		got := <-office.mails
		assert.True(t, got.secure)
		assert.Equal(t, "\x00u\x00p", got.login)
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		office     postOffice
		args, want string
	}{
		{postOffice{implicit: true}, "recipient: a@example.com", "certificate"},
		{postOffice{}, "recipient: a@example.com, use_ssl: True", "does not offer STARTTLS"},
		{postOffice{}, "recipient: [a@example.com, nobody@example.com], use_ssl: False", "recipient nobody@example.com: 550"},
		{postOffice{silent: true}, "recipient: a@example.com, timeout: 0.05", "no answer within 50ms"},
	} {
		result := caller(orchestrate.Module).Do(t, "smtp.send_msg", c.office.open(t).args()+"message: hi, "+c.args)
		assert.Equal(t, orchestrate.Failed, result.Verdict)
		assert.Contains(t, result.Comment.Text(), c.want)
		assert.Empty(t, c.office.mails)
	}
}

func TestTheStateWithAProfile(t *testing.T) {
	office, c := new(postOffice).open(t), caller(orchestrate.State)
	c.Pillar = valuetest.Map(t, "{mail: {smtp.server: '"+office.addr+"', smtp.sender: 'Natron <n@example.com>'}}")
	args := `profile: mail, recipient: 'ops@example.com, «ann»@example.com', attachments: ['` + office.caBundle + `'],
		subject: "«é\r\nBcc: x@example.org»", name: "«one\r\n.\r\nRCPT TO:<x@example.org>»"`
	args = strings.ReplaceAll(args, "\n\t\t", " ")
	c.Test = true
	assert.Equal(t, orchestrate.WouldChange, c.Do(t, "smtp.send_msg", args).Verdict)
	assert.Empty(t, office.mails)

	c.Test = false
	require.Contains(t, c.Do(t, "smtp.send_msg", args).Comment.Text(), "Sent message to ops@example.com, ann@example.com: one")
	got := <-office.mails
	assert.Equal(t, []string{"TO:<ops@example.com>", "TO:<ann@example.com>"}, got.to)
	sent, err := mail.ReadMessage(strings.NewReader(got.data))
	require.NoError(t, err)
	assert.NotContains(t, sent.Header, "Bcc")
	subject, err := new(mime.WordDecoder).DecodeHeader(sent.Header.Get("Subject"))
	require.NoError(t, err)
	assert.Equal(t, "é Bcc: x@example.org", subject)

	_, params, err := mime.ParseMediaType(sent.Header.Get("Content-Type"))
	require.NoError(t, err)
	parts := multipart.NewReader(sent.Body, params["boundary"])
	next := func() (name, content string) {
		part, err := parts.NextPart()
		require.NoError(t, err)
		data, err := io.ReadAll(part)
		require.NoError(t, err)
		return part.FileName(), string(data)
	}
	_, text := next()
	assert.Equal(t, "one\n.\nRCPT TO:<x@example.org>", text)
	name, attached := next()
	assert.Equal(t, "ca.pem", name)
	assert.Contains(t, unbase64(attached), "-----END CERTIFICATE-----\n")
}

func TestMistakes(t *testing.T) {
	c := caller(orchestrate.State)
	c.Test = true
	const usual = "name: hi, sender: n@example.com, server: localhost, "
	c.Refuses(t, "smtp.send_msg", map[string]string{
		usual + "recipient: '«x@example.org, a»@example.com'":   "would add an address",
		usual + "recipient: 'a@«example.org»'":                  "would choose an address's domain",
		usual + "recipient: nobody":                             "want addresses",
		usual + "recipient: a@example.com, profile: none":       `profile "none": neither`,
		usual + "recipient: a@example.com, attachments: [/]":    "not a regular file",
		"name: hi, recipient: a@example.com, server: «host»":    "would choose the mail server",
		"name: hi, recipient: a@example.com, server: localhost": "give sender",
	})
}

func TestOnlyTheAuthorsSecretsAreMailed(t *testing.T) {
	text := value.Concat(value.MarkedStr("given ", value.Secret), value.MarkedStr("printed", value.Secret|value.Outside))
	assert.Equal(t, "given "+value.Mask, shown(text))
}
