package ingest

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"
)

// The errors for a body that is not malformed, and still cannot be taken.
var (
	ErrTooLarge = fmt.Errorf("the body is larger than the limit of %d MiB", MaxBody>>20)
	ErrEncoding = errors.New("the only Content-Encoding that is taken is gzip")
)

// inflate undoes a body's Content-Encoding.
func inflate(encoding, body string) (string, error) {
	switch strings.ToLower(strings.TrimSpace(encoding)) {
	case "", "identity":
		return body, nil
	case "gzip", "x-gzip":
	default:
		return "", ErrEncoding
	}
	var plain strings.Builder
	r, err := gzip.NewReader(strings.NewReader(body))
	if err == nil {
		_, err = io.Copy(&plain, io.LimitReader(r, MaxBody+1))
	}
	switch {
	case err != nil:
		return "", fmt.Errorf("the body is not gzip, as its Content-Encoding says: %w", err)
	case plain.Len() > MaxBody:
		return "", fmt.Errorf("unpacked, %w", ErrTooLarge)
	}
	return plain.String(), nil
}
