package config

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/renderers"
	"github.com/natron/natron/value"
)

// treeSettings names the settings that say what a tree of states means. As in Salt,
// the master's count on its minions, even where it leaves them at their defaults.
func treeSettings() []string {
	return []string{
		"renderer", "jinja_env", "jinja_sls_env", "jinja_trim_blocks", "jinja_lstrip_blocks",
		"state_top", "state_top_saltenv", "top_file_merging_strategy", "env_order", "default_top",
		"nodegroups", "failhard", "state_auto_order",
	}
}

// TreeSettings returns what minions take from the master for their state runs.
func (m *Master) TreeSettings() value.Map { return laidOver(value.Map{}, m.Opts) }

// Under returns the minion's opts and its way of rendering, given its master's [Master.TreeSettings].
func (m *Minion) Under(master value.Map) (value.Map, renderers.Options, error) {
	opts := laidOver(m.Opts, master)
	var r Rendering
	err := errors.Join(
		readOpt(opts, "renderer", &r.Renderer),
		readOpt(opts, "jinja_env", &r.JinjaEnv), readOpt(opts, "jinja_sls_env", &r.JinjaSLSEnv),
		readOpt(opts, "jinja_trim_blocks", &r.TrimBlocks), readOpt(opts, "jinja_lstrip_blocks", &r.LstripBlocks),
	)
	return opts, r.RenderOptions(), err
}

// laidOver returns opts with the master's tree settings in place of its own.
func laidOver(opts, master value.Map) value.Map {
	b := opts.Without(treeSettings()...).Builder()
	for _, name := range treeSettings() {
		if master.Has(name) {
			b.Set(name, master.Get(name))
		}
	}
	return b.Map()
}

func readOpt(opts value.Map, name string, into any) error {
	if v := opts.Get(name); v != nil {
		if err := coerce.Into(reflect.ValueOf(into).Elem(), v); err != nil {
			return fmt.Errorf("the master's setting %s: %w", name, err)
		}
	}
	return nil
}
