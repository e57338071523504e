package pillar

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestFunctions(t *testing.T) {
	call := calltest.NewCall(Functions(func(_ context.Context, _ *orchestrate.Call, env string) (value.Map, error) {
		return value.NewMap(value.F("env", value.Str(env))), nil
	})...)
	call.Pillar = valuetest.Map(t, "{app: {port: 80, tags: [a], none: null}, tier: gold}")
	calltest.Script(t, call, `
		pillar.get(app:tags:0) => a
		pillar.get(app/port, delimiter: /) => 80
		pillar.get(nope) => ''
		pillar.get(nope, null) => null
		pillar.get(app:none, 1) => null
		pillar.get(app, {tags: [z], x: 1}, merge: true) => {tags: [a], x: 1, port: 80, none: null}
		pillar.get(app, {tags: [z]}, true, true) => {tags: [z, a], port: 80, none: null}
		pillar.get(app:tags, [z, a], merge: true) => [z, a]
		pillar.get(tier, [z], merge: true) => gold
		pillar.get(env, pillarenv: dev) => dev
		pillar.get('app:«port»') => 80
		pillar.get('«app:port»') !! outside text
		pillar.item(tier, app:port, nope, default: 0) => {tier: gold, 'app:port': 80, nope: 0}
		pillar.items(tier, pillar: {tier: tin}) => {tier: tin}
		pillar.items(pillar_enc: gpg) !! does not support
		pillar.ls() => [app, tier]
		pillar.keys(app) => [port, tags, none]
		pillar.keys(tier) !! not a map
		pillar.keys(nope) !! no key
		pillar.raw(tier) => gold
		pillar.raw(nope) => {}
		pillar.obfuscate() => {app: {port: <int>, tags: [<str>], none: <NoneType>}, tier: <str>}
		pillar.filter_by({g*: 1, default: 2}, tier) => 1
	`)
	assert.Equal(t, value.MarkedStr("x", value.Outside), calltest.Value(t, call, "pillar.get(nope, «x»)"))

	call.Opts = valuetest.Map(t, "pillar_raise_on_missing: true")
	calltest.Script(t, call, "pillar.get(nope) !! no key \n pillar.get(nope, 1) => 1")
	calltest.Script(t, calltest.NewCall(Functions(nil)...), "pillar.items(pillarenv: dev) !! cannot be read here")
}
