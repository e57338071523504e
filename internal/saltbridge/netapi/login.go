package netapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/value"
)

const (
	// salt-api forgets a session after ten idle hours, however long its token is good for.
	longestSession = 6 * time.Hour
	// loginPause spaces out the tries with a wrong password, however many runs wait.
	loginPause = 5 * time.Second
)

// session is the last login: a token, or else why there is none. Either stands until renew.
type session struct {
	token string
	err   error
	renew time.Time
}

// loggedIn returns a session whose token is not the stale one.
func (c *Client) loggedIn(ctx context.Context, stale string) (session, error) {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return session{}, &Error{Away, ctx.Err()}
	}
	if s := c.session; !time.Now().Before(s.renew) || s.err == nil && s.token == stale {
		c.session = c.login(ctx)
	}
	return c.session, c.session.err
}

// login never gives the fate Refused: Salt also answers 401 while its master or the directory of accounts is down.
func (c *Client) login(ctx context.Context) session {
	password, err := c.password()
	if err != nil {
		return session{err: &Error{Away, err}}
	}
	s, err := c.present(ctx, password)
	if errors.Is(err, errUnauthorized) {
		err = errors.New("Salt did not take the login; check eauth, username and password_file, and that salt-master is running") //nolint:staticcheck // a name
		s.renew = time.Now().Add(loginPause)
	}
	if err != nil {
		var secrets guard.Secrets
		secrets.Add(password)
		s.err = &Error{Away, fmt.Errorf("log in as %s: %s", c.settings.Username, secrets.Mask(err).Error())}
	}
	return s
}

func (c *Client) present(ctx context.Context, password value.String) (session, error) {
	began := time.Now()
	response, err := c.request(ctx, http.MethodPost, "/login", "", value.NewMap(
		value.F("eauth", value.Str(c.settings.Eauth)), value.F("username", value.Str(c.settings.Username)), value.F("password", password),
	))
	if err != nil {
		return session{}, err
	}
	defer response.Body.Close()
	answer, err := firstReturn(response)
	if err != nil {
		return session{}, err
	}
	granted, _ := answer.(value.Map)
	token := Text(granted, "token")
	if token == "" {
		return session{}, errors.New("salt-api's answer has no token")
	}
	// Both times are by Salt's clock, which need not agree with this one.
	life := time.Duration((seconds(granted.Get("expire")) - seconds(granted.Get("start"))) * 3 / 4 * float64(time.Second))
	if life <= 0 || life > longestSession {
		life = longestSession
	}
	return session{token: token, renew: began.Add(life)}, nil
}

func seconds(v value.Value) float64 {
	whole, _ := v.(value.Int)
	fraction, _ := v.(value.Float)
	return float64(whole) + float64(fraction)
}

func (c *Client) password() (value.String, error) {
	content, err := os.ReadFile(c.settings.PasswordFile)
	if err != nil {
		return value.String{}, fmt.Errorf("password_file: %w", err)
	}
	password := strings.TrimRight(strings.TrimPrefix(string(content), "\ufeff"), "\r\n")
	if password == "" {
		return value.String{}, fmt.Errorf("password_file: %s is empty", c.settings.PasswordFile)
	}
	return value.MarkedStr(password, value.Secret), nil
}
