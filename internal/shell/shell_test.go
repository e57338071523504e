package shell_test

import (
	"flag"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/shell"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

func TestMain(m *testing.M) {
	for name, setting := range map[string]string{"rapid.seed": "1", "rapid.checks": "40", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, setting); err != nil {
			panic(err)
		}
	}
	m.Run()
}

func outside(text string) value.String { return value.MarkedStr(text, value.Outside) }

// quote does as the quote filter does.
func quote(text string) value.String {
	return value.MarkedStr("'"+strings.ReplaceAll(text, "'", `'"'"'`)+"'", value.Outside|spelling.ShellQuoted)
}

// command puts text in place of each § in a form.
func command(form string, text value.String) value.String {
	var b value.StringBuilder
	for i, part := range strings.Split(form, "§") {
		if i > 0 {
			b.Add(text)
		}
		b.AddText(part, 0)
	}
	return b.Build()
}

func run(t require.TestingT, sh, dir string, command value.String) string {
	script, err := shell.Prepare(command, sh)
	require.NoError(t, err)
	cmd := exec.Command(sh, "-c", script.Text)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), script.Env...)
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script.Text, out)
	return string(out)
}

func eachShell(t *testing.T, test func(t *testing.T, sh, dir string)) {
	for _, sh := range []string{"sh", "bash"} {
		t.Run(sh, func(t *testing.T) {
			needShell(t, sh)
			dir := t.TempDir()
			require.NoError(t, os.WriteFile(dir+"/for-globs", nil, 0o600))
			test(t, sh, dir)
		})
	}
}

func needShell(t *testing.T, sh string) {
	if _, err := exec.LookPath(sh); err != nil {
		t.Skip(err)
	}
}

// shellSyntax lists pieces of text that mean something to a shell.
func shellSyntax() []string {
	return []string{" ", "\n", "\t", "'", `"`, `\`, "`echo b`", "$(echo b)", "$HOME", "*", "?", "[a-z]", "&", "; echo b", "#", "~", "}", "{a,b}", "\nEOF\n", "é", "__natron_0__"}
}

func anyText() *rapid.Generator[string] {
	piece := rapid.OneOf(
		rapid.SampledFrom(shellSyntax()),
		rapid.Map(rapid.ByteMin(1), func(b byte) string { return string([]byte{b}) }),
	)
	return rapid.Map(rapid.SliceOfN(piece, 0, 8), func(pieces []string) string { return strings.Join(pieces, "") })
}

type form struct{ command, prints string }

func posixForms() []form {
	return []form{
		{`printf '[%s]' § "§" '§' a§b§`, "[§][§][§][a§b§]"},
		{`printf '[%s]' "$(printf '%s.' § "§" '§')"`, "[§.§.§.]"},
		{"printf '[%s]' \"`printf '%s.' § '§' \\\"§\\\"`\"", "[§.§.§.]"},
		{"x=`printf '%s.' § \"§\"`; printf '[%s]' \"$x\"", "[§.§.]"},
		{`x=§; export y="§" z=§; printf '[%s]' "$x" "$y" "$z"`, "[§][§][§]"},
		{`unset u; printf '[%s]' ${u:-§} "${u:-§}" "${u:-"§"}" ${u:-'§'} "${u:-'§'}"`, "[§][§][§][§]['§']"},
		{`x=§.; printf '[%s]' "${x#§}" "${x#'§'}"`, "[.][.]"},
		{`x=a; printf '[%s]' $x§ "$x§" \§ "\§" '\§' \\§ '$§'`, `[a§][a§][§][\§][\§][\§][$§]`},
		{`case a§ in a§) printf same;; esac; case for-globs in §) printf glob;; esac`, "same"},
		{`for x in § "§"; do printf '[%s]' "$x"; done # §`, "[§][§]"},
		{"cat <<EOF\n§\n'§' \"§\" $(printf %s. §) \\§ ${u:-§}\nEOF", "§\n'§' \"§\" §. \\§ §\n"},
		{"cat <<'EOF'\n§\n$HOME `a` \\§ $§ \\\nEOF", "§\n$HOME `a` \\§ $§ \\\n"},
		{"cat <<-\"E F\"; cat <<\\G\n\t§\n\t$a\n\tE F\n$b §\nG", "§\n$a\n$b §\n"},
		{"x=$(cat <<'EOF'\n§ $a\nEOF\n); printf %s \"$x\"", "§ $a"},
		{"x=`cat <<'EOF'\n§ a\nEOF\n`; printf %s \"$x\"", "§ a"},
		{`sh -c 'printf "[%s]" "$1"' sh §; env A=§ sh -c 'printf "[%s]" "$A"'`, "[§][§]"},
	}
}

