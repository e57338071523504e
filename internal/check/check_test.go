package check_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/check"
	"github.com/natron/natron/internal/master"
)

func write(t testing.TB, dir, name, text string) {
	path := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
}

func run(t testing.TB, dir string) check.Report {
	o := check.Options{Paths: []string{dir}}
	if check.HoldsSettings(dir) {
		o = check.Options{Dir: dir, Rules: master.Rules}
	}
	report, err := check.Run(t.Context(), o)
	require.NoError(t, err)
	return report
}

var annotation = regexp.MustCompile(` *### (\w+): ?(.*)`)

// Each archive is a tree. A line that ends in "### kind: words" must have such a finding, and no other line any.
func TestAnnotatedTrees(t *testing.T) {
	archives, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, archives)
	savings := map[string]func(string) string{
		"clean":   func(text string) string { return text },
		"windows": func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") },
	}
	for _, name := range archives {
		archive, err := txtar.ParseFile(name)
		require.NoError(t, err)
		for saving, save := range savings {
			t.Run(filepath.Base(name)+"/"+saving, func(t *testing.T) {
				dir, want := t.TempDir(), map[string]string{}
				for _, file := range archive.Files {
					write(t, dir, file.Name, save(annotation.ReplaceAllString(string(file.Data), "")))
					for i, line := range strings.Split(string(file.Data), "\n") {
						if m := annotation.FindStringSubmatch(line); m != nil {
							want[fmt.Sprintf("%s/%s:%d %s", dir, file.Name, i+1, m[1])] = m[2]
						}
					}
				}
				for _, f := range run(t, dir).Findings {
					key := f.Where() + " " + string(f.Kind)
					if assert.Contains(t, want, key, f.Message) {
						assert.Contains(t, f.Message, want[key])
					}
					delete(want, key)
				}
				assert.Empty(t, want, "not found")
			})
		}
	}
}

func TestSettingsThatWouldDoNothingAreNamed(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "master", "file_roots: {base: [s]}\npillar_roots: {base: [p]}\ninclude: master.d/read.yaml\nrules: []\n")
	for _, name := range []string{"read.yaml", "read.conf", "off.conf.disabled", "unread.conf.txt"} {
		write(t, dir, "master.d/"+name, "")
	}
	var found []string
	for _, f := range run(t, dir).Findings {
		found = append(found, fmt.Sprintf("%s %s: %s", strings.TrimPrefix(f.Where(), dir), f.Kind, f.Message))
	}
	assert.ElementsMatch(t, []string{
		"/master:4 warning: rules: natron does not read this; the list of rules is called reactor",
		"/master.d/unread.conf.txt warning: this file is not read, as its name does not end in .conf",
	}, found)
}

func TestATemplateHasNoEffects(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a request was made") }))
	defer server.Close()
	dir := t.TempDir()
	write(t, dir, "a.sls", fmt.Sprintf(`{%% do salt['cmd.run']('touch %[1]s/ran') %%}{%% do salt.file.touch('%[1]s/ran') %%}
a:
  cmd.run:
    - name: {{ salt['http.query']('%[2]s').body }}
`, dir, server.URL))
	assert.Empty(t, run(t, dir).Findings)
	assert.NoFileExists(t, filepath.Join(dir, "ran"))
}

func TestTheMigrationReportPutsTheMostUsedFirst(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "a.sls", "a:\n  alpha.one: []\nb:\n  zeta.two: []\nc:\n  zeta.two: []\n")
	write(t, dir, "b.sls", "#!py\n")
	report := run(t, dir)
	var got []string
	for _, usage := range report.Migration() {
		got = append(got, fmt.Sprint(usage.Group, ": ", usage.Name, " ", len(usage.Uses)))
	}
	assert.Equal(t, []string{"State functions: zeta.two 2", "State functions: alpha.one 1", "Renderers: #!py 1"}, got)
	assert.True(t, report.Failed())
}

func TestWarningsAndIgnoredSettingsDoNotFail(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "master", "worker_threads: 5\nfile_roots: {base: [salt]}\npillar_roots: {base: [pillar]}\n")
	write(t, dir, "salt/a.sls", "a:\n  cmd.run:\n    - name: {{ unset }}\n")
	report := run(t, dir)
	assert.Len(t, report.Findings, 2)
	assert.False(t, report.Failed())
}

func TestTheFilesOfAClusterAreRead(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "master", "file_roots: {base: [salt]}\npillar_roots: {base: [pillar]}\ncluster: {nats: ['127.0.0.1:1'], secret_file: secret, ca_file: ca}\n")
	expect := func(kind check.Kind, keys ...string) {
		t.Helper()
		findings := run(t, dir).Findings
		require.Len(t, findings, len(keys))
		for i, f := range findings {
			assert.Equal(t, kind, f.Kind)
			assert.Equal(t, 3, f.Line)
			assert.Contains(t, f.Message, "cluster: "+keys[i])
		}
	}
	expect(check.Warning, "ca_file", "secret_file")

	write(t, dir, "ca", "no certificate")
	write(t, dir, "secret", "short")
	expect(check.Config, "ca_file", "secret_file")

	write(t, dir, "secret", strings.Repeat("x", 32))
	expect(check.Config, "ca_file")
}

func TestNothingToCheckIsAnError(t *testing.T) {
	_, err := check.Run(t.Context(), check.Options{Dir: t.TempDir()})
	require.ErrorContains(t, err, "holds no settings")
	_, err = check.Run(t.Context(), check.Options{Paths: []string{filepath.Join(t.TempDir(), "gone.sls")}})
	require.ErrorIs(t, err, os.ErrNotExist)
	_, err = check.Run(t.Context(), check.Options{Paths: []string{t.TempDir()}})
	require.ErrorContains(t, err, "there is no .sls or .jinja file in")
}

func TestNamedFilesHideNothingInTheSettings(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "master", "max_minions: 5\nfile_roots: {base: [salt]}\npillar_roots: {base: [pillar]}\n")
	write(t, dir, "salt/a.sls", "a: test.nop\n")
	write(t, dir, "salt/_modules/own.py", "")
	report, err := check.Run(t.Context(), check.Options{Dir: dir, Paths: []string{filepath.Join(dir, "salt/a.sls")}, Rules: master.Rules})
	require.NoError(t, err)
	require.Len(t, report.Findings, 1)
	assert.Equal(t, "max_minions", report.Findings[0].Lack.Name)
}

func TestALinkInACircleIsFollowedOnce(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "web/a.sls", "a: test.nop\n")
	require.NoError(t, os.Symlink(dir, filepath.Join(dir, "web/up")))
	assert.Equal(t, 1, run(t, dir).Files)
}

func BenchmarkTenThousandFiles(b *testing.B) {
	dir := b.TempDir()
	for i := range 10_000 {
		write(b, dir, fmt.Sprintf("d%d/f%d.sls", i%100, i), fmt.Sprintf(`{%% if pillar.get('on') %%}
a%d:
  cmd.run:
    - name: echo {{ grains.id | upper }}
{%% endif %%}
b:
  salt.state:
    - tgt: {{ pillar.tgt }}
    - highstate: True
`, i))
	}
	for b.Loop() {
		require.Empty(b, run(b, dir).Findings)
	}
}
