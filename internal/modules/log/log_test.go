package log

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestLevelsAndSecrets(t *testing.T) {
	var logged strings.Builder
	call := calltest.NewCall(Functions(slog.New(slog.NewTextHandler(&logged, nil)))...)
	call.Run = "7"
	calltest.Script(t, call, "log.debug(quiet) => true \n log.warning([1, a]) => true")
	_, err := call.Invoke(t.Context(), orchestrate.Module, "log.error", value.NewList(value.MarkedStr("hunter2", value.Secret)), value.Map{})
	require.NoError(t, err)
	assert.Regexp(t, `^\S+ level=WARN msg="\[1, 'a'\]" run=7\n\S+ level=ERROR msg=\*+ run=7\n$`, logged.String())
}
