package client

import (
	"context"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/value"
)

// Rules returns the rules that are serving.
func (c *Client) Rules(ctx context.Context) (api.Rules, error) {
	return get[api.Rules](ctx, c, "rules")
}

// SwitchRule does what the verb says, "pause" or "resume", and returns the rules.
func (c *Client) SwitchRule(ctx context.Context, verb, rule string) (api.Rules, error) {
	return post[api.Rules](ctx, c, "rules/"+verb, api.RuleRequest{Rule: rule})
}

// Trigger starts a rule by hand, and returns the id of the event that does so.
func (c *Client) Trigger(ctx context.Context, rule string, params value.Map) (id string, err error) {
	created, err := post[api.Created](ctx, c, "rules/trigger", api.RuleRequest{Rule: rule, Params: params})
	return created.ID, err
}
