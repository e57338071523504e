// Package slack posts messages to Slack, by an incoming webhook or with an API key.
// Outside text in a message mentions nobody and links to nothing, and secrets are masked.
package slack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family. It needs config.get and http.query.
func Functions() []orchestrate.Function {
	return []orchestrate.Function{
		orchestrate.Define(orchestrate.About{Kind: orchestrate.Module, Name: "slack.post_message", Help: "Post a message to Slack with an API key."}, send[postArgs]),
		orchestrate.Define(orchestrate.About{Kind: orchestrate.Module, Name: "slack.call_hook", Help: "Post a message to Slack by an incoming webhook."}, send[hookArgs]),
		orchestrate.Define(orchestrate.About{Kind: orchestrate.State, Name: "slack.post_message", Help: "Post a message to Slack, with api_key or by webhook."}, postState),
	}
}

type postArgs struct {
	Channel     value.String  `arg:"channel,required" help:"a channel's name or id, or @user"`
	Message     value.String  `arg:"message,required" help:"the text"`
	FromName    value.String  `arg:"from_name" help:"the name to post under"`
	APIKey      value.String  `arg:"api_key" help:"the token; by default slack.api_key from the settings or the pillar"`
	Icon        value.String  `arg:"icon" help:"the address of an image to post under"`
	Attachments value.List    `arg:"attachments" help:"attachments, in Slack's form"`
	Blocks      value.List    `arg:"blocks" help:"blocks, in Slack's form"`
	Timeout     time.Duration `arg:"timeout" default:"30" help:"how long each try may take"`
}

type hookArgs struct {
	Message    value.String  `arg:"message,required" help:"the text"`
	Attachment value.String  `arg:"attachment" help:"text to set apart below the message"`
	Color      value.String  `arg:"color" default:"good" help:"the attachment's color: good, warning, danger or #RRGGBB"`
	Short      bool          `arg:"short" help:"the attachment is short enough to stand beside others"`
	Identifier value.String  `arg:"identifier" help:"the webhook's address, or what follows /services/ in it; by default slack.hook from the settings or the pillar"`
	Channel    value.String  `arg:"channel" help:"another channel than the webhook's own"`
	Username   value.String  `arg:"username" help:"the name to post under"`
	IconEmoji  value.String  `arg:"icon_emoji" help:"the emoji to post under"`
	Timeout    time.Duration `arg:"timeout" default:"30" help:"how long each try may take"`
}

type poster interface {
	post(context.Context, *orchestrate.Call) (post, error)
}

func send[A poster](ctx context.Context, call *orchestrate.Call, a A) (orchestrate.Result, error) {
	p, err := a.post(ctx, call)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return p.send(ctx, call)
}

type stateArgs struct {
	Name       value.String  `arg:"name" help:"names the message in the result"`
	Message    value.String  `arg:"message,required" help:"the text"`
	Channel    value.String  `arg:"channel" help:"a channel's name or id, or @user; a webhook has one of its own"`
	APIKey     value.String  `arg:"api_key" help:"the token; by default slack.api_key from the settings or the pillar"`
	Webhook    value.String  `arg:"webhook" help:"the webhook's address, or what follows /services/ in it; by default slack.hook"`
	FromName   value.String  `arg:"from_name|username" help:"the name to post under"`
	Icon       value.String  `arg:"icon" help:"the address of an image to post under"`
	IconEmoji  value.String  `arg:"icon_emoji" help:"the emoji to post under"`
	Attachment value.String  `arg:"attachment" help:"text to set apart below the message"`
	Color      value.String  `arg:"color" default:"good" help:"the attachment's color: good, warning, danger or #RRGGBB"`
	Short      bool          `arg:"short" help:"the attachment is short enough to stand beside others"`
	Timeout    time.Duration `arg:"timeout" default:"30" help:"how long each try may take"`
}

func postState(ctx context.Context, call *orchestrate.Call, a stateArgs) (orchestrate.Result, error) {
	p, err := a.post(ctx, call)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if call.Test {
		return orchestrate.Result{Verdict: orchestrate.WouldChange, Comment: value.Concat(value.Str("Would post to Slack: "), a.Message)}, nil
	}
	result, err := p.send(ctx, call)
	if result.Verdict == orchestrate.OK {
		result.Comment = value.Concat(value.Str("Sent message: "), a.Name)
	}
	return orchestrate.Result{Verdict: result.Verdict, Comment: result.Comment}, err
}

func (a stateArgs) post(ctx context.Context, call *orchestrate.Call) (p post, err error) {
	if a.APIKey.Len() > 0 && a.Webhook.Len() > 0 {
		return p, errors.New("give api_key or webhook, not both")
	}
	if a.Webhook.Len() == 0 {
		if a.APIKey, err = setting(ctx, call, "api_key", a.APIKey); err != nil {
			return p, err
		}
	}
	if a.APIKey.Len() > 0 {
		p, err = postArgs{Channel: a.Channel, Message: a.Message, APIKey: a.APIKey, Timeout: a.Timeout}.post(ctx, call)
	} else {
		p, err = hookArgs{Channel: a.Channel, Message: a.Message, Identifier: a.Webhook, Timeout: a.Timeout}.post(ctx, call)
	}
	if errors.Is(err, errNoHook) {
		err = fmt.Errorf("give api_key or webhook, or set slack.api_key or slack.hook %s", where)
	}
	looks := fields(value.F("username", a.FromName), value.F("icon_url", a.Icon), value.F("icon_emoji", a.IconEmoji))
	p.payload = attach(p.payload, a.Attachment, a.Color, a.Short).Merge(looks)
	_, unsafe := defuse("", p.payload)
	return p, cmp.Or(err, unsafe)
}
