package output_test

import (
	"encoding/json"
	"log/slog"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/value"
)

func TestALogLineIsPrintableAndMasked(t *testing.T) {
	const hostile = "a\x1b[2J\r\n\u009b\u202e\u2028z"
	secret := value.MarkedStr("hush", value.Secret)
	for _, asJSON := range []bool{false, true} {
		var log strings.Builder
		output.NewLogger(&log, asJSON, slog.LevelInfo).Info(hostile, "delete", "a\x7f", "text", secret, "map", value.NewMap(value.F(hostile, secret)))
		assert.Regexp(t, `^[ -~]+\n$`, log.String())
		assert.Equal(t, 2, strings.Count(log.String(), "********"), log.String())
		if asJSON {
			var line struct{ Msg, Delete string }
			require.NoError(t, json.Unmarshal([]byte(log.String()), &line))
			assert.Equal(t, hostile+"a\x7f", line.Msg+line.Delete)
		}
	}
}
