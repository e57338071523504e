package slack

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const (
	usualAPI   = "https://slack.com/api"
	usualHooks = "https://hooks.slack.com/services/"
	where      = "in the settings or the pillar"
	retries    = 2
)

var (
	errNoHook = errors.New("give the webhook as identifier, or set slack.hook " + where)
	// addressed matches what needs no # before it: a name that has its sign, or an id.
	addressed = lazy.Regexp(`^[#@]|^[CDGU][A-Z0-9]{8,}$`)
)

// post is a message and where it goes. Without a token, that is a webhook.
type post struct {
	address, token value.String
	payload        value.Map
	timeout        time.Duration
}

func (a postArgs) post(ctx context.Context, call *orchestrate.Call) (p post, err error) {
	if p.token, err = setting(ctx, call, "api_key", a.APIKey); err != nil {
		return p, err
	}
	api, err := setting(ctx, call, "api_url", value.String{})
	switch {
	case err != nil:
		return p, err
	case p.token.Len() == 0:
		return p, errors.New("give api_key, or set slack.api_key " + where)
	case a.Channel.Len() == 0:
		return p, errors.New("with an API key, channel must say where to post")
	case api.Len() == 0:
		api = value.Str(usualAPI)
	}
	if !addressed().MatchString(a.Channel.Text()) {
		a.Channel = value.Concat(value.Str("#"), a.Channel)
	}
	p.address, p.timeout = value.Str(strings.TrimSuffix(api.Text(), "/")+"/chat.postMessage"), a.Timeout
	p.payload = fields(
		value.F("channel", a.Channel), value.F("text", a.Message), value.F("username", a.FromName), value.F("icon_url", a.Icon),
		value.F("attachments", a.Attachments), value.F("blocks", a.Blocks),
	)
	return p, nil
}

func (a hookArgs) post(ctx context.Context, call *orchestrate.Call) (post, error) {
	hook, err := setting(ctx, call, "hook", a.Identifier)
	switch {
	case err != nil:
		return post{}, err
	case hook.Len() == 0:
		return post{}, errNoHook
	case !strings.Contains(hook.Text(), "://"):
		hook = value.Concat(value.Str(usualHooks), hook)
	}
	payload := fields(value.F("channel", a.Channel), value.F("text", a.Message), value.F("username", a.Username), value.F("icon_emoji", a.IconEmoji))
	return post{address: hook, payload: attach(payload, a.Attachment, a.Color, a.Short), timeout: a.Timeout}, nil
}

// setting returns what was given, or else slack.NAME or slack:NAME, as a secret.
func setting(ctx context.Context, call *orchestrate.Call, name string, given value.String) (value.String, error) {
	for _, key := range []string{"slack." + name, "slack:" + name} {
		if given.Len() > 0 {
			break
		}
		found, err := call.Invoke(ctx, orchestrate.Module, "config.get", value.Strings(key), value.Map{})
		if err != nil {
			return given, err
		}
		given, _ = found.Value.(value.String)
	}
	_, err := guard.Trusted(given, "would choose who gets the message")
	return given.Marked(value.Secret), err
}

// fields leaves out those that are empty.
func fields(all ...value.Field) value.Map {
	return value.NewMap(slices.DeleteFunc(all, func(f value.Field) bool { return !value.Truth(f.Value) })...)
}

// attach makes the payload's text the heading of an attachment, if there is one.
func attach(payload value.Map, attachment, color value.String, short bool) value.Map {
	if attachment.Len() == 0 {
		return payload
	}
	text := payload.Get("text")
	return payload.Without("text").With("attachments", value.NewList(value.NewMap(
		value.F("fallback", text), value.F("color", color), value.F("pretext", text),
		value.F("fields", value.NewList(value.NewMap(value.F("value", attachment), value.F("short", value.Bool(short))))),
	)))
}

func (p post) send(ctx context.Context, call *orchestrate.Call) (orchestrate.Result, error) {
	payload, err := defuse("", p.payload)
	if err != nil {
		return orchestrate.Result{}, err
	}
	headers := value.NewMap(value.F("Content-Type", value.Str("application/json; charset=utf-8")))
	if p.token.Len() > 0 {
		headers = headers.With("Authorization", value.Concat(value.Str("Bearer "), p.token))
	}
	sent, err := call.Invoke(ctx, orchestrate.Module, "http.query", value.NewList(p.address), value.NewMap(
		value.F("method", value.Str("POST")), value.F("header_dict", headers), value.F("data", payload),
		value.F("timeout", value.Float(p.timeout.Seconds())), value.F("retries", value.Int(retries)),
	))
	if err != nil {
		return orchestrate.Result{}, err
	}
	if err := p.refusal(sent); err != nil {
		failure := orchestrate.Failf("Slack did not take the message: %v", err)
		failure.Value = value.NewMap(value.F("res", value.Bool(false)), value.F("message", failure.Comment))
		return failure, nil
	}
	return orchestrate.Return(value.Bool(true)), nil
}

// refusal reads Slack's answer. A webhook fails by its status, and the API within its JSON.
func (p post) refusal(sent orchestrate.Result) error {
	response, _ := sent.Value.(value.Map)
	body, _ := response.Get("body").(value.String)
	if sent.Verdict != orchestrate.OK {
		return errors.New(strings.TrimSpace(fmt.Sprintf("%s %.200s", sent.Comment, body)))
	}
	if p.token.Len() == 0 {
		return nil
	}
	parsed, _ := value.ParseJSON(body.String(), value.Outside) // what is not JSON has no ok either
	switch answer, _ := parsed.(value.Map); {
	case value.Truth(answer.Get("ok")):
		return nil
	case answer.Has("error"):
		return errors.New(pyfmt.Str(answer.Get("error")).String())
	}
	return fmt.Errorf("the answer is not Slack's: %.200q", body)
}
