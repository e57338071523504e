package beacons_test

import (
	"fmt"
	"os"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func changed(tag, path, change string) string {
	return fmt.Sprintf(`%s {"path":%q,"change":%q}`, tag, path, change)
}

func TestInotifyOnATree(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.add("sub/a", "")
		m.add("sub/b", "")
		m.start("inotify", `{coalesce: true, files: {DIR: {recurse: true, auto_add: true, exclude: [DIR/tmp, '*.swp', {'\d$': {regex: true}}]}}}`)
		for _, name := range []string{"sub/a", "sub/b", "sub/a", "tmp/x", "a.swp", "a1", "new/deep/c"} {
			m.add(name, "x")
		}
		assert.Equal(t, []string{
			changed("DIR/sub", "DIR/sub/a", "IN_MODIFY"), changed("DIR/sub", "DIR/sub/b", "IN_MODIFY"),
			changed("DIR", "DIR/new", "IN_CREATE|IN_ISDIR"), changed("DIR/new", "DIR/new/deep", "IN_CREATE|IN_ISDIR"),
			changed("DIR/new/deep", "DIR/new/deep/c", "IN_CREATE"),
		}, m.after(1))
		require.NoError(t, os.Remove(m.path("new/deep/c")))
		assert.Equal(t, []string{changed("DIR/new/deep", "DIR/new/deep/c", "IN_DELETE")}, m.after(1))
	})
}

func TestInotifyFollowsAPath(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.start("inotify", "{files: {DIR/f: {mask: [close_write]}}}")
		m.add("f", "")
		m.after(1)
		m.add("next", "")
		require.NoError(t, os.Rename(m.path("next"), m.path("f")))
		assert.Equal(t, []string{changed("DIR/f", "DIR/f", "IN_IGNORED")}, m.after(1))
		m.add("f", "x")
		assert.Equal(t, []string{changed("DIR/f", "DIR/f", "IN_CLOSE_WRITE")}, m.after(1))
	})
}

func TestInotifyForgetsWhatAStateRunDid(t *testing.T) {
	onMachine(t, func(m *machine) {
		m.add("f", "")
		m.start("inotify", "{files: {DIR/f: null}, disable_during_state_run: true}")
		for _, seconds := range []int{0, 3} { // between two polls, and across some
			m.with(func() { m.applying = true })
			assert.Empty(t, m.after(seconds))
			m.add("f", "mended")
			m.with(func() {
				close(m.ended)
				m.applying, m.ended = false, make(chan struct{})
			})
			synctest.Wait()
			assert.Empty(t, m.after(1))
			m.add("f", "broken")
			assert.Len(t, m.after(1), 1)
		}
	})
}
