package api

import (
	"fmt"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/access/policy"
)

// consoleHeader must come with the console's cookie for that to count. A page of another
// origin cannot send it, as no preflight request is ever allowed.
const consoleHeader = "Natron-Console"

// SignIn opens a browser's session, with either a token or a password.
type SignIn struct {
	Token string `json:"token,omitempty"`
	Credentials
}

// Caller says who makes a request.
type Caller struct {
	User string `json:"user"`
	// May has the scopes that the caller holds for anything at all.
	May     []string  `json:"may"`
	Expires time.Time `json:"expires,omitzero"`
}

func callerOf(id access.Identity) Caller {
	return Caller{id.User, slices.DeleteFunc(policy.Verbs(), func(verb string) bool { return !id.Has(policy.Verb(verb)) }), id.Expires}
}

// credential returns the token in a request's headers, or in the console's cookie.
func credential(r *http.Request) string {
	if token := access.TokenOf(r); token != "" || r.Header.Get(consoleHeader) == "" {
		return token
	}
	cookie, err := r.Cookie(cookieName(r))
	if err != nil {
		return ""
	}
	return cookie.Value
}

// cookieName has the port in it, as browsers do not keep the cookies of a host's ports apart.
func cookieName(r *http.Request) string {
	_, port, _ := net.SplitHostPort(r.Host) // the usual port is not given
	return "natron" + port
}

func setCookie(w http.ResponseWriter, r *http.Request, token string, expires time.Time) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: token, Path: "/api/v1", Expires: expires, HttpOnly: true, SameSite: http.SameSiteStrictMode,
		Secure: r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

func showSession(w http.ResponseWriter, r *http.Request) error { return reply(w, callerOf(caller(r))) }

func (s *server) openSession(w http.ResponseWriter, r *http.Request) (err error) {
	if r.Header.Get(consoleHeader) == "" {
		return fmt.Errorf("%w: a session needs the header %s", access.ErrDenied, consoleHeader)
	}
	var in SignIn
	if err := readLogin(w, r, &in); err != nil {
		return err
	}
	var id access.Identity
	if in.Token != "" {
		id, err = s.Access.Identify(in.Token, r.RemoteAddr)
	} else {
		in.Token, id, err = s.Access.Login(r.Context(), in.Eauth, in.Username, in.Password, r.RemoteAddr)
	}
	if err != nil {
		return err
	}
	setCookie(w, r, in.Token, id.Expires)
	return reply(w, callerOf(id))
}

// endSession revokes the token of a login. One that was pasted may be in use elsewhere, and is only forgotten.
func (s *server) endSession(w http.ResponseWriter, r *http.Request) error {
	if caller(r).Eauth != "" {
		if _, err := s.Access.Logout(r.Context(), caller(r)); err != nil {
			return err
		}
	}
	setCookie(w, r, "", time.Unix(1, 0))
	return reply(w, callerOf(caller(r)))
}
