package smtp

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/smtp"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const (
	plainPort = "25"
	tlsPort   = "465"
)

type server struct {
	host, port         string
	username, password value.String
	tls                *tls.Config
	// implicit starts with TLS. Otherwise STARTTLS is used if it is offered, and insist fails if it is not.
	implicit, insist bool
	timeout          time.Duration
}

func (o options) server() (s server, err error) {
	s = server{username: o.Username, password: o.Password, timeout: o.Timeout}
	address, err := guard.Trusted(o.Server, "would choose the mail server")
	switch {
	case err != nil:
		return s, err
	case address == "":
		return s, errors.New("give server, or a profile with smtp.server")
	case o.Timeout <= 0:
		return s, errors.New("timeout must be more than 0")
	}
	if o.UseSSL != nil {
		if s.insist, err = coerce.Bool(o.UseSSL); err != nil {
			return s, fmt.Errorf("use_ssl: %w", err)
		}
	}
	if s.host, s.port, err = net.SplitHostPort(address); err != nil {
		s.host = address
	}
	// Salt starts with TLS only for the text, and profiles with a plain True rely on that.
	_, isText := o.UseSSL.(value.String)
	if s.implicit = s.insist && isText || s.port == tlsPort; s.implicit {
		s.port = cmp.Or(s.port, tlsPort)
	}
	s.port = cmp.Or(s.port, plainPort)
	s.tls = &tls.Config{ServerName: s.host, InsecureSkipVerify: !o.VerifySSL}
	s.tls.RootCAs, err = source.CABundle(o.CABundle)
	return s, err
}

// send returns an error only if it was cancelled.
func (s server) send(ctx context.Context, m message) (orchestrate.Result, error) {
	limited, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	err := s.deliver(limited, m)
	switch {
	case err == nil:
		return orchestrate.Result{}, nil
	case ctx.Err() != nil:
		return orchestrate.Result{}, context.Cause(ctx)
	case limited.Err() != nil:
		err = fmt.Errorf("no answer within %s", s.timeout)
	}
	var secrets guard.Secrets
	secrets.Add(s.password.Marked(value.Secret))
	return orchestrate.Failf("%s did not take the message: %v", s.host, secrets.Mask(err)), nil
}

func (s server) deliver(ctx context.Context, m message) error {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(s.host, s.port))
	if err != nil {
		return err
	}
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	conn := raw
	if s.implicit {
		conn = tls.Client(raw, s.tls)
	}
	c, err := smtp.NewClient(conn, s.host)
	if err != nil {
		return err
	}
	if err := s.greet(c); err != nil {
		return err
	}
	if err := transmit(c, m); err != nil {
		return err
	}
	_ = c.Quit() // the server has taken the message
	return nil
}

func (s server) greet(c *smtp.Client) error {
	name, _ := os.Hostname()
	if err := c.Hello(cmp.Or(name, "localhost")); err != nil {
		return err
	}
	switch offered, _ := c.Extension("STARTTLS"); {
	case s.implicit:
	case offered:
		if err := c.StartTLS(s.tls); err != nil {
			return err
		}
	case s.insist:
		return errors.New("it does not offer STARTTLS")
	}
	if s.username.Len() == 0 || s.password.Len() == 0 {
		return nil
	}
	auth := smtp.PlainAuth("", s.username.Text(), s.password.Text(), s.host)
	if _, offered := c.Extension("AUTH"); !slices.Contains(strings.Fields(offered), "PLAIN") {
		auth = &login{auth, []string{s.username.Text(), s.password.Text()}}
	}
	if err := c.Auth(auth); err != nil {
		return fmt.Errorf("log in: %w", err)
	}
	return nil
}

// login is the mechanism LOGIN, which is all that some servers offer.
type login struct {
	plain   smtp.Auth
	answers []string
}

// Start refuses where PLAIN would: without TLS, and beyond loopback.
func (l *login) Start(server *smtp.ServerInfo) (string, []byte, error) {
	_, _, err := l.plain.Start(server)
	return "LOGIN", nil, err
}

func (l *login) Next(_ []byte, more bool) ([]byte, error) {
	if !more {
		return nil, nil
	}
	if len(l.answers) == 0 {
		return nil, errors.New("the server asks for more than a name and a password")
	}
	answer := l.answers[0]
	l.answers = l.answers[1:]
	return []byte(answer), nil
}

// transmit sends to all recipients or to none, so that a retry reaches nobody twice.
func transmit(c *smtp.Client, m message) error {
	if err := c.Mail(m.from.Address); err != nil {
		return fmt.Errorf("sender %s: %w", m.from.Address, err)
	}
	for _, to := range m.to {
		if err := c.Rcpt(to.Address); err != nil {
			return fmt.Errorf("recipient %s: %w", to.Address, err)
		}
	}
	w, err := c.Data()
	if err != nil {
		return err
	}
	if _, err := w.Write(m.content); err != nil {
		return err
	}
	return w.Close()
}
