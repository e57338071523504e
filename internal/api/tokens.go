package api

import (
	"cmp"
	"net/http"
	"time"

	"github.com/natron/natron/internal/access"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

const (
	// DefaultTokenLife is how long a token lasts unless its maker says.
	DefaultTokenLife = "90d"
	// maxLoginBody is small, as anyone may send one.
	maxLoginBody = 16 << 10
)

// NewToken asks for a token.
type NewToken struct {
	User   string   `json:"user"`
	Groups []string `json:"groups,omitempty"`
	Scopes []string `json:"scopes"`
	// ExpiresIn is a duration such as 12h or 30d.
	ExpiresIn string `json:"expires_in,omitempty"`
}

// Token describes a token.
type Token struct {
	ID string `json:"id"`
	// Text is the token itself, given only when it is made.
	Text      string    `json:"token,omitempty"`
	User      string    `json:"user"`
	Groups    []string  `json:"groups,omitempty"`
	Scopes    []string  `json:"scopes,omitempty"`
	Eauth     string    `json:"eauth,omitempty"`
	CreatedBy string    `json:"created_by"`
	Created   time.Time `json:"created"`
	Expires   time.Time `json:"expires"`
}

// Credentials ask for a login.
type Credentials struct {
	Eauth    string `json:"eauth"`
	Username string `json:"username"`
	Password string `json:"password"`
}

// Session answers a login.
type Session struct {
	Token   string     `json:"token"`
	User    string     `json:"user"`
	Groups  []string   `json:"groups,omitempty"`
	Perms   value.List `json:"perms"`
	Expires time.Time  `json:"expires"`
}

func tokenOf(t access.Token, text string) Token {
	return Token{t.ID, text, t.User, t.Groups, t.Scopes, t.Eauth, t.CreatedBy, t.Created, t.Expires}
}

func (s *server) createToken(w http.ResponseWriter, r *http.Request) error {
	var in NewToken
	if err := readJSON(w, r, &in); err != nil {
		return err
	}
	life, err := coerce.Duration(value.Str(cmp.Or(in.ExpiresIn, DefaultTokenLife)))
	if err != nil {
		return statusf(http.StatusBadRequest, "the token's life: %w", err)
	}
	text, token, err := s.Access.Create(r.Context(), caller(r), access.Spec{User: in.User, Groups: in.Groups, Scopes: in.Scopes, Life: life})
	if err != nil {
		return err
	}
	return reply(w, tokenOf(token, text))
}

func (s *server) listTokens(w http.ResponseWriter, _ *http.Request) error {
	tokens := []Token{}
	for _, t := range s.Access.Tokens() {
		tokens = append(tokens, tokenOf(t, ""))
	}
	return reply(w, tokens)
}

func (s *server) revokeToken(w http.ResponseWriter, r *http.Request) error {
	token, err := s.Access.Revoke(r.Context(), caller(r), r.PathValue("id"))
	if err != nil {
		return err
	}
	return reply(w, tokenOf(token, ""))
}

func readLogin(w http.ResponseWriter, r *http.Request, into any) error {
	if r.ContentLength < 0 || r.ContentLength > maxLoginBody {
		return statusf(http.StatusRequestEntityTooLarge, "a login needs a Content-Length of at most %d", maxLoginBody)
	}
	return readJSON(w, r, into)
}

func (s *server) login(w http.ResponseWriter, r *http.Request) error {
	var in Credentials
	if err := readLogin(w, r, &in); err != nil {
		return err
	}
	token, id, err := s.Access.Login(r.Context(), in.Eauth, in.Username, in.Password, r.RemoteAddr)
	if err != nil {
		return err
	}
	return reply(w, Session{token, id.User, id.Groups, id.Perms, id.Expires})
}

func (s *server) logout(w http.ResponseWriter, r *http.Request) error {
	token, err := s.Access.Logout(r.Context(), caller(r))
	if err != nil {
		return err
	}
	return reply(w, tokenOf(token, ""))
}
