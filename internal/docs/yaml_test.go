package docs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/check"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/master"
	"github.com/natron/natron/internal/pillar"
	"github.com/natron/natron/internal/ruletest"
	"github.com/natron/natron/internal/secrets"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/renderers"
)

func TestEveryYAMLBlockLoads(t *testing.T) {
	kinds := map[string]bool{}
	for _, b := range fencedBlocks(t) {
		if b.language == "yaml" || b.language == "yml" {
			kinds[b.kind()] = true
			t.Run(fmt.Sprintf("%s:%d", b.page, b.line), func(t *testing.T) { assert.NoError(t, b.load(t)) })
		}
	}
	for _, kind := range []string{"master", "minion", "relay", "rule", "sls", "top", "pillar", "test"} {
		assert.True(t, kinds[kind], "no block was taken for %s", kind)
	}
}

func TestAFaultyYAMLBlockDoesNotLoad(t *testing.T) {
	for text, want := range map[string]string{
		"colour: blue":                                     "what kind",
		"reactor: []\ncolour: blue":                        "what kind",
		"# master\ncolour: blue":                           "no such setting",
		"http: {port: many}":                               "port",
		"reactor: [{tag: a, orchestrate: b, trottle: 5m}]": "throttle",
		"webhooks: {a: {verify: gihtub, secret: b}}":       "github",
		"beacons: {memusage: [{percent: many}]}":           "many",
		"site: oslo":                                       "syndic_master",
		"a:\n  cmd.run:\n    - require: [b]":               "unknown step",
		"a:\n  salt.state:\n    - sls: b":                  "tgt",
		"# top.sls\nbase: [a]":                             "base",
		"# pillar/a.sls\na: {{ nothing }}":                 "nothing",
		"- given: [{webhook: a}]\n  expcet: {}":            "expect",
	} {
		assert.ErrorContains(t, block{text: text + "\n"}.load(t), want, text)
	}
}

var (
	fileComment     = regexp.MustCompile(`^# ([\w/.]*(?:master|minion|relay|\.conf|\.sls))\b`)
	topLevelKey     = regexp.MustCompile(`(?m)^([\w.]+):`)
	stepCall        = regexp.MustCompile(`(?m)^  [a-z_]+(\.\w+)+:`)
	shortenedFinger = regexp.MustCompile(`(\w\w:\w\w:)\.\.\.`)
	ruleTest        = regexp.MustCompile(`(?m)^[ -]*given:`)
)

// kind goes by the fence's label, a file's name on the first line, or else the content.
func (b block) kind() string {
	name := ""
	if m := fileComment.FindStringSubmatch(b.text); m != nil {
		name = m[1]
	}
	switch base := filepath.Base(name); {
	case b.label != "":
		return b.label
	case strings.HasPrefix(name, "pillar/"):
		return "pillar"
	case base == "top.sls":
		return "top"
	case base == "master" || base == "minion" || base == "relay":
		return base
	case ruleTest.MatchString(b.text):
		return "test"
	case stepCall.MatchString(b.text):
		return "sls"
	}
	for _, role := range []string{"master", "minion", "relay"} {
		if topLevelKey.MatchString(b.text) && len(b.strangers(role)) == 0 {
			return role
		}
	}
	return ""
}

// strangers returns the keys that are no settings of a role. natron would take them for the user's own.
func (b block) strangers(role string) (keys []string) {
	settings := map[string]any{"master": config.Master{}, "minion": config.Minion{}, "relay": config.Relay{}}[role]
	known := []string{"include"}
	for _, field := range reflect.VisibleFields(reflect.TypeOf(settings)) {
		names, _, _ := strings.Cut(field.Tag.Get("setting"), ",")
		known = append(known, strings.Split(names, "|")...)
	}
	for _, m := range topLevelKey.FindAllStringSubmatch(b.text, -1) {
		if !slices.Contains(known, m[1]) {
			keys = append(keys, m[1])
		}
	}
	return keys
}

