package config

import (
	"testing"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/valuetest"
)

func TestFunctions(t *testing.T) {
	call := calltest.NewCall(Functions()...)
	call.Opts = valuetest.Map(t, "{id: m, ports: [1], db: {port: 1}, vault: 'sdb://x/y'}")
	call.Grains = valuetest.Map(t, "{site: grain, db: {host: g}}")
	call.Pillar = valuetest.Map(t, "{site: pillar, db: {host: p, user: p}, ports: [2], master: {size: 9, ports: [3]}}")
	calltest.Script(t, call, `
		config.get(site) => grain
		config.get(site, omit_grains: true) => pillar
		config.get(db) => {port: 1}
		config.get(db:user) => p
		config.get(size) => 9
		config.get(db, merge: recurse) => {host: g, user: p, port: 1}
		config.get(db:user, gone, merge: overwrite) => gone
		config.get(nope) => ''
		config.get('db«:user»') !! outside text
		config.get(vault) !! sdb://
		config.merge(db) => {host: p, user: p, port: 1}
		config.merge(site) => pillar
		config.merge(ports) => [1, 3, 2]
		config.merge(nope, []) => []
		config.option(site) => grain
		config.option(db:port) => ''
		config.option(site, 1, omit_all: true) => 1
		config.option(si*, wildcard: true) => {size: 9, site: grain}
		config.option(«*», wildcard: true) !! outside text
	`)
}
