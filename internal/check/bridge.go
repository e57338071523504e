package check

import (
	"slices"
	"strings"

	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/saltbridge/handover"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/orchestrate"
)

// readBridge checks the bridge's files, and does not reach for Salt.
func (c *checker) readBridge(master *config.Master) {
	if c.functions.bridge = master.SaltBridge; !master.SaltBridge.On() || master.SaltBridge.PasswordFile == "" {
		return
	}
	if _, err := netapi.New(&master.SaltBridge); err != nil {
		c.noteStartFault(master.FaultAt(err, "salt_bridge"), master.Dir)
	}
}

// staysHere warns of a function that natron has, and that a file from Salt means for Salt's keys, caches or files.
func (fs *functions) staysHere(at place, f orchestrate.Function) []Finding {
	name := string(f.Kind) + "." + f.Name
	local := []string{"wheel.key.*", "runner.cache.clear_*", "runner.cache.pillar", "runner.pillar.*", "runner.fileserver.update", "runner.saltutil.sync_*"}
	if !fs.bridge.On() || !slices.ContainsFunc(local, func(pattern string) bool { return glob.Match(pattern, name) }) {
		return nil
	}
	return []Finding{findingf(at, Warning, "the %s %q stays with natron, and does not reach Salt; if it should, add %s to salt_bridge.hand_over", f.Kind, f.Name, name)}
}

// bridged returns the finding that a call goes to Salt, if it does. closest is a name that it may be a slip for.
func (fs *functions) bridged(at place, kind orchestrate.Kind, name, closest string) []Finding {
	if !handover.Goes(&fs.bridge, fs.registry, kind, name) {
		return nil
	}
	f := findingf(at, Bridged, "the %s %q goes to Salt%s", kind, name, suggest.Hint(name, strings.Fields(closest)))
	f.Lack = Lack{strings.ToUpper(string(kind[:1])) + string(kind[1:]) + " functions that go to Salt", name, closest}
	return []Finding{f}
}
