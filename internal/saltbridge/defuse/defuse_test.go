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
		`["state.single", ["cron.present", "echo «x»"], {}]`,
		`["state.apply", [], {"localconfig": "«/tmp/x»"}]`,
		`["state.apply", ["app"], {"test": true, "«__kwarg__»": false}]`,
		`["test.arg", ["«²=x»"], {}]`,
		`["saltutil.cmd", ["web1", "«cmd.run»"], {}]`,
		`["schedule.add", ["job"], {"function": "«cmd.run»"}]`,
		`["slsutil.renderer", [], {"string": "«{{ x }}»"}]`,
		`["mine.get", ["«*»", "x"], {}]`,
		`["mine.get", ["«.+»", "x", "pcre"], {}]`,
		`["http.query", ["https://a.example.com«.b.example.com/»"], {}]`,
		`["http.query", ["https://a.example.com/"], {"data": "«x»", "data_render": true}]`,
		`["state.single", ["file.managed", "/a"], {"contents": "«x»", "template": "jinja"}]`,
	} {
		_, err := defuse.Module(call(t, text))
		require.ErrorIs(t, err, guard.ErrOutside, text)
	}
	_, err := defuse.Module(call(t, `["test.arg", [{"«__kwarg__»": true}], {}]`))
	require.ErrorContains(t, err, "named arguments")
	_, err = defuse.Module(call(t, `["cp.get_file", ["salt://«x»", "/a", "base", false, "jinja"], {}]`))
	require.ErrorContains(t, err, "by name")
}

func TestOutsideTextOnSaltsMaster(t *testing.T) {
	for _, c := range []struct {
		check   func(defuse.Call) error
		text    string
		refused bool
	}{
		{defuse.Runner, `["salt.cmd", ["cmd.run", "echo «x»"], {}]`, true},
		{defuse.Runner, `["survey.hash", ["«web1»", "«cmd.run»", "«id»"], {}]`, true},
		{defuse.Runner, `["cache.clear_all", ["«*»"], {}]`, true},
		{defuse.Runner, `["custom.drain", [], {"tgt": "«a or b»", "tgt_type": "compound"}]`, true},
		{defuse.Runner, `["custom.drain", ["«*»"], {"tgt": "«web1.example.com»"}]`, false},
		{defuse.Wheel, `["key.accept", [], {"match": "«*»"}]`, true},
		{defuse.Wheel, `["key.delete", ["«web1,db1»"], {}]`, true},
		{defuse.Wheel, `["key.delete_dict", [], {"match": {"minions": ["«../master.pem»"]}}]`, true},
		{defuse.Wheel, `["key.gen_keys", [], {"keydir": "«/etc»"}]`, true},
		{defuse.Wheel, `["file_roots.write", ["«x»", "a.sls"], {}]`, true},
		{defuse.Wheel, `["pillar_roots.read", ["«../x»"], {}]`, true},
		{defuse.Wheel, `["key.accept", [], {"match": "«web1».*"}]`, false},
	} {
		if err := c.check(call(t, c.text)); c.refused {
			require.ErrorIs(t, err, guard.ErrOutside, c.text)
		} else {
			require.NoError(t, err, c.text)
		}
	}
}

func TestTheRestGoesAsItIs(t *testing.T) {
	for _, text := range []string{
		`["cmd.run", ["A=1 ./x; y", "/srv", "in", "root"], {"template": "jinja"}]`,
		`["test.arg", ["«a == b»", "«a=b\nc»"], {"x": "«a=b»"}]`,
		`["state.apply", ["app.«web»"], {"pillar": {"x": "«{{ y }}; *»"}}]`,
		`["state.single", ["file.managed", "/a"], {"template": "jinja", "source": "salt://a", "context": {"x": "«y»"}}]`,
		`["http.query", ["https://a.example.com/«x»"], {"data": "«y»"}]`,
		`["file.append", ["/a", "«../b»"], {}]`,
	} {
		given := call(t, text)
		c, err := defuse.Module(given)
		require.NoError(t, err, text)
		assert.Equal(t, given, c)
	}
}
