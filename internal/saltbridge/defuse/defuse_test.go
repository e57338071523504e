package defuse_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/saltbridge/defuse"
	"github.com/natron/natron/value"
)

// call reads [fun, args, kwargs] in JSON, in which what stands between « and » is outside text.
func call(t *testing.T, text string) defuse.Call {
	t.Helper()
	v, err := value.ParseJSON(text, 0)
	require.NoError(t, err)
	parts := value.MapStrings(v, func(s value.String) value.String {
		var b value.StringBuilder
		for i, piece := range strings.Split(strings.ReplaceAll(s.Text(), "»", "«"), "«") {
			b.AddText(piece, value.Outside*value.Mark(i%2))
		}
		return b.Build()
	}).(value.List)
	return defuse.Call{Fun: parts.At(0).(value.String).Text(), Args: parts.At(1).(value.List), Kwargs: parts.At(2).(value.Map)}
}

func TestACommandGetsOutsideTextAsData(t *testing.T) {
	c, err := defuse.Module(call(t, `["cmd.run", ["echo $A «a=b; $(false) '» '«\"x»'"], {"env": [{"A": "«1»"}]}]`))
	require.NoError(t, err)
	assert.Zero(t, c.Args.Len())
	assert.NotContains(t, c.Kwargs.Get("cmd").(value.String).Text(), "false")
	sh := exec.Command("/bin/sh", "-c", c.Kwargs.Get("cmd").(value.String).Text())
	for name, content := range c.Kwargs.Get("env").(value.Map).All() {
		sh.Env = append(sh.Env, name.(value.String).Text()+"="+content.(value.String).Text())
	}
	out, err := sh.Output()
	require.NoError(t, err)
	assert.Equal(t, "1 a=b; $(false) ' \"x\n", string(out))

	c, err = defuse.Module(call(t, `["cmd.run", ["echo 'a b' «c d»"], {"python_shell": false}]`))
	require.NoError(t, err)
	assert.JSONEq(t, `{"cmd": ["echo", "a b", "c d"], "python_shell": false}`, c.Kwargs.String())
}

func TestWhatSaltWouldNotTakeAsDataIsRefused(t *testing.T) {
	for _, text := range []string{
		`["cmd.run", ["«reboot»"], {}]`,
		`["cmd.run", ["sh -c 'echo «a;b»'"], {}]`,
		`["cmd.run", ["echo «{{ x }}»"], {"template": "jinja"}]`,
		`["cmd.run", ["true"], {"shell": "«/bin/evil»"}]`,
		`["cmd.run", ["true", "/srv/«../etc»"], {}]`,
		`["cmd.run", ["true"], {"env": {"«PATH»": "x"}}]`,
		`["cmd.run", ["true"], {"env": {"BASH_ENV": "«x»"}}]`,
		`["cmd.run", ["cat"], {"stdin": "«a\\nb»"}]`,
		`["cmd.script", ["salt://x.sh", "«a b»"], {}]`,
		`["cmd.powershell", ["echo «a»"], {}]`,
		`["test.arg", ["«runas=root»"], {}]`,
		`["test.arg", ["a=«[1]»"], {}]`,
		`["file.remove", ["/srv/«../etc»"], {}]`,
		`["file.copy", ["/a", "/srv/«../etc»"], {}]`,
		`["state.apply", ["app.«x,wipe»"], {}]`,
		`["state.sls", [], {"mods": "«*»"}]`,
		`["state.template_str", ["«x»"], {}]`,
		`["state.single", ["cmd.run"], {"name": "echo «x»"}]`,
		`["state.single", ["test.nop", "x"], {"onlyif": "«x»"}]`,
		`["state.single", ["test.nop", "«__slot__:salt:cmd.run(id)»"], {}]`,
		`["state.single", ["file.managed", "/a"], {"contents": "«x»", "template": "jinja"}]`,
	} {
		_, err := defuse.Module(call(t, text))
		require.ErrorIs(t, err, guard.ErrOutside, text)
	}
	_, err := defuse.Module(call(t, `["test.arg", [{"«__kwarg__»": true}], {}]`))
	require.ErrorContains(t, err, "named arguments")
	_, err = defuse.Runner(call(t, `["salt.cmd", ["cmd.run", "echo «x»"], {}]`))
	require.ErrorIs(t, err, guard.ErrOutside)
}

func TestTheRestGoesAsItIs(t *testing.T) {
	for _, text := range []string{
		`["cmd.run", ["A=1 ./x; y", "/srv", "in", "root"], {"template": "jinja"}]`,
		`["test.arg", ["«a == b»", "«a=b\nc»"], {"x": "«a=b»"}]`,
		`["state.apply", ["app.«web»"], {"pillar": {"x": "«{{ y }}; *»"}}]`,
		`["state.single", ["file.managed", "/a"], {"template": "jinja", "source": "salt://a", "context": {"x": "«y»"}}]`,
		`["file.append", ["/a", "«../b»"], {}]`,
	} {
		given := call(t, text)
		c, err := defuse.Module(given)
		require.NoError(t, err, text)
		assert.Equal(t, given, c)
	}
}
