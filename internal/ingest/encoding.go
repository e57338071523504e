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

// A name in another encoding would be stored, and then equal nothing that a rule compares it with.
var (
	errNotUTF8 = errors.New("the JSON is refused: it is not valid UTF-8; send it as UTF-8")
	errUTF16   = errors.New("the JSON is refused: it is in UTF-16; send it as UTF-8")
)

// isUTF16JSON reports whether text begins as a JSON object or array does in UTF-16. After
// a byte order mark the zero bytes may be missing, as `curl -d @FILE` drops them.
func isUTF16JSON(text string) bool {
	switch {
	case strings.HasPrefix(text, "\xff\xfe"), strings.HasPrefix(text, "\xfe\xff"):
		text = text[2:]
	case len(text) < 4 || !isWideASCII(text[:2]) || !isWideASCII(text[2:4]):
		return false
	}
	text = strings.TrimLeft(text, " \t\r\n\x00")
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

// resemblesJSON reports whether text was meant as a JSON object, or a list of them, even if it is not one.
func resemblesJSON(text string) bool {
	start := trimStart(text)
	if strings.HasPrefix(start, "//") || strings.HasPrefix(start, "/*") { // a comment
		return strings.Contains(start, `"`) && strings.Contains(start, "{")
	}
	return isUTF16JSON(text) || strings.HasPrefix(trimStart(strings.TrimPrefix(start, "[")), "{")
}

func trimStart(text string) string { return strings.TrimLeft(text, " \t\r\n\ufeff") }

func isWideASCII(pair string) bool { return (pair[0] == 0) != (pair[1] == 0) }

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