func bashForms() []form {
	return []form{
		{`printf '[%s]' $'\t§\t' $'\§' $"§"`, "[\t§\t][\\§][§]"},
		{`cat <<<§; cat <(printf %s §)`, "§\n§"},
		{`a=(§ "§"); printf '[%s]' "${a[@]}" {x,§.}`, "[§][§][x][§.]"},
		{`x=a; printf '[%s]' "${x/a/§}"; [[ a§ == a§ ]] && printf same; [[ for-globs == § ]] || printf .`, "[§]same."},
	}
}

// Every form gets each piece of syntax and each byte. Random texts get one form
// each, as processes are slow to start: -rapid.checks tries more.
func TestCommandReceivesExactlyTheText(t *testing.T) {
	var everyByte []byte
	for b := range byte(255) {
		everyByte = append(everyByte, b+1)
	}
	eachShell(t, func(t *testing.T, sh, dir string) {
		forms := posixForms()
		if sh == "bash" {
			forms = append(forms, bashForms()...)
		}
		var all form
		for _, f := range forms {
			all = form{all.command + f.command + "\necho\n", all.prints + f.prints + "\n"}
		}
		check := func(t require.TestingT, f form, text string, m value.Mark) {
			require.Equal(t, strings.ReplaceAll(f.prints, "§", text), run(t, sh, dir, command(f.command, value.MarkedStr(text, m))))
		}
		check(t, all, "*", value.Secret)
		for _, text := range []string{"", "~", "#", strings.Join(shellSyntax(), ""), string(everyByte)} {
			check(t, all, text, value.Outside)
		}
		rapid.Check(t, func(t *rapid.T) {
			check(t, rapid.SampledFrom(forms).Draw(t, "form"), anyText().Draw(t, "text"), value.Outside)
		})
	})
}

func TestQuoteFilterDoesNotQuoteTwice(t *testing.T) {
	eachShell(t, func(t *testing.T, sh, dir string) {
		rapid.Check(t, func(t *rapid.T) {
			text := anyText().Draw(t, "text")
			got := run(t, sh, dir, command(`printf '[%s]' § a=§; sh -c "printf '[%s]' §"; eval "printf '[%s]' §"`, quote(text)))
			require.Equal(t, strings.ReplaceAll("[§][a=§][§][§]", "§", text), got)
		})
	})
}

