package ingest

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/natron/natron/value"
)

// MaxBatch is the most CloudEvents in one request.
const MaxBatch = 1000

// cloudEvents returns the data of each event in a request. A CloudEvent, in any of
// the three modes, has its attributes and its data under "cloudevent".
func cloudEvents(media string, header http.Header, data value.Map) ([]value.Map, error) {
	post := data.Get("post")
	switch {
	case media == "application/cloudevents-batch+json":
		return batch(data)
	case media == "application/cloudevents+json":
		event, err := structured(post)
		return []value.Map{data.With("cloudevent", event)}, err
	case header.Get("Ce-Specversion") == "":
		return []value.Map{data}, nil
	}
	var attributes value.MapBuilder
	for _, name := range slices.Sorted(maps.Keys(header)) {
		if attribute, ok := strings.CutPrefix(strings.ToLower(name), "ce-"); ok {
			text, err := url.PathUnescape(header.Get(name))
			if err != nil {
				return nil, fmt.Errorf("the header %s is not percent-encoded: %w", name, err)
			}
			attributes.Set(attribute, value.Str(text))
		}
	}
	if media != "" {
		attributes.Set("datacontenttype", value.Str(header.Get("Content-Type")))
	}
	if !isJSON(media) && !value.Truth(post) {
		post = data.Get("body")
	}
	attributes.Set("data", post)
	event, err := structured(attributes.Map())
	return []value.Map{data.With("cloudevent", event)}, err
}

func batch(data value.Map) ([]value.Map, error) {
	items, ok := data.Get("post").(value.List)
	if !ok || items.Len() > MaxBatch {
		return nil, fmt.Errorf("a batch of CloudEvents is a JSON array of at most %d", MaxBatch)
	}
	events := make([]value.Map, items.Len())
	for i, item := range items.All() {
		event, err := structured(item)
		if err != nil {
			return nil, fmt.Errorf("item %d of the batch: %w", i, err)
		}
		events[i] = data.With("post", item).With("body", value.Str(string(value.JSON(item)))).With("cloudevent", event)
	}
	return events, nil
}

func structured(v value.Value) (value.Map, error) {
	event, _ := v.(value.Map)
	for _, name := range []string{"specversion", "id", "source", "type"} {
		if text, _ := event.Get(name).(value.String); text.Len() == 0 {
			return event, errors.New("a CloudEvent needs the attribute " + name + ", as a string")
		}
	}
	if encoded, ok := event.Get("data_base64").(value.String); ok {
		raw, err := base64.StdEncoding.DecodeString(encoded.Text())
		if err != nil {
			return event, fmt.Errorf("the CloudEvent's data_base64: %w", err)
		}
		event = event.Without("data_base64").With("data", value.Str(string(raw)))
	}
	return event, nil
}
