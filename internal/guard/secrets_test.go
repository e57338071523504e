package guard_test

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

func TestSecretsAreFoundAgain(t *testing.T) {
	var secrets guard.Secrets
	secrets.Add(
		value.NewMap(value.F("a", value.MarkedStr("abc\n", value.Secret))),
		value.MarkedStr("cde", value.Secret),
		value.MarkedStr(`'it'"'"'s'`, value.Secret|spelling.ShellQuoted),
		value.MarkedStr(`x\"y`, value.Secret|spelling.Backslashed),
		value.MarkedStr("", value.Secret),
	)
	got := secrets.Outside(`abcde, it's, x"y, ab, abc`)
	assert.Equal(t, "********, ********, ********, ab, ********", got.String())
	assert.Equal(t, value.MarkedStr(got.Text(), value.Outside), got.Unmarked(value.Secret))

	plain := errors.New("nothing to hide")
	require.ErrorIs(t, secrets.Mask(plain), plain)
	assert.EqualError(t, secrets.Mask(errors.New("open abc")), "open ********")
}
