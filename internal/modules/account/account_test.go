package account

import (
	"os/user"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/value"
)

func TestFunctions(t *testing.T) {
	root, err := user.Lookup("root")
	require.NoError(t, err)
	group, err := user.LookupGroupId(root.Gid)
	require.NoError(t, err)

	call := calltest.NewCall(Functions()...)
	info := calltest.Value(t, call, "user.info(root)").(value.Map)
	assert.Equal(t, value.Int(0), info.Get("uid"))
	assert.Equal(t, value.Str(root.HomeDir), info.Get("home"))
	assert.Contains(t, info.Get("groups").(value.List).Items(), value.Str(group.Name))
	assert.Equal(t, info.Get("groups"), calltest.Value(t, call, "user.list_groups(root)"))
	assert.Equal(t, info.Get("gid"), calltest.Value(t, call, "group.info("+group.Name+")").(value.Map).Get("gid"))
	calltest.Script(t, call, `
		user.info(no-such-user) => {}
		user.info('0') => {}
		user.list_groups(--help) => []
		group.info(no-such-group) => {}
		user.info(root, root: /mnt) !! does not support
	`)
}
