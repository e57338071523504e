package pillar

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/errs"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/value"
)

// hole is a place in a URL for the minion's id, or for a grain.
var hole = lazy.Regexp(`%s|<[^<>]*>`)

func (j *job) prepareHTTP(q *question) error {
	source := q.source.HTTP
	shown, _, _ := strings.Cut(source.URL.String(), "?") // a query may hold a token
	q.name += " " + shown
	address, err := j.fillURL(source)
	q.inputs = value.Str(address)
	q.ask = func(ctx context.Context) (value.Map, []reading, error) {
		body, err := j.get(ctx, address, source)
		if err != nil {
			return value.Map{}, nil, err
		}
		v, err := saltyaml.LoadJSON(value.Str(body))
		if source.Namespace != "" {
			v = value.NewMap(value.F(source.Namespace, v))
		}
		data, err := asPillar(v, err)
		return data, nil, err
	}
	return err
}

// fillURL escapes what the minion supplies, so that it stays within one element
// of the path, or one value of the query.
func (j *job) fillURL(source config.HTTPSource) (address string, err error) {
	address = hole().ReplaceAllStringFunc(source.URL.Text(), func(found string) string {
		var v value.Value = j.id
		if found != "%s" {
			if !source.WithGrains {
				return found
			}
			v, _ = traverse.Get(j.Grains, strings.Trim(found, "<>"), "")
		}
		text := pyfmt.Str(v).Text()
		if v == nil || strings.Trim(text, ".") == "" {
			err = fmt.Errorf("the minion has no usable value for %s", found)
		}
		return strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	})
	return address, err
}

func (j *job) get(ctx context.Context, address string, source config.HTTPSource) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", errs.WithoutURL(err)
	}
	for name, v := range source.Headers.All() {
		request.Header.Set(pyfmt.Str(name).Text(), pyfmt.Str(v).Text())
	}
	if source.Username != "" {
		request.SetBasicAuth(source.Username, source.Password)
	}
	response, err := j.client.Do(request)
	if err != nil {
		return "", errs.WithoutURL(err)
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return "", fmt.Errorf("the server answered %s", response.Status)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, saltyaml.MaxBytes+1))
	if len(body) > saltyaml.MaxBytes {
		return "", fmt.Errorf("its answer is larger than %d MiB", saltyaml.MaxBytes>>20)
	}
	return string(body), err
}
