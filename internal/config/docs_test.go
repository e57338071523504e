package config

import (
	"flag"
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite docs/settings.md") //nolint:gochecknoglobals // a flag must exist before the tests start

const (
	page   = "../../docs/settings.md"
	marker = "<!-- The rest is generated: go test ./internal/config -update -->\n"
)

func TestSettingsPageIsCurrent(t *testing.T) {
	current, err := os.ReadFile(page)
	require.NoError(t, err)
	intro, _, found := strings.Cut(string(current), marker)
	require.True(t, found)
	want := intro + marker + tables()
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(want), 0o644))
		return
	}
	assert.Equal(t, want, string(current), "run go test ./internal/config -update")
}

func TestSettingsPageHasEverySetting(t *testing.T) {
	listed := tables()
	for _, typ := range []reflect.Type{reflect.TypeFor[Master](), reflect.TypeFor[Minion](), reflect.TypeFor[Relay]()} {
		for _, s := range settingsOf(typ) {
			assert.Contains(t, listed, row(s), "the %s of a %s is in no table", s.names[0], typ.Name())
		}
	}
}

func tables() string {
	var b strings.Builder
	for _, section := range []struct {
		title string
		typ   reflect.Type
	}{
		{"Master and minion", reflect.TypeFor[Common]()},
		{"Templates: master and minion", reflect.TypeFor[Rendering]()},
		{"Pillar: master, or a minion without one", reflect.TypeFor[Pillar]()},
		{"Master", reflect.TypeFor[Master]()},
		{"Retention: master", reflect.TypeFor[Store]()},
		{"Logins: master", reflect.TypeFor[Access]()},
		{"Forwarding: master", reflect.TypeFor[Forwarding]()},
		{"The `http` block", reflect.TypeFor[HTTP]()},
		{"The `tracing` block", reflect.TypeFor[Tracing]()},
		{"The `salt_bridge` block", reflect.TypeFor[SaltBridge]()},
		{"The `cluster` block", reflect.TypeFor[Cluster]()},
		{"A site in the `sites` block", reflect.TypeFor[Site]()},
		{"Minion", reflect.TypeFor[Minion]()},
		{"Relay", reflect.TypeFor[Relay]()},
	} {
		fmt.Fprintf(&b, "\n## %s\n\n| Setting | Default | Meaning |\n|---|---|---|\n", section.title)
		for _, s := range settingsOf(section.typ) {
			if len(s.field.Index) == 1 {
				b.WriteString(row(s))
			}
		}
	}
	fmt.Fprintf(&b, "\n## Refused\n\nThese limit access, and natron cannot enforce them. Turning one on is an error, as is turning off `fileserver_followsymlinks` or `autoload_dynamic_modules`.\n\n%s.\n", code(restrictions()))
	return b.String()
}

func row(s setting) string {
	fallback, help := "", s.help
	switch {
	case s.fallback != "":
		fallback = code([]string{strings.ReplaceAll(s.fallback, "|", `\|`)})
	case s.is(reflect.TypeFor[bool]()):
		fallback = "`False`"
	}
	if len(s.choices) > 0 {
		help += " One of " + code(s.choices) + "."
	}
	return fmt.Sprintf("| %s | %s | %s |\n", code(s.names), fallback, help)
}

func code(words []string) string { return "`" + strings.Join(words, "`, `") + "`" }
