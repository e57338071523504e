package ingest

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"mime/multipart"
	"slices"
	"strings"

	"github.com/natron/natron/value"
)

// MaxFields is the most fields in a form. For a plain one net/url sees to that.
const MaxFields = 10_000

// parseMultipart reads a form as [parseForm] does. A file becomes a map.
func parseMultipart(body, boundary string) (value.Value, error) {
	fields, parts := map[string][]value.Value{}, multipart.NewReader(strings.NewReader(body), boundary)
	for n := 1; ; n++ {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // a wrapped EOF is a body that was cut short
			break
		}
		var content strings.Builder
		if err == nil {
			_, err = io.Copy(&content, part)
		}
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.New("the form is refused: it ends before its last boundary")
		case err != nil:
			return nil, fmt.Errorf("the form is refused: part %d: %w", n, err)
		case n > MaxFields:
			return nil, fmt.Errorf("the form is refused: it has more than %d fields", MaxFields)
		}
		var field value.Value = value.Str(content.String())
		if part.FileName() != "" {
			field = value.NewMap(
				value.F("filename", value.Str(part.FileName())), value.F("content_type", value.Str(part.Header.Get("Content-Type"))), value.F("content", field),
			)
		}
		fields[part.FormName()] = append(fields[part.FormName()], field)
	}
	var form value.MapBuilder
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		if given := fields[name]; len(given) == 1 {
			form.Set(name, given[0])
		} else {
			form.Set(name, value.NewList(given...))
		}
	}
	return form.Map(), nil
}
