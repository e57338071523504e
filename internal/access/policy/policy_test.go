package policy

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/bcrypt"

	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

func yaml[T value.Value](t *testing.T, text string) T {
	v, err := saltyaml.Load(value.Str(text))
	require.NoError(t, err)
	return v.(T)
}

func TestBadScopes(t *testing.T) {
	for scope, want := range map[string]string{
		"triger": `"trigger"`, "read:x": "cannot be narrowed", "emit:": "no glob", "exec:web*": "exec:TARGET:FUNCTION", "exec:web*:": "no glob",
	} {
		_, err := ParseScopes(scope)
		assert.ErrorContains(t, err, want, scope)
	}
}

func TestPermissionLists(t *testing.T) {
	const limited = `[{'web*': [{cmd.run: {args: ['echo \w+'], kwargs: {cwd: null}}}]}]`
	for _, c := range []struct {
		perms             string
		verb              Verb
		fun, args, kwargs string
		want              bool
	}{
		{`[test.*]`, Exec, "test.ping", "[]", "{}", true},
		{`[test.*]`, Exec, "unittest.run", "[]", "{}", false},
		{`['.*']`, Runner, "jobs.active", "[]", "{}", false},
		{`['@jobs']`, Runner, "jobs.active", "[]", "{}", true},
		{`['@jobs']`, Runner, "manage.up", "[]", "{}", false},
		{`['@runners']`, Runner, "manage.up", "[]", "{}", true},
		{`['@runner']`, Wheel, "key.accept", "[]", "{}", false},
		{`[{'@wheel': [key.list_all]}]`, Wheel, "key.accept", "[]", "{}", false},
		{`[{'@key': [finger|list]}]`, Wheel, "key.list_all", "[]", "{}", true},
		{`[{'@natron': ['trigger:dep*']}]`, Trigger, "deploy", "[]", "{}", true},
		{limited, Exec, "cmd.run", "[echo a]", "{cwd: /}", true},
		{limited, Exec, "cmd.run", "[echo a; true]", "{cwd: /}", false},
		{limited, Exec, "cmd.run", "[echo a, b]", "{cwd: /}", false},
		{limited, Exec, "cmd.run", "[echo a]", "{shell: sh}", false},
	} {
		permits, err := ParsePerms(yaml[value.List](t, c.perms))
		require.NoError(t, err)
		assert.Equal(t, c.want, slices.ContainsFunc(permits, func(p Permit) bool {
			return p.Verb == c.verb && p.Allows(c.fun, yaml[value.List](t, c.args), yaml[value.Map](t, c.kwargs))
		}), "%+v", c)
	}
}

func TestBadSettings(t *testing.T) {
	for text, want := range map[string]string{
		`{pam: {ada: ['.*']}}`:                              "only the back ends",
		`{sharedsecret: {ada: ['.*']}}`:                     "needs the setting",
		`{file: {ada: ['.*']}}`:                             "^filename",
		`{file: {^filename: f, ^filetype: htdigest}}`:       "htpasswd or text",
		`{file: {^filename: f, ada: ['*']}}`:                "regexp",
		`{file: {^filename: f, ada: [{a: [{b: {c: d}}]}]}}`: "nothing else",
		`{file: {^filename: f, ada: [{a: [{b: []}]}]}}`:     "empty",
	} {
		for name, block := range yaml[value.Map](t, text).All() {
			_, err := ParseBackend(name.(value.String).Text(), block, "", "")
			assert.ErrorContains(t, err, want, text)
		}
	}
}

func TestAPasswordFileInUTF16SaysSo(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "users"), []byte("\xff\xfea\x00:\x00b\x00"), 0o600))
	backend, err := ParseBackend("file", yaml[value.Map](t, `{^filename: users, a: ['.*']}`), "", dir)
	require.NoError(t, err)
	_, ok, err := backend.Check("a", "b")
	assert.False(t, ok)
	assert.ErrorContains(t, err, "users is in UTF-16")
}

func TestPasswordFile(t *testing.T) {
	const long = "a long password, past sixteen"
	dir := t.TempDir()
	hash, err := bcrypt.GenerateFromPassword([]byte("one"), bcrypt.MinCost)
	require.NoError(t, err)
	users := "\ufeffada:" + string(hash) + "\r\n# old\nbob:$apr1$r31MxuUQ$cGwia9lF17VN9cUTD/WEk1\rcy:{SHA}qZk+NkcGgWq6PiVxeFDCbJzQ2J0=\ndi:plain"
	require.NoError(t, os.WriteFile(filepath.Join(dir, "users"), []byte(users), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "groups"), []byte("ops: ada bob\n"), 0o600))
	backend, err := ParseBackend("file", yaml[value.Map](t,
		`{^filename: users, ^filetype: htpasswd, ^groupfile: groups, 'a*': [own], 'ops%': [group], '*': [rest]}`), "", dir)
	require.NoError(t, err)
	for login, want := range map[[2]string]string{
		{"ada", "one"}: `["own","group"]`, {"bob", long}: `["group","rest"]`, {"cy", "abc"}: `["rest"]`,
		{"ada", "two"}: "", {"bob", "one"}: "", {"nobody", "one"}: "", {"di", "plain"}: "",
	} {
		groups, ok, _ := backend.Check(login[0], login[1])
		if assert.Equal(t, want != "", ok, login); ok {
			_, perms := backend.Grants(login[0], groups)
			assert.Equal(t, want, perms.String())
		}
	}
}
