package minion

import (
	"context"
	"errors"
	"fmt"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/modules/saltutil"
	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// sync brings plugins from the master. As in Salt, the top file says from which environments.
func (h *host) sync(ctx context.Context, c plugins.Choice) (map[string][]string, error) {
	if len(c.Envs) == 0 && h.settings.Saltenv != "" {
		c.Envs = []string{h.settings.Saltenv}
	}
	c.Top = func(ctx context.Context) (envs []string, err error) {
		top, err := h.ask(ctx, "state.show_top")
		matches, ok := top.(value.Map)
		if err == nil && !ok {
			err = fmt.Errorf("the top file does not say which environments to sync; name them with saltenv: %s", value.JSON(top))
		}
		for env := range matches.All() {
			envs = append(envs, fmt.Sprint(env))
		}
		return envs, err
	}
	return h.mirror.Sync(ctx, c)
}

// syncForHighstate comes before the pillar is fetched, which may depend on a plugin's grains.
func (h *host) syncForHighstate(ctx context.Context, job wire.Job) (err error) {
	switch job.Fun {
	case "state.highstate", "state.top", "state.apply", "state.test":
	default:
		return nil
	}
	f, _ := h.Functions.Lookup(orchestrate.Module, job.Fun)
	if mods := argument(f, "mods", job.Args, job.Kwargs); value.Truth(mods) || value.Marks(mods)&value.Outside != 0 {
		return nil
	}
	c := plugins.Choice{Kinds: saltutil.Delivered()}
	if env, _ := coerce.Text(argument(f, "saltenv", job.Args, job.Kwargs)); env.Len() > 0 {
		c.Envs = []string{env.Text()}
	}
	// Without that environment or a top file, the highstate has more to say than the sync.
	if _, err := h.sync(ctx, c); errors.Is(err, wire.ErrUnreachable) || ctx.Err() != nil {
		return err
	} else if err != nil {
		h.logger.Warn("the highstate goes on with the plugins that are here", "error", err)
	}
	h.plugins.Fill(ctx, h.grains)
	return nil
}
