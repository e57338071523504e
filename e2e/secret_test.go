package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const password = "correct-horse-battery"

// piped runs natron with a node's settings and some standard input.
func (l *lab) piped(node, stdin string, args ...string) result {
	l.t.Helper()
	cmd := l.on(node, "natron", args...)
	cmd.Stdin = strings.NewReader(stdin)
	return l.run(cmd)
}

func TestSecretCommands(t *testing.T) {
	l := newLab(t)
	key := l.id("secret", "public-key")
	encrypted := l.piped("home", password+"\r\n", "secret", "encrypt", "--public-key", key)
	require.Zero(t, encrypted.code, encrypted.stderr)
	assert.Equal(t, password, l.piped("master", encrypted.stdout, "secret", "decrypt").stdout)

	refused := l.natron("secret", "encrypt", password)
	assert.NotZero(t, refused.code)
	assert.NotContains(t, refused.stderr, password)

	l.write("pillar/top.sls", "base: {'*': [db]}")
	l.write("pillar/db.sls", "password: "+l.piped("solo", password, "secret", "encrypt", "--local").stdout)
	assert.JSONEq(t, `{"local": "********"}`, l.piped("solo", "", "call", "--out=json", "pillar.get", "password").stdout)
}

const secretSteps = `
write:
  file.managed:
    - name: @LAB@/out/{{ opts.id }}
    - contents: password={{ pillar.password }}
given:
  cmd.run:
    - name: echo given {{ pillar.password }}
`

func TestASecretIsNowhereToBeFound(t *testing.T) {
	l := newLab(t)
	l.write("pillar/top.sls", "base: {'*': [db]}")
	l.write("pillar/db.sls", "password: "+l.piped("master", password, "secret", "encrypt").stdout)
	l.write("states/use.sls", secretSteps)
	l.write("states/orch.sls", secretSteps+"fleet:\n  salt.state: [{tgt: m1}, {sls: use}]\n")
	l.set("master", "log_level: debug", "event_return: rawfile_json")
	l.set("m1", "log_level: debug")
	f := l.startFleet("m1")

	shown := map[string]string{"orch": f.ok("orch", "orch"), "pillar": f.returns("m1", "pillar.items")}
	assert.Equal(t, 2, strings.Count(shown["orch"], "  given ********\n"), shown["orch"])
	for _, id := range []string{"master", "m1"} {
		written, _ := f.read("out/" + id)
		assert.Equal(t, "password="+password+"\n", written)
	}
	f.master.await("the events are forwarded", func() bool {
		forwarded, _ := f.read("master/var/log/natron/events")
		return strings.Contains(forwarded, `"return":{"password":"********"}`)
	})
	for _, run := range f.runs() {
		shown[run.ID] = f.ok("runs", "show", "--out=json", run.ID)
	}
	for _, event := range f.events("") {
		shown[event.ID] = event.Data.String()
	}
	f.killMinion("m1")
	f.master.crash()
	shown["logs"] = f.master.stderr.String() + f.minions["m1"].stderr.String()
	require.NoError(t, filepath.WalkDir(f.root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || filepath.Dir(path) == f.path("out") {
			return err
		}
		data, err := os.ReadFile(path)
		shown[path] = string(data)
		return err
	}))
	for place, text := range shown {
		if strings.Contains(text, password) {
			t.Errorf("the secret is in %s", place)
		}
	}
}

func TestTokensSecretsAndDeliveryIDsSurviveARestore(t *testing.T) {
	l := newLab(t)
	l.write("pillar/top.sls", "base: {'*': [db]}")
	l.write("pillar/db.sls", "password: "+l.piped("master", password, "secret", "encrypt").stdout)
	f := l.startFleet()
	kept, revoked := l.newToken("ada", "read"), l.newToken("bob", "read")
	l.ok("token", "revoke", revoked.ID)
	delivery := []string{"Authorization: Bearer " + f.master.token, "Idempotency-Key: k1"}
	f.master.taken("a", "{}", delivery...)
	l.ok("backup", "saved")

	f.loseMaster()
	l.ok("restore", "saved")
	f.restartMaster()
	assert.Zero(t, l.afar(f.master, kept.Text, "runs", "list").code)
	assert.Contains(t, l.afar(f.master, kept.Text, "emit", "a").stderr, "not permitted")
	assert.Contains(t, l.afar(f.master, revoked.Text, "runs", "list").stderr, "not valid")
	assert.True(t, f.master.taken("a", "{}", delivery...).Duplicate)
	f.ends(succeeded, step("use", "echo {{ pillar.password }} >> @LAB@/out/log"))
	assert.Equal(t, []string{password}, f.log())
}
