package renderers_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/renderers"
)

func TestGPGWithoutKeysFailsOnlyAFileThatNeedsThem(t *testing.T) {
	r := renderers.New(renderers.Options{Default: "jinja|yaml|gpg"})
	render := func(text string) error {
		_, err := r.Data(t.Context(), renderers.Source{Name: "t.sls", Text: text}, renderers.Scope{})
		return err
	}
	require.NoError(t, render("a: 1"))
	require.ErrorContains(t, render("a:\n- 1\n- '-----BEGIN PGP MESSAGE-----'"), "t.sls:3: the value of a:1 does not decrypt: only pillar files")
	assert.ErrorContains(t, render("#!gpg|yaml\n"), "then gpg")
}
