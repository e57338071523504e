package minion

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
)

// readsTree reports whether a function goes by the master's settings. As in Salt,
// those that are handed their states go by the minion's.
func readsTree(fun string) bool {
	switch fun {
	case "state.single", "state.high", "state.low", "state.template_str":
		return false
	}
	return strings.HasPrefix(fun, "state.")
}

// adoptTreeSettings gives a call the settings that came with its pillar. A run may be
// forced past a pillar that failed, and only then do they have to be asked for.
func (h *host) adoptTreeSettings(ctx context.Context, call *orchestrate.Call, pillarErr error) (err error) {
	settings := h.pillar.treeSettings()
	if _, answered := errors.AsType[*wire.RemoteError](pillarErr); answered {
		if settings, err = wire.GetTreeSettings.Call(ctx, h.link.Client(), wire.Nothing{}); err != nil {
			return err
		}
	}
	opts, options, err := h.settings.Under(settings.Opts)
	if err != nil {
		return err
	}
	adopted := h.Host
	adopted.Renderer = h.treeRenderer.with(options)
	call.Host, call.Opts = &adopted, opts
	return nil
}

// keptRenderer keeps a renderer, and so its compiled templates, until the options change.
type keptRenderer struct {
	mu       sync.Mutex
	options  renderers.Options
	renderer *renderers.Renderer
}

func (k *keptRenderer) with(options renderers.Options) *renderers.Renderer {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.renderer == nil || k.options != options {
		k.options, k.renderer = options, renderers.New(options)
	}
	return k.renderer
}
