package master

import (
	"context"
	"path/filepath"
	"time"

	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/fleet/roster"
	"github.com/natron/natron/internal/saltbridge"
	saltjobs "github.com/natron/natron/internal/saltbridge/jobs"
	"github.com/natron/natron/internal/saltbridge/netapi"
	"github.com/natron/natron/internal/saltbridge/shadow"
	"github.com/natron/natron/orchestrate"
)

// bridgeBucket records which jobs have been given to Salt.
const bridgeBucket = "NATRON_BRIDGE"

// openBridge returns the way to all minions: the master's own, and Salt's if there is a bridge.
func (m *Master) openBridge(ctx context.Context, own *roster.Roster, isOwn func(string) bool) (saltbridge.Roster, saltbridge.Fleet, error) {
	s := m.settings
	if !s.SaltBridge.On() {
		return own, m.fleet, nil
	}
	client, err := netapi.New(&s.SaltBridge)
	if err != nil {
		return nil, nil, s.FaultAt(err, "salt_bridge")
	}
	store, err := bucket.Open[saltjobs.Record](ctx, m.store, bridgeBucket, "job", nil)
	if err != nil {
		return nil, nil, err
	}
	past, err := shadow.Remember(filepath.Join(s.DataDir(), "shadow-mode"), s.SaltBridge.Shadow, time.Now())
	if err != nil {
		return nil, nil, err
	}
	if s.SaltBridge.Shadow {
		m.driver.AmendTasks(shadow.Task)
	} else if past != "" {
		m.driver.AmendTasks(past.Task)
	}
	m.bridge, err = saltbridge.Open(ctx, saltbridge.Config{
		Settings: s, Client: client, Engine: m.driver, Store: store, File: filepath.Join(s.DataDir(), "salt-events-read"),
		Roster: own, Fleet: m.fleet, IsOwn: isOwn, Past: past, Logger: m.logger,
	})
	own.UseOthers(m.bridge.Cached)
	return m.bridge, m.bridge, err
}

// withBridge returns all that runs may call, given natron's own functions.
func (m *Master) withBridge(own *orchestrate.Registry) *orchestrate.Registry {
	if m.bridge == nil {
		return own
	}
	return m.bridge.Functions(own)
}
