// Package smtp sends mail. Outside text in a message adds no header and no recipient.
package smtp

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family. It needs config.option.
func Functions() []orchestrate.Function {
	about := func(kind orchestrate.Kind) orchestrate.About {
		return orchestrate.About{Kind: kind, Name: "smtp.send_msg", Help: "Send a mail."}
	}
	return []orchestrate.Function{
		orchestrate.Define(about(orchestrate.Module), sendModule),
		orchestrate.Define(about(orchestrate.State), sendState),
	}
}

// options are the arguments that the module and the state share.
type options struct {
	Subject     value.String   `arg:"subject" default:"Message from natron" help:"the subject"`
	Sender      value.String   `arg:"sender" help:"the sender's address"`
	Server      value.String   `arg:"server" help:"the server, as host or host:port"`
	UseSSL      value.Value    `arg:"use_ssl" help:"the text 'True', the default, for TLS from the start; True to insist on STARTTLS; False to use it if offered"`
	Username    value.String   `arg:"username" help:"the user to log in as"`
	Password    value.String   `arg:"password" help:"the user's password"`
	Profile     value.String   `arg:"profile" help:"a key in the settings or the pillar that holds smtp.server, smtp.tls, smtp.sender, smtp.username and smtp.password"`
	Attachments []value.String `arg:"attachments" help:"files to attach"`
	Timeout     time.Duration  `arg:"timeout" default:"60" help:"how long the sending may take"`
	VerifySSL   bool           `arg:"verify_ssl" default:"True" help:"check the server's certificate"`
	CABundle    value.String   `arg:"ca_bundle" help:"a file of the certificates to trust"`
}

type moduleArgs struct {
	Recipient []value.String `arg:"recipient,required" help:"the addresses, with commas or as a list"`
	Message   value.String   `arg:"message,required" help:"the text"`
	options
}

type stateArgs struct {
	Message   value.String   `arg:"name,required" help:"the text"`
	Recipient []value.String `arg:"recipient,required" help:"the addresses, with commas or as a list"`
	options
}

func sendModule(ctx context.Context, call *orchestrate.Call, a moduleArgs) (orchestrate.Result, error) {
	s, m, err := a.prepare(ctx, call, a.Recipient, a.Message)
	if err != nil {
		return orchestrate.Result{}, err
	}
	result, err := s.send(ctx, m)
	result.Value = value.Bool(result.Verdict == orchestrate.OK)
	return result, err
}

func sendState(ctx context.Context, call *orchestrate.Call, a stateArgs) (orchestrate.Result, error) {
	s, m, err := a.prepare(ctx, call, a.Recipient, a.Message)
	if err != nil {
		return orchestrate.Result{}, err
	}
	summary := value.Concat(value.MarkedStr(" message to "+m.recipients()+": ", value.Outside), a.Message)
	if call.Test {
		return orchestrate.Result{Verdict: orchestrate.WouldChange, Comment: value.Concat(value.Str("Would send"), summary)}, nil
	}
	result, err := s.send(ctx, m)
	if result.Verdict == orchestrate.OK {
		result.Comment = value.Concat(value.Str("Sent"), summary)
	}
	return result, err
}

// prepare finds every fault that can be found without the server.
func (o options) prepare(ctx context.Context, call *orchestrate.Call, to []value.String, text value.String) (s server, m message, err error) {
	if o.UseSSL == nil {
		o.UseSSL = value.Str("True")
	}
	if o.Profile.Len() > 0 {
		if err := o.readProfile(ctx, call); err != nil {
			return s, m, fmt.Errorf("profile %q: %w", o.Profile, err)
		}
	}
	if s, err = o.server(); err != nil {
		return s, m, err
	}
	m, err = o.message(to, text, call.Host.Now())
	return s, m, err
}

// readProfile lets the profile win over the arguments, as Salt does.
func (o *options) readProfile(ctx context.Context, call *orchestrate.Call) error {
	if _, err := guard.Trusted(o.Profile, "would choose the mail server"); err != nil {
		return err
	}
	found, err := call.Invoke(ctx, orchestrate.Module, "config.option", value.NewList(o.Profile), value.Map{})
	if err != nil {
		return err
	}
	profile, ok := found.Value.(value.Map)
	if !ok {
		return errors.New("neither the settings nor the pillar have a map of that name")
	}
	o.UseSSL = profile.Get("smtp.tls")
	for key, field := range map[string]any{
		"smtp.server": &o.Server, "smtp.sender": &o.Sender, "smtp.username": &o.Username, "smtp.password": &o.Password,
		"smtp.verify_ssl": &o.VerifySSL, "smtp.ca_bundle": &o.CABundle,
	} {
		if v := profile.Get(key); v != nil {
			if err := coerce.Into(reflect.ValueOf(field).Elem(), v); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
	}
	return nil
}
