package hooks

import (
	"cmp"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"net/http"
	"slices"
	"strings"

	"github.com/natron/natron/internal/suggest"
)

// scheme is how one kind of sender proves itself.
type scheme struct {
	// header holds the proof.
	header string
	// form is how a proof looks, for a sender whose own cannot be read.
	form string
	// claim reads the proof.
	claim func(proof string, h http.Header) claim
	// digest is nil where the proof is the secret itself.
	digest func() hash.Hash
	decode func(string) ([]byte, error)
	key    func(secret string) ([]byte, error)
	// timed says that the signature covers a timestamp.
	timed bool
	// The delivery id is in idHeader, or in the body's idField.
	idHeader, idField string
}

// claim is what a request says of itself.
type claim struct {
	// One of proofs must be right. A sender gives several while it rotates its secret.
	proofs []string
	// signed comes before the body in the signed text.
	signed, timestamp string
}

func asIs(text string) ([]byte, error) { return []byte(text), nil }

// after returns the rest of each part of a list that starts with prefix.
func after(list, separator, prefix string) (rests []string) {
	for part := range strings.SplitSeq(list, separator) {
		if rest, ok := strings.CutPrefix(strings.TrimSpace(part), prefix); ok {
			rests = append(rests, rest)
		}
	}
	return rests
}

// signing returns the scheme of a hex HMAC-SHA256 of the body.
func signing(header, prefix string) scheme {
	separator := ","
	if strings.Contains(prefix, separator) {
		separator = "\n" // which no header has, so that all of it is one proof
	}
	return scheme{header: header, form: prefix + "SIGNATURE", digest: sha256.New, decode: hex.DecodeString, key: asIs, claim: func(proof string, _ http.Header) claim {
		return claim{proofs: after(proof, separator, prefix)}
	}}
}

// stamped has the signature cover a header's timestamp, spelt into format.
func (s scheme) stamped(header, format string) scheme {
	plain := s.claim
	s.timed, s.claim = true, func(proof string, h http.Header) claim {
		return claim{plain(proof, h).proofs, fmt.Sprintf(format, h.Get(header)), h.Get(header)}
	}
	return s
}

func showing(header string) scheme {
	return scheme{header: header, decode: asIs, key: asIs, claim: func(proof string, _ http.Header) claim { return claim{proofs: []string{proof}} }}
}

// authorizing returns the scheme of an Authorization header.
func authorizing(kind string) scheme {
	s := showing("Authorization")
	s.form = kind + " CREDENTIALS"
	s.claim = func(proof string, _ http.Header) claim {
		if given, rest, _ := strings.Cut(proof, " "); strings.EqualFold(given, kind) {
			return claim{proofs: []string{strings.TrimSpace(rest)}}
		}
		return claim{}
	}
	return s
}

func (e entry) scheme() (s scheme, err error) {
	takes := map[string]string{"grafana": "header timestamp_header", "hmac": "header timestamp_header algorithm encoding prefix", "token": "header", "basic": "username"}
	for _, option := range [][2]string{
		{"header", e.header}, {"timestamp_header", e.timestampHeader}, {"algorithm", e.algorithm}, {"encoding", e.encoding}, {"prefix", e.prefix}, {"username", e.username},
	} {
		if option[1] != "" && !slices.Contains(strings.Fields(takes[e.verify]), option[0]) {
			err = fmt.Errorf("%s has no effect with verify: %s", option[0], e.verify)
		}
	}
	s, unknown := e.vendor()
	return s, cmp.Or(unknown, err)
}

func (e entry) vendor() (s scheme, err error) {
	switch e.verify {
	case "github":
		s = signing("X-Hub-Signature-256", "sha256=")
		s.idHeader = "X-GitHub-Delivery"
	case "gitlab":
		s = showing("X-Gitlab-Token")
	case "standard":
		s = standard()
	case "stripe":
		s = signing("Stripe-Signature", "t=TIME,v1=")
		s.timed, s.idField, s.claim = true, "id", func(proof string, _ http.Header) claim {
			t := cmp.Or(after(proof, ",", "t=")...)
			return claim{after(proof, ",", "v1="), t + ".", t}
		}
	case "slack":
		s = signing("X-Slack-Signature", "v0=").stamped("X-Slack-Request-Timestamp", "v0:%s:")
		s.idField = "event_id"
	case "pagerduty":
		s = signing("X-PagerDuty-Signature", "v1=")
		s.idHeader = "X-Webhook-Id"
	case "grafana":
		e.header = cmp.Or(e.header, "X-Grafana-Alerting-Signature")
		return e.hmac()
	case "hmac":
		return e.hmac()
	case "token":
		if s = authorizing("Bearer"); e.header != "" && !strings.EqualFold(e.header, s.header) {
			s = showing(e.header)
		}
	case "basic":
		s = e.basic()
	default:
		senders := strings.Fields("github gitlab standard stripe slack pagerduty grafana hmac token basic")
		err = fmt.Errorf("verify is %q, and must be one of %s%s", e.verify, strings.Join(senders, ", "), suggest.Hint(e.verify, senders))
	}
	return s, err
}

func standard() scheme {
	s := signing("Webhook-Signature", "v1,")
	s.timed, s.idHeader, s.decode = true, "Webhook-Id", base64.StdEncoding.DecodeString
	s.claim = func(proof string, h http.Header) claim {
		t := h.Get("Webhook-Timestamp")
		return claim{after(proof, " ", "v1,"), h.Get("Webhook-Id") + "." + t + ".", t}
	}
	s.key = func(secret string) ([]byte, error) {
		key, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimPrefix(secret, "whsec_"), "="))
		if err != nil || len(key) == 0 {
			return nil, errors.New("a Standard Webhooks secret is whsec_ and then base64")
		}
		return key, nil
	}
	return s
}

func (e entry) basic() scheme {
	s := authorizing("Basic")
	s.decode, s.key = base64.StdEncoding.DecodeString, func(secret string) ([]byte, error) {
		if e.username != "" {
			return asIs(e.username + ":" + secret)
		}
		if _, password, _ := strings.Cut(secret, ":"); password == "" {
			return nil, errors.New("basic needs a username, or a secret of the form user:password")
		}
		return asIs(secret)
	}
	return s
}

func (e entry) hmac() (scheme, error) {
	if e.header == "" {
		return scheme{}, errors.New("hmac needs the header that holds the signature")
	}
	s := signing(e.header, e.prefix)
	if e.timestampHeader != "" {
		s = s.stamped(e.timestampHeader, "%s:")
	}
	digests := map[string]func() hash.Hash{"sha1": sha1.New, "sha256": sha256.New, "sha512": sha512.New}
	if s.digest = digests[cmp.Or(e.algorithm, "sha256")]; s.digest == nil {
		return s, fmt.Errorf("algorithm is %q, and must be sha256, sha512 or sha1", e.algorithm)
	}
	switch e.encoding {
	case "", "hex":
	case "base64":
		s.decode = base64.StdEncoding.DecodeString
	default:
		return s, fmt.Errorf("encoding is %q, and must be hex or base64", e.encoding)
	}
	return s, nil
}
