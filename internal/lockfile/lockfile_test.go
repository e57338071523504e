package lockfile_test

import (
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/lockfile"
)

func TestClaimOutlastsAHolderThatIsAboutToGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		path := filepath.Join(t.TempDir(), "lock")
		unlock, err := lockfile.Lock(path)
		require.NoError(t, err)
		claimed := make(chan error, 1)
		go func() {
			unlock, err := lockfile.Claim(path)
			if err == nil {
				err = unlock()
			}
			claimed <- err
		}()
		synctest.Wait() // it has found the lock held
		require.NoError(t, unlock())
		require.NoError(t, <-claimed)
	})
}

func TestClaimNamesADirectoryThatStaysInUse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		unlock, err := lockfile.Lock(filepath.Join(dir, "lock"))
		require.NoError(t, err)
		_, err = lockfile.Claim(filepath.Join(dir, "lock"))
		require.ErrorIs(t, err, lockfile.ErrHeld)
		require.EqualError(t, err, dir+" is in use by another natron")
		require.NoError(t, unlock())
	})
}
