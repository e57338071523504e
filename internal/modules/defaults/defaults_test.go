package defaults

import (
	"testing"

	"github.com/natron/natron/internal/modules/calltest"
)

func TestFunctions(t *testing.T) {
	calltest.Script(t, calltest.NewCall(Functions()...), `
		defaults.merge({a: {x: 1, l: [1]}}, {a: {l: [2]}}) => {a: {x: 1, l: [2]}}
		defaults.merge({l: [1]}, {l: [2]}, merge_lists: true) => {l: [1, 2]}
		defaults.merge(null, null, in_place: false) => {}
		defaults.merge(null, {a: 1}) !! dest is null
		defaults.merge({a: 1}, null, convert_none: false) !! src is null
		defaults.update({m: {l: [2]}, n: null}, {l: [1]}) => {m: {l: [1, 2]}, n: {l: [1]}}
		defaults.update({m: 1}, {l: [1]}) !! dest["m"] is an integer
		defaults.deepcopy([1]) => [1]
	`)
}
