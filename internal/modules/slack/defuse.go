package slack

import (
	"net/url"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// gap is a space without width. Slack recognises nothing that has one in it.
const gap = "\u200b"

var (
	// recognised matches the sign and what follows it in a mention, a domain or an address.
	recognised = lazy.Regexp(`([@.:])([\pL/])`)
	pastHost   = lazy.Regexp(`^\w+://[^/?#]+[/?#]`)
	addressKey = lazy.Regexp(`(url|link|icon)$`)
)

// defuse returns the value of a key in a payload as it may be sent.
func defuse(key string, v value.Value) (_ value.Value, err error) {
	switch v := v.(type) {
	case value.String:
		return defuseField(key, v)
	case value.List:
		items := v.Items()
		for i, item := range items {
			if items[i], err = defuse(key, item); err != nil {
				return nil, err
			}
		}
		return value.NewList(items...), nil
	case value.Map:
		var b value.MapBuilder
		for k, item := range v.All() {
			name, _ := k.(value.String)
			if key, err = guard.Trusted(name, "would choose the parts of a Slack message"); err != nil {
				return nil, err
			}
			if item, err = defuse(key, item); err != nil {
				return nil, err
			}
			b.Put(k, item)
		}
		return b.Map(), nil
	}
	return v, nil
}

func defuseField(key string, s value.String) (value.Value, error) {
	switch key {
	case "channel":
		return s, nil
	case "type", "range", "user_id", "usergroup_id":
		_, err := guard.Trusted(s, "would choose the parts of a Slack message")
		return s, err
	}
	var text strings.Builder
	for stretch, marks := range s.Stretches() {
		link, inLink := openLink(text.String())
		if addressKey().MatchString(key) {
			link, inLink = text.String(), true
		}
		switch {
		case marks&value.Secret != 0:
			stretch = value.Mask
		case marks&value.Outside == 0:
		case !inLink:
			stretch = inert(text.String(), stretch)
		case pastHost().MatchString(link):
			stretch = strings.NewReplacer("%2F", "/", "+", "%20").Replace(url.QueryEscape(stretch))
		default:
			return nil, guard.Refuse(s, "would choose whom Slack mentions, or the host of a link")
		}
		text.WriteString(stretch)
	}
	return value.Str(text.String()), nil
}

// openLink returns the start of the link or mention, as in <https://..., in which text ends.
func openLink(text string) (link string, open bool) {
	i := strings.LastIndexAny(text, "<>| \n")
	return text[i+1:], i >= 0 && text[i] == '<'
}

// inert spells outside text so that Slack only shows it.
func inert(before, text string) string {
	text = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text)
	text = recognised().ReplaceAllString(text, "${1}"+gap+"${2}")
	if strings.HasSuffix(before, "@") {
		text = gap + text
	}
	if strings.HasSuffix(text, "@") {
		text += gap
	}
	return text
}
