package match

import (
	"testing"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/valuetest"
)

func TestFunctions(t *testing.T) {
	call := calltest.NewCall(Functions()...)
	call.Opts = valuetest.Map(t, "{id: web1, nodegroups: {webs: web*}}")
	call.Grains = valuetest.Map(t, "{role: web, ipv4: [10.0.0.1]}")
	call.Pillar = valuetest.Map(t, "tier: gold")
	calltest.Script(t, call, `
		match.glob(web*) => true
		match.glob(web*, db1) => false
		match.glob(«*») !! outside text
		match.list([db1, web1]) => true
		match.ipcidr(10.0.0.0/8) => true
		match.grain(role=w*, delimiter: '=') => true
		match.pillar_pcre(tier:tin) => false
		match.compound(N@webs and I@tier:gold) => true
		match.filter_by({db*: 1, G@role:web: {a: 1}}, merge: {b: 2}) => {a: 1, b: 2}
		match.filter_by({role:db: 1, default: 2}, grain) => 2
		match.search_by({a: [db*, web*, '*'], b: [db*]}) => [a]
		match.search_by({b: [db*]}) => null
	`)
}
