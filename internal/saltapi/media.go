package saltapi

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

const (
	// maxBody is Salt's own limit. Anyone may send a login, so that has less.
	maxBody, maxLoginBody = 1 << 20, 16 << 10
	bodyTimeout           = 10 * time.Second
	maxChunks             = 1000
)

// format is that of an answer.
type format int

const (
	asJSON format = iota
	asYAML
)

// negotiate returns the format that Accept headers like best, and false if they allow neither.
func negotiate(accept []string) (best format, ok bool) {
	var most float64
	for item := range strings.SplitSeq(cmp.Or(strings.Join(accept, ","), "*/*"), ",") {
		media, params, _ := mime.ParseMediaType(item)            // what cannot be read matches nothing
		q, _ := strconv.ParseFloat(cmp.Or(params["q"], "1"), 64) // or weighs nothing
		if strings.HasSuffix(media, "*") {
			q *= 0.9999 // a name beats a wildcard of the same weight
		}
		switch {
		case !(q > most):
		case isYAML(media):
			best, most = asYAML, q
		case media == "application/json", media == "application/*", media == "*/*":
			best, most = asJSON, q
		}
	}
	return best, most > 0
}

func isYAML(media string) bool {
	return media == "application/x-yaml" || media == "application/yaml" || media == "text/yaml"
}

func (x *exchange) write(status int, body value.Value) {
	media, text := "application/json", ""
	if x.format == asYAML {
		media, text = "application/x-yaml", saltyaml.Dump(body, saltyaml.DumpOptions{SortKeys: true}).String()
	} else {
		text = string(value.JSON(body))
	}
	x.w.Header().Set("Content-Type", media)
	x.w.Header().Set("X-Content-Type-Options", "nosniff")
	x.w.WriteHeader(status)
	_, _ = io.WriteString(x.w, text) // the caller has gone
}

// reply sends a success, in the envelope that Salt gives nearly all.
func (x *exchange) reply(returned value.Value, more ...value.Field) error {
	x.write(http.StatusOK, value.NewMap(append(more, value.F("return", returned))...))
	return nil
}

// chunks reads a body of one map, or a list of them.
func (x *exchange) chunks(limit int64) ([]value.Map, error) {
	conn := http.NewResponseController(x.w)
	_ = conn.SetReadDeadline(time.Now().Add(bodyTimeout)) // every listener of ours supports it
	body, err := io.ReadAll(http.MaxBytesReader(x.w, x.r.Body, limit))
	switch _, tooLarge := errors.AsType[*http.MaxBytesError](err); {
	case tooLarge:
		return nil, refusef(http.StatusRequestEntityTooLarge, "the body is larger than the limit of %d KiB", limit>>10)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refusef(http.StatusRequestTimeout, "the body did not arrive within %s", bodyTimeout)
	case err != nil:
		return nil, invalidf("read the body: %v", err)
	}
	_ = conn.SetReadDeadline(time.Time{})
	return parseChunks(x.r.Header.Get("Content-Type"), string(body))
}

func parseChunks(contentType, body string) ([]value.Map, error) {
	var parsed value.Value
	var err error
	body = strings.TrimPrefix(body, "\ufeff")
	switch media, _, _ := mime.ParseMediaType(contentType); {
	case strings.TrimSpace(body) == "":
	case media == "application/json", media == "text/plain":
		parsed, err = value.ParseJSON(body, 0)
	case isYAML(media):
		parsed, err = saltyaml.Load(value.Str(body))
	case media == "application/x-www-form-urlencoded":
		parsed, err = parseForm(body)
	default:
		return nil, refusef(http.StatusNotAcceptable,
			"Content-Type is %q, and must be application/json, application/x-yaml or application/x-www-form-urlencoded", contentType)
	}
	if err != nil {
		return nil, invalidf("the body cannot be read: %v", err)
	}
	var chunks []value.Map
	for i, item := range callargs.List(parsed).All() {
		chunk, ok := item.(value.Map)
		if !ok {
			return nil, invalidf("item %d of the body must be a map, and is of type %s", i+1, value.TypeName(item))
		}
		chunks = append(chunks, chunk)
	}
	if len(chunks) == 0 {
		return nil, invalidf("the body is empty, and must be a map or a list of maps")
	}
	return chunks, nil
}

var formEscape = lazy.Regexp(`%[[:xdigit:]]{2}|[%;]`)

// parseForm is as lenient as Python, since people type `curl -d batch=50%`.
func parseForm(body string) (value.Map, error) {
	fields, err := url.ParseQuery(formEscape().ReplaceAllStringFunc(strings.TrimRight(body, "\r\n"), func(found string) string {
		if len(found) == 1 {
			return url.QueryEscape(found)
		}
		return found
	}))
	var form value.MapBuilder
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		var items []value.Value
		for _, text := range fields[name] {
			switch {
			case text == "":
			case name == "arg", name == "kwarg":
				items = append(items, parseWord(value.Str(text)))
			default:
				items = append(items, value.Str(text))
			}
		}
		switch {
		case len(items) > 1, len(items) == 1 && name == "arg":
			form.Set(name, value.NewList(items...))
		case len(items) == 1:
			form.Set(name, items[0])
		}
	}
	return form.Map(), err
}

// parseWord reads a positional argument as a command line's is read. Whatever is
// not text, or spells key=value, stays as it is.
func parseWord(word value.Value) value.Value {
	if text, ok := word.(value.String); ok {
		if args, _ := callargs.Parse([]string{text.Text()}); args.Len() == 1 {
			return args.At(0)
		}
	}
	return word
}
