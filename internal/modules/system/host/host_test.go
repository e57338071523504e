package host_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/system/host/hosttest"
)

func TestProgramsDoNotInheritSystemdsSocket(t *testing.T) {
	m := hosttest.New(t)
	t.Setenv("NOTIFY_SOCKET", m.File("/notify"))
	t.Setenv("OTHER", "kept")
	m.Install("show", `echo "${NOTIFY_SOCKET-unset} $OTHER"`)
	out, err := m.Run(t.Context(), "show")
	require.NoError(t, err)
	assert.Equal(t, "unset kept\n", out)
}