func TestJSONKeepsItsMeaning(t *testing.T) {
	const text = `it's "$(echo b)" \`
	word := pyfmt.JSON(outside(text), pyfmt.JSONOptions{})
	object := pyfmt.JSON(value.NewMap(value.F("k", outside(text))), pyfmt.JSONOptions{})
	eachShell(t, func(t *testing.T, sh, dir string) {
		assert.Equal(t, text, run(t, sh, dir, command("printf %s §", word)))
		assert.Equal(t, object.Text(), run(t, sh, dir, command("printf %s '§'", object)))
		assert.Equal(t, object.Text()+"\n", run(t, sh, dir, command("cat <<EOF\n§\nEOF", object)))
	})
}

func TestHarmlessTextIsAllowed(t *testing.T) {
	needShell(t, "bash")
	dir := t.TempDir()
	for _, test := range []struct{ sh, form, text, prints string }{
		{"sh", `echo $((§ + 1)) $((2*§))`, "-4", "-3 -8"},
		{"bash", `a=(x y z); n=§; let m=§+n; [[ § -eq 2 ]] && ((§ > 1)) && echo ${a[§]} $m {1..§} ${a[@]:§}`, "2", "z 4 1 2 z"},
		{"sh", `sh -c 'echo §'; eval echo §`, "web-1.example", "web-1.example\nweb-1.example"},
		{"sh", `sh -c 'echo "§"'`, "a  b", "a  b"},
		{"sh", "sh <<EOF\necho §\nEOF", "a", "a"},
		{"sh", `trap 'echo §' EXIT`, "a", "a"},
		{"sh", `env -u § nice -n 1 echo §`, "a;b", "a;b"},
		{"sh", `command -v § || echo none`, "a;b", "none"},
		{"sh", `echo a >§; cat <§`, "x; y", "a"},
		{"sh", `mkdir §; echo 'echo ran' >§/run; sh ./§/run`, "app", "ran"},
		{"sh", `[ ~§ = ~root ] && echo home`, "root", "home"},
		{"sh", `echo § | sh -c 'cat' | xargs`, "a;b", "a;b"},
		{"sh", `echo § >/dev/null; env | grep -c NATRON_TEXT; :`, "a", "0"},
		{"sh", `printf %s § | wc -c | tr -d ' '`, strings.Repeat("é", 150_000), "300000"},
	} {
		t.Run(test.form, func(t *testing.T) {
			assert.Equal(t, test.prints+"\n", run(t, test.sh, dir, command(test.form, outside(test.text))))
		})
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct {
		text, deed string
		forms      []string
	}{
		{"id", "would be the command itself", []string{
			"§", `"§" a`, "a; A=1 §", "a | /bin/§", "echo $(§)", "${u:-§}", "x=§; $x", "for x in §; do $x; done", "$(echo §)", "§/run",
			"env -i A=1 §", "sudo -u ada §", "sudo -nu ada -- nohup §", "exec §", "xargs -n 1 §", "command §", "time §", "/usr/bin/time -f x §",
			"timeout -s 9 5 §", "flock /lock §", "runuser -u ada -- §", "find . -exec § {} +", "sh §", ". §", "source /etc/§", "alias a=§",
			"eval §", "sh -c '§'", "bash -o pipefail -ec 'a && §'", "$SHELL -c §", "trap § EXIT", "su - ada -c §", "env -S §", "watch -n 1 §",
			"echo § | sh", "printf '%s\\n' § | cat | sudo bash -s", "sh <<<§", "source <(echo §)", "x=§; eval '$x'",
		}},
		{"a; id", "holds shell syntax", []string{
			"eval echo §", `sh -c "echo '§'"`, "sudo -u ada dash -lc 'echo §'", "su -lc 'echo §' ada", "su ada --command='echo §'",
			"flock /lock -c 'echo §'", "trap 'rm §' 0", "docker exec web sh -c 'echo §'", "xargs sh -c 'echo §'", "bash <<'E'\necho §\nE",
			`x="echo §"; eval "$x"`, `sh -c "sh -c 'echo §'"`, "sh -c ': # §'", "declare -a a=§", "echo echo § | su ada",
		}},
		{"a b", "holds shell syntax", []string{"sh -c 'echo §'"}},
		{"", "or is empty", []string{"sh -c 'cp § a b'"}},
		{"a[$(id)]", "plain number", []string{
			"echo $((§))", "echo $((1 + (§)))", "((§))", "let x=§", `let "x = §"`, "[[ § -eq 1 ]]", "[[ 1 -lt '§' ]]", "echo ${a[§]}", "a[§]=1",
			"a=([§]=1)", "echo ${a:§}", "echo ${a:0:§}", "for ((i=0; i<§; i++)); do :; done", "x=§; echo $((x))", "x=§; y=$x; [[ y -gt 0 ]]",
			"declare -i n=§", "declare -i n; n=§", "echo $[§]", "echo >&§", "echo ${a[§]:-b}",
		}},
		{"a", "variable", []string{
			"§=1", "export §=1", `export "§"`, "env §=1 a", "echo $§", "echo ${§}", "read -r §", "unset §", "printf -v § a", "[[ -v § ]]", "[ -v § ]",
			"x=§; echo ${!x}", "for § in a; do :; done", "§() { :; }", "local -n r=§", "sh -c 'echo $§'",
		}},
		{"../a", `".."`, []string{"echo >/srv/§", `cat <"/srv/§"`, "f=/srv/§; echo >>$f", "{ a; } &>/srv/§"}},
		{"..", `".."`, []string{"/srv/§/run", "sh -c 'echo >/srv/§/a'"}},
		{"a", "does not parse", []string{"echo '§", `sh -c "echo '§"`}},
		{"a", "$(...) serves", []string{"echo `echo \\\\§`"}},
		{"a", "too many shells", []string{`x='eval "$x" §'; eval "$x"`}},
	} {
		for _, form := range test.forms {
			t.Run(form, func(t *testing.T) {
				_, err := shell.Prepare(command(form, outside(test.text)), "/bin/bash")
				require.ErrorIs(t, err, guard.ErrOutside)
				assert.ErrorContains(t, err, test.deed)
			})
		}
	}
}

func TestTextThatCannotBePassed(t *testing.T) {
	_, err := shell.Prepare(command("echo §", outside("a\x00")), "sh")
	require.ErrorContains(t, err, "NUL byte")
	_, err = shell.Prepare(command("echo §", outside(strings.Repeat("a", shell.MaxText+1))), "sh")
	require.ErrorContains(t, err, "more than 1 MiB")
	_, err = shell.Prepare(command("echo §", outside("a")), "/usr/bin/fish")
	require.ErrorContains(t, err, "no Bourne shell")
}

func TestSecretsStayOutOfTheScript(t *testing.T) {
	secret := value.MarkedStr("hunter2; x", value.Secret)
	script, err := shell.Prepare(command("§ -p§; sh -c 'login §'", secret), "sh")
	require.NoError(t, err)
	assert.NotContains(t, script.Text, "hunter2")

	_, err = shell.Prepare(command("§=1", secret), "sh")
	require.ErrorContains(t, err, "pass it in env")
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestUnmarkedCommandIsUntouched(t *testing.T) {
	script, err := shell.Prepare(value.Str("no ( shell ' parses this"), "/usr/bin/fish")
	require.NoError(t, err)
	assert.Equal(t, shell.Script{Text: "no ( shell ' parses this"}, script)
}

func args(command value.String) ([]string, error) {
	words, err := shell.Split(command)
	if err != nil {
		return nil, err
	}
	return shell.Args(words)
}

func TestWithoutAShell(t *testing.T) {
	got, err := args(value.Str(` a  'b c'"d\"\e" f\ g "" $H|#` + "\n"))
	require.NoError(t, err)
	assert.Equal(t, []string{"a", `b cd"\e`, "f g", "", "$H|#"}, got)

	rapid.Check(t, func(t *rapid.T) {
		text := anyText().Draw(t, "text")
		got, err := args(value.Concat(command(`a § "§" -x='§' `, outside(text)), quote(text)))
		require.NoError(t, err)
		require.Equal(t, []string{"a", text, text, "-x=" + text, text}, got)
	})

	for form, want := range map[string]string{"§ a": "command itself", "env §": "command itself", "sh -c 'echo §'": "shell syntax", "a '§": "not closed", `a \`: "backslash"} {
		_, err := args(command(form, outside("a; b")))
		require.ErrorContains(t, err, want, form)
	}
}

// FuzzPrepare checks that whatever the author writes, the text stays out of the script.
func FuzzPrepare(f *testing.F) {
	for _, seed := range append(posixForms(), bashForms()...) {
		f.Add(seed.command)
	}
	f.Add(`x=§; sudo -u a sh -c "eval echo $x" <<<§ | su -c`)
	f.Fuzz(func(t *testing.T, form string) {
		const text = "out;side"
		script, err := shell.Prepare(command(form, outside(text)), "sh")
		if err == nil && !strings.Contains(form, text) {
			assert.NotContains(t, script.Text, text)
		}
	})
}
