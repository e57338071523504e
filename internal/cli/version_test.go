package cli

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/version"
)

func TestEveryNameTellsItsVersionWithoutArgumentsOrSettings(t *testing.T) {
	for _, root := range append(SaltNames(), Natron()) {
		code, stdout, stderr := run(t, root.Name(), "--version")
		assert.Zero(t, code, stderr)
		assert.Equal(t, "natron "+version.String()+"\n", stdout, root.Name())

		for _, flag := range []string{"--versions-report", "-V"} {
			code, stdout, stderr = run(t, root.Name(), flag)
			assert.Zero(t, code, stderr)
			assert.Contains(t, stdout, "natron Version:\n  natron: "+version.String()+"\n", root.Name())
			assert.Contains(t, stdout, "Go: "+runtime.Version(), root.Name())
		}
	}
}