func (b block) load(t *testing.T) error {
	dir := t.TempDir()
	const roots = "root_dir: .\nfile_roots: {base: [states]}\npillar_roots: {base: [pillar]}\n"
	switch kind := b.kind(); kind {
	case "master", "minion", "relay":
		if keys := b.strangers(kind); len(keys) > 0 {
			return fmt.Errorf("a %s has no such setting as %s", kind, keys[0])
		}
		// Roots of the test's own take the place of the page's, so that this machine's are not read.
		text := shortenedFinger.ReplaceAllString(b.text, "${1}"+strings.Repeat("00:", 29)+"00")
		return checked(t, dir, map[string]string{kind: text, kind + ".d/roots.conf": roots})
	case "rule": // some keys of one
		rule := "reactor:\n  - tag: a\n    orchestrate: a\n    " + strings.ReplaceAll(b.text, "\n", "\n    ")
		return checked(t, dir, map[string]string{"master": roots + rule})
	case "sls":
		return checked(t, dir, map[string]string{"master": roots, "states/web/init.sls": b.text})
	case "go": // a runbook for a program's own functions
		return checked(t, dir, map[string]string{"master": roots, "states/web/init.sls": b.text}, check.Missing)
	case "top":
		return checked(t, dir, map[string]string{"master": roots, "states/top.sls": b.text})
	case "pillar":
		writeFiles(t, dir, map[string]string{"master": roots})
		return b.compilePillar(t, dir)
	case "test":
		if _, failures := ruletest.Parse("a.test.yaml", b.text); len(failures) > 0 {
			return fmt.Errorf("%+v", failures)
		}
		return nil
	case "salt", "prometheus": // another program's settings, which need only be YAML
		_, err := config.ParseMap(kind, b.text)
		return err
	}
	return errors.New("cannot tell what kind of file this is; name the file in a first line such as `# master`, or label the fence as in `yaml pillar`")
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	for name, text := range files {
		path := filepath.Join(dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o644))
	}
}

// elsewhere matches the complaints about files and secrets that a block names, and does not show.
var elsewhere = regexp.MustCompile(`^(include: )?no SLS | is not in environment "base"|a master does not start without it$`)

// checked loads the files as natron check does, with the loaders of the daemons.
func checked(t *testing.T, dir string, files map[string]string, allowed ...check.Kind) error {
	writeFiles(t, dir, files)
	report, err := check.Run(t.Context(), check.Options{Dir: dir, Rules: master.Rules})
	for _, f := range report.Findings {
		if !slices.Contains(allowed, f.Kind) && !elsewhere.MatchString(f.Message) {
			err = errors.Join(err, fmt.Errorf("line %d: %s: %s", f.Line, f.Kind, f.Message))
		}
	}
	return err
}

var (
	shortenedSecret = regexp.MustCompile(`natron-age:\w+\.\.\.`)
	absentSLS       = regexp.MustCompile(`no SLS .* looked for (\S+\.sls)`)
)

// compilePillar has a real secret stand in for a shortened one, and an empty file for each that the block names.
func (b block) compilePillar(t *testing.T, dir string) error {
	settings, err := config.LoadMaster(dir)
	require.NoError(t, err)
	identity := secrets.IdentityIn(settings.PKIDir())
	require.NoError(t, identity.Ensure())
	key, err := identity.PublicKey()
	require.NoError(t, err)
	secret, err := secrets.Encrypt("a", key)
	require.NoError(t, err)

	text := shortenedSecret.ReplaceAllString(b.text, secret)
	files := map[string]string{"top.sls": "base: {'*': [web]}\n", "web/init.sls": text}
	if strings.HasPrefix(text, "# pillar/top.sls") {
		files = map[string]string{"top.sls": text}
	}
	for {
		writeFiles(t, filepath.Join(dir, "pillar"), files)
		host := &orchestrate.Host{Renderer: renderers.New(renderers.Options{}), Functions: orchestrate.NewRegistry(), Now: time.Now}
		compiler, err := pillar.New(pillar.Options{Settings: &settings.Common, Host: host})
		require.NoError(t, err)
		_, err = compiler.Compile(t.Context(), pillar.Request{ID: "web1"})
		compiler.Close()
		absent := absentSLS.FindStringSubmatch(fmt.Sprint(err))
		if absent == nil || files[absent[1]] != "" {
			return err
		}
		files[absent[1]] = "{}\n"
	}
}
