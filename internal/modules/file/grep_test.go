package file_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func TestGrep(t *testing.T) {
	l := newLab(t)
	l.put("a.conf", "Port 22\n-v here\n")
	l.put("b.conf", "port 80\n")
	l.Test = true
	grep := func(args string) (value.Map, error) {
		result, err := l.Invoke(t.Context(), orchestrate.Module, "file.grep", l.parse("args: ["+args+"]").Get("args").(value.List), value.Map{})
		ran, _ := result.Value.(value.Map)
		return ran, err
	}
	for args, want := range map[string]struct {
		retcode value.Int
		stdout  string
	}{
		`"@/*.conf", ^port, -i, " -h"`: {0, "Port 22\nport 80"},
		`"@/a.conf", "«-v»"`:           {0, "-v here"},
		`"@/a.conf", absent`:           {1, ""},
		`"@/*.absent", x`:              {2, ""},
	} {
		ran, err := grep(args)
		require.NoError(t, err, args)
		assert.Equal(t, want.retcode, ran.Get("retcode"), args)
		assert.Equal(t, want.stdout, ran.Get("stdout").(value.String).Text(), args)
	}
	for args, why := range map[string]string{
		`"@/a.conf", x, -i -v`:  "several words",
		`"@/a.conf", x, "«-r»"`: "trusted",
		`"@/a.conf", "«.*»"`:    "trusted",
		`"@/«*»", x`:            "trusted",
	} {
		_, err := grep(args)
		assert.ErrorContains(t, err, why, args)
	}
}

func TestNormpathKeepsOutsideTextInItsPlace(t *testing.T) {
	l := newLab(t)
	result, err := l.Invoke(t.Context(), orchestrate.Module, "file.normpath", value.List{}, l.parse(`path: "/srv//«app»/."`))
	require.NoError(t, err)
	assert.True(t, value.Identical(l.parse(`path: "/srv/«app»"`).Get("path"), result.Value))
	_, err = l.Invoke(t.Context(), orchestrate.Module, "file.normpath", value.List{}, l.parse(`path: "/srv/«../etc»"`))
	assert.ErrorContains(t, err, "trusted")
}
