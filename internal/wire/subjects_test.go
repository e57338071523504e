package wire_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/wire"
)

func TestNames(t *testing.T) {
	for _, id := range []string{"web1", "db.example.com", "a:b", "höst", ">", strings.Repeat("x", 255)} {
		role, got, err := wire.ParseName(wire.Name(wire.Caller, id))
		require.NoError(t, err)
		assert.Equal(t, wire.Caller, role)
		assert.Equal(t, id, got)
	}
	for _, name := range []string{"", "web1", "master:web1", "minion:", "minion:a b", "minion:a/b", "minion:..", "minion:web*", "minion:\xff", "minion:" + strings.Repeat("x", 256)} {
		_, _, err := wire.ParseName(name)
		assert.Error(t, err, name)
	}
}

func TestCheckTag(t *testing.T) {
	for _, tag := range []string{
		"app/ready", "salt", "salt/custom/x", "salt/job/1/prog/web1/0", "salt/beacon/web1/load/",
		"salt/state_result/20300102030405000001/web1/deploy", "salt/minion/web1/drained",
	} {
		require.NoError(t, wire.CheckTag("web1", tag))
	}
	for _, tag := range []string{
		"minion_start", "natron/x", "salt/auth", "salt/key", "salt/run/1/ret", "salt/netapi/hook/x", "salt/job/1/ret/web1",
		"salt/job/1/prog/web2/0", "salt/beacon/web2/load/", "salt/state_result/web1/web2/deploy", "salt/minion/web1/start", "salt/minion/web2/x",
	} {
		assert.Error(t, wire.CheckTag("web1", tag), tag)
	}
}
