package hooks

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/value"
)

// Tolerance is how far a signed timestamp may be from the master's clock.
const Tolerance = 300 * time.Second

// Verifies reports whether the hook has a check of its own. h may be nil.
func (h *Hook) Verifies() bool { return h != nil && h.Sender != "" }

// Admit checks all that can be checked before the body is read.
func (h *Hook) Admit(header http.Header, now time.Time) error {
	s := h.scheme
	if header.Get(s.header) == "" {
		return fmt.Errorf("this hook needs the header %s", s.header)
	}
	c := s.claim(header.Get(s.header), header)
	if len(c.proofs) == 0 {
		return fmt.Errorf("the header %s must have the form %s", s.header, s.form)
	}
	if s.digest == nil && !h.proves(c, func(key []byte) []byte { return key }) {
		return fmt.Errorf("the header %s does not have this hook's secret", s.header)
	}
	if !s.timed {
		return nil
	}
	seconds, err := strconv.ParseInt(c.timestamp, 10, 64)
	if err != nil {
		return errors.New("the signature's timestamp is missing, or is not in seconds")
	}
	if off := now.Sub(time.Unix(seconds, 0)).Abs(); off > Tolerance {
		return fmt.Errorf("the signature's timestamp is %s from the master's clock, and may be at most %s", off.Round(time.Second), Tolerance)
	}
	return nil
}

// Verify checks the signature over the body's raw bytes, after [Hook.Admit].
func (h *Hook) Verify(header http.Header, body string) error {
	s := h.scheme
	c := s.claim(header.Get(s.header), header)
	if s.digest == nil || h.proves(c, func(key []byte) []byte {
		mac := hmac.New(s.digest, key)
		_, _ = io.WriteString(mac, c.signed) // a hash never fails
		_, _ = io.WriteString(mac, body)
		return mac.Sum(nil)
	}) {
		return nil
	}
	return fmt.Errorf("the signature in %s does not match the body and this hook's secret", s.header)
}

// proves compares every proof with what every key gives, in a time that tells nothing of either.
func (h *Hook) proves(c claim, expect func(key []byte) []byte) bool {
	right := 0
	for _, key := range h.keys {
		want := sha256.Sum256(expect(key))
		for _, proof := range c.proofs {
			if given, err := h.scheme.decode(proof); err == nil {
				got := sha256.Sum256(given)
				right |= subtle.ConstantTimeCompare(got[:], want[:])
			}
		}
	}
	return right == 1
}

// Challenge returns the WWW-Authenticate of a refusal, or "". Some senders give a password only when asked.
func (h *Hook) Challenge() string {
	if h.Sender == "basic" {
		return `Basic realm="natron"`
	}
	return ""
}

// Redact removes the secret that the hook has checked, so that it is not stored.
func (h *Hook) Redact(header http.Header) {
	if h.Verifies() && h.scheme.digest == nil {
		header.Del(h.scheme.header)
	}
}

// DeliveryID returns the id by which a repeat of an event is known, or "". h may be nil.
func (h *Hook) DeliveryID(header http.Header, tag string, data value.Map) (string, error) {
	if h != nil && h.Delivery != nil {
		id, err := h.Delivery.Eval(value.NewMap(value.F("tag", value.Str(tag)), value.F("data", data)))
		if err != nil || !value.Truth(id) && id != value.Int(0) {
			return "", err
		}
		return string(value.JSON(value.Unmarked(id, value.Secret))), nil
	}
	if h.Verifies() {
		post, _ := data.Get("post").(value.Map)
		if id, err := coerce.Text(post.Get(h.scheme.idField)); err == nil && h.scheme.idField != "" {
			return id.Text(), nil
		}
		if id := header.Get(h.scheme.idHeader); id != "" {
			return id, nil
		}
	}
	if cloud, ok := data.Get("cloudevent").(value.Map); ok {
		return value.NewList(cloud.Get("source"), cloud.Get("id")).String(), nil
	}
	return header.Get("Idempotency-Key"), nil
}
