package environ

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/value"
)

func TestFunctions(t *testing.T) {
	t.Setenv("NATRON_A", "x=1")
	t.Setenv("NATRON_EMPTY", "")
	call := calltest.NewCall(Functions()...)
	calltest.Script(t, call, `
		environ.get(NATRON_A) => x=1
		environ.get(NATRON_EMPTY, 1) => ''
		environ.get(NATRON_UNSET) => ''
		environ.item([NATRON_A, NATRON_UNSET], null) => {NATRON_A: x=1, NATRON_UNSET: null}
		environ.has_value(NATRON_EMPTY) => true
		environ.has_value(NATRON_A, other) => false
	`)
	assert.Equal(t, value.Str("x=1"), calltest.Value(t, call, "environ.items()").(value.Map).Get("NATRON_A"))
}
