package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// hostile would do no harm even if a shell did obey it.
const hostile = "$(whoami); id"

// hook is one webhook, and how its run must end.
type hook struct {
	app, version, branch string
	ends                 orchestrate.Status
}

func hooks() []hook {
	return []hook{
		{"blog", hostile, "main", orchestrate.StatusSucceeded},
		{"shop", "v2", "main", orchestrate.StatusFailed},
		{"shop", "v3", "draft", ""},
	}
}

func (h hook) body() string {
	return fmt.Sprintf(`{"app": %q, "version": %q, "branch": %q}`, h.app, h.version, h.branch)
}

// result is what became of a hook.
type result struct {
	hook
	reaction api.Reaction
	run      *api.Run // nil if none started
}

func (r result) check() error {
	var fault string
	switch {
	case r.branch != "main":
		if r.reaction.Outcome == reactor.ConditionFalse && r.run == nil {
			return nil
		}
		fault = "the rule's condition should have been false"
	case r.run == nil:
		fault = fmt.Sprintf("no run started: %s: %s", r.reaction.Outcome, r.reaction.Detail)
	case r.run.Status != r.ends:
		fault = fmt.Sprintf("the run ended as %s: %s", r.run.Status, value.JSON(r.run.Return.Value))
	case !value.Equal(r.run.Pillar, value.NewMap(value.F("app", value.Str(r.app)), value.F("version", value.Str(r.version)))):
		fault = fmt.Sprintf("the run had the pillar %s, which is not its own", r.run.Pillar)
	default:
		return nil
	}
	return fmt.Errorf("the demo went wrong for %s: %s", r.body(), fault)
}

// sender sends webhooks as an outsider would, and asks the master what became of them.
type sender struct {
	url, token string
	master     *client.Client
}

func (s sender) sendAll(ctx context.Context, hooks []hook) ([]result, error) {
	results := make([]result, len(hooks))
	group, ctx := errgroup.WithContext(ctx)
	for i, h := range hooks {
		group.Go(func() (err error) {
			results[i], err = s.send(ctx, h)
			return err
		})
	}
	return results, group.Wait()
}

func (s sender) send(ctx context.Context, h hook) (result, error) {
	id, err := s.post(ctx, delivery{"deploy", h.body()})
	if err != nil {
		return result{}, err
	}
	event, err := s.master.Decided(ctx, id)
	if err != nil {
		return result{}, err
	}
	if len(event.Reactions) != 1 || len(event.Reactions[0].Runs) > 1 {
		return result{}, fmt.Errorf("the demo went wrong for %s: its one rule should react once, and there is %+v", h.body(), event.Reactions)
	}
	r := result{hook: h, reaction: event.Reactions[0]}
	if len(r.reaction.Runs) == 0 {
		return r, nil
	}
	run, err := s.master.FollowRun(ctx, r.reaction.Runs[0], client.Watcher{})
	r.run = &run
	return r, err
}

// post returns the id of the event.
func (s sender) post(ctx context.Context, d delivery) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+"/hook/"+d.path, strings.NewReader(d.body))
	if err != nil {
		return "", err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+s.token)
	response, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("send a webhook: %w", err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", fmt.Errorf("the webhook was answered with %s", response.Status)
	}
	var created api.Created
	err = json.NewDecoder(response.Body).Decode(&created)
	return created.ID, err
}
