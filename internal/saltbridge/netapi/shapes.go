package netapi

import (
	"errors"

	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// unspeakable finds what Python writes for numbers that JSON lacks, and strings so as to pass over them.
var unspeakable = lazy.Regexp(`"(?:[^"\\]|\\.)*"|NaN|-?Infinity`)

// parse reads a JSON object from Salt, as outside text.
func parse(text string) (value.Map, error) {
	v, err := value.ParseJSON(text, value.Outside)
	if err != nil {
		v, err = value.ParseJSON(unspeakable().ReplaceAllStringFunc(text, func(found string) string {
			if found[0] == '"' {
				return found
			}
			return "null"
		}), value.Outside)
	}
	m, ok := v.(value.Map)
	if err == nil && !ok {
		err = errors.New("it is no JSON object")
	}
	return m, err
}

// Text returns the string under a key, or "".
func Text(m value.Map, key string) string {
	s, _ := m.Get(key).(value.String)
	return s.Text()
}

// Within returns the map under a path of keys, or an empty one.
func Within(v value.Value, keys ...string) value.Map {
	m, _ := v.(value.Map)
	for _, key := range keys {
		m, _ = m.Get(key).(value.Map)
	}
	return m
}

// Lowstate returns a call of a function through one of salt-api's clients.
func Lowstate(client, fun string, args value.List, kwargs value.Map) value.Map {
	return value.NewMap(value.F("client", value.Str(client)), value.F("fun", value.Str(fun)), value.F("arg", args), value.F("kwarg", kwargs))
}

// CachedJob returns the call that reads a job in Salt's job cache. Its result has the returns under "Result", by minion.
func CachedJob(jid string) value.Map {
	return Lowstate("runner", "jobs.list_job", value.List{}, value.NewMap(value.F("jid", value.Str(jid))))
}
