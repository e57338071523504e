package saltapi

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

const cookieName = "session_id"

func (x *exchange) sessionToken(where credentials) string {
	token := access.TokenOf(x.r)
	if where == inHeadersOrURL {
		token = cmp.Or(x.r.URL.Query().Get("token"), x.r.URL.Query().Get("salt_token"), token)
	}
	if cookie, err := x.r.Cookie(cookieName); err == nil {
		token = cmp.Or(token, cookie.Value)
	}
	return token
}

func (x *exchange) setCookie(token string, expires time.Time) {
	http.SetCookie(x.w, &http.Cookie{
		Name: cookieName, Value: token, Path: "/", Expires: expires, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: x.r.TLS != nil || x.r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// textOf returns a chunk's entry as text, which is empty if the entry is no scalar.
func textOf(chunk value.Map, name string) string {
	if chunk.Get(name) == nil {
		return ""
	}
	text, _ := coerce.Text(chunk.Get(name))
	return text.Text()
}

func passwordOf(chunk value.Map) api.Credentials {
	return api.Credentials{Eauth: textOf(chunk, "eauth"), Username: textOf(chunk, "username"), Password: textOf(chunk, "password")}
}

func (x *exchange) askForLogin() error { return refusef(http.StatusUnauthorized, "Please log in") }

// openSession logs in with the request's body, and describes the token as Salt does.
func (x *exchange) openSession() (api.Session, value.Map, error) {
	chunks, err := x.chunks(maxLoginBody)
	if err != nil {
		return api.Session{}, value.Map{}, err
	}
	given, start := passwordOf(chunks[0]), time.Now()
	session, err := x.as("").Login(x.r.Context(), given)
	seconds := func(t time.Time) value.Float { return value.Float(t.UnixMicro()) / 1e6 }
	return session, value.NewMap(
		value.F("token", value.Str(session.Token)), value.F("expire", seconds(session.Expires)),
		value.F("start", seconds(start)), value.F("eauth", value.Str(given.Eauth)),
	), err
}

func (x *exchange) login() error {
	session, described, err := x.openSession()
	if err != nil {
		return err
	}
	x.w.Header().Set("X-Auth-Token", session.Token)
	x.setCookie(session.Token, session.Expires)
	return x.reply(value.NewList(described.With("user", value.Str(session.User)).With("perms", session.Perms)))
}

// token is a login without a cookie or an envelope, for the clients of /run.
func (x *exchange) token() error {
	session, described, err := x.openSession()
	if err == nil {
		x.write(http.StatusOK, value.NewList(described.With("name", value.Str(session.User))))
	}
	return err
}

func (x *exchange) logout() error {
	if err := x.caller.Logout(x.r.Context()); err != nil {
		return err
	}
	x.setCookie("", time.Unix(0, 0))
	return x.reply(value.Str("Your token has been cleared"))
}

// logins are those that last for one request, by their passwords.
type logins map[api.Credentials]*client.Client

// callerOf returns the client for a chunk: the session's, or else one for the credentials in the chunk.
func (x *exchange) callerOf(chunk value.Map, open logins) (*client.Client, error) {
	token, password := textOf(chunk, "token"), passwordOf(chunk)
	switch {
	case x.caller != nil:
		return x.caller, nil
	case token != "" || password == api.Credentials{}:
		token = cmp.Or(token, access.TokenOf(x.r))
		if token == "" {
			return nil, refusef(http.StatusUnauthorized, "%s: this needs token, or else eauth, username and password", access.ErrUnknown)
		}
		return x.as(token), x.identify(token)
	case open[password] == nil:
		session, err := x.as("").Login(x.r.Context(), password)
		if err != nil {
			return nil, err
		}
		open[password] = x.as(session.Token)
	}
	return open[password], nil
}

func (x *exchange) closeLogins(open logins) {
	for given, caller := range open {
		if err := caller.Logout(context.WithoutCancel(x.r.Context())); err != nil {
			x.Logger.Warn("the login of one request lasts until it expires", "user", given.Username, "cause", err)
		}
	}
}
