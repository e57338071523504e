package saltutil_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/saltutil"
	"github.com/natron/natron/internal/plugins"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type jobs []wire.Job

func (j *jobs) Running() []wire.Job { return slices.Clone(*j) }

func (j *jobs) Kill(jid string) bool {
	before := len(*j)
	*j = slices.DeleteFunc(*j, func(job wire.Job) bool { return job.JID == jid })
	return len(*j) < before
}

func TestJobs(t *testing.T) {
	running := &jobs{
		{JID: "20300102030405000001", Fun: "state.apply", Args: value.Strings("web"), Kwargs: valuetest.Map(t, "{test: true}"), Target: value.Str("*"), TargetType: "glob", User: "ann"},
		{JID: "2", Fun: "cmd.run"},
		{JID: "3", Fun: "saltutil.running"},
	}
	call := calltest.NewCall(saltutil.Functions(saltutil.Deps{Jobs: running})...)
	call.Run = "3"
	const apply = "{pid: PID, fun: state.apply, arg: [web, {test: true, __kwarg__: true}], tgt: '*', jid: '20300102030405000001', ret: '', tgt_type: glob, user: ann}"
	calltest.Script(t, call, strings.ReplaceAll(`
		saltutil.find_job(20300102030405000001) => `+apply+`
		saltutil.find_job(3) => {}
		saltutil.is_running('state.*') => [`+apply+`]
		saltutil.kill_job(9) => ''
		saltutil.term_job(2) => Signal 15 sent to job 2 at pid PID
		saltutil.running() => [`+apply+`]
		saltutil.kill_all_jobs() => [Signal 9 sent to job 20300102030405000001 at pid PID]
		saltutil.running() => []`, "PID", strconv.Itoa(os.Getpid())))
	assert.Len(t, *running, 1, "the job that asks is spared")

	calltest.Script(t, calltest.NewCall(saltutil.Functions(saltutil.Deps{})...), "saltutil.running() !! only the minion's daemon")
}

func TestWhatIsRefreshed(t *testing.T) {
	var did string
	var broken error
	call := calltest.NewCall(saltutil.Functions(saltutil.Deps{
		RefreshGrains: func(context.Context) error { did += "grains "; return nil },
		RefreshPillar: func(_ context.Context, sources bool) error { did += fmt.Sprint("pillar ", sources); return broken },
		Logger:        slog.New(slog.DiscardHandler),
	})...)
	for line, want := range map[string]string{
		"refresh_pillar(wait: true) => true":            "pillar true",
		"pillar_refresh(clean_cache: false) => true":    "pillar false",
		"refresh_grains() => true":                      "grains pillar true",
		"refresh_grains(refresh_pillar: false) => true": "grains ",
		"refresh_modules() => true":                     "grains ",
		"sync_grains(base) => []":                       "grains pillar true",
		"sync_modules() => []":                          "grains ",
		"sync_states(refresh: false) => []":             "",
	} {
		did = ""
		calltest.Script(t, call, "saltutil."+line)
		assert.Equal(t, want, did, line)
	}

	did, broken = "", errors.New("top.sls is broken")
	all := calltest.Value(t, call, "saltutil.sync_all()").(value.Map)
	assert.Equal(t, "grains pillar true", did)
	assert.Equal(t, 17, all.Len())
	assert.Equal(t, value.List{}, all.Get("modules"))
	calltest.Script(t, call, "saltutil.refresh_pillar() !! top.sls is broken")
}

func TestWhatIsSynced(t *testing.T) {
	var asked plugins.Choice
	functions := saltutil.SyncFunctions(saltutil.Deps{
		RefreshGrains: func(context.Context) error { return nil },
		Sync: func(_ context.Context, c plugins.Choice) (map[string][]string, error) {
			asked = c
			return map[string][]string{"states": {"states.a"}}, nil
		},
	}, false)
	calltest.Script(t, calltest.NewCall(functions...), "saltutil.sync_states('base, dev', extmod_whitelist: {states: [a, b]}, extmod_blacklist: b) => [states.a]")
	assert.Equal(t, [][]string{{"base", "dev"}, {"states"}}, [][]string{asked.Envs, asked.Kinds})
	assert.Equal(t, []bool{true, false, false, true},
		[]bool{asked.Allows("states", "a"), asked.Allows("states", "b"), asked.Allows("states", "c"), asked.Allows("modules", "c")})

	step := calltest.New(orchestrate.State, functions)
	assert.JSONEq(t, `{"states": ["states.a"]}`, step.Do(t, "saltutil.sync_all", "name: any").Changes.String())
	step.Test, asked = true, plugins.Choice{}
	assert.Equal(t, orchestrate.WouldChange, step.Do(t, "saltutil.sync_all", "name: any").Verdict)
	assert.Empty(t, asked.Kinds, "a dry run syncs nothing")
}

func TestClearCache(t *testing.T) {
	dir, elsewhere := filepath.Join(t.TempDir(), "cache"), t.TempDir()
	call := calltest.NewCall(saltutil.Functions(saltutil.Deps{CacheDir: dir})...)
	calltest.Script(t, call, "saltutil.clear_cache() => true")

	cached, kept := filepath.Join(dir, "files", "a"), filepath.Join(elsewhere, "b")
	require.NoError(t, errors.Join(
		os.MkdirAll(filepath.Dir(cached), 0o700), os.WriteFile(cached, nil, 0o600),
		os.WriteFile(kept, nil, 0o600), os.Symlink(elsewhere, filepath.Join(dir, "link")),
	))
	calltest.Script(t, call, "saltutil.clear_cache() => true")
	assert.NoFileExists(t, cached)
	assert.FileExists(t, kept)
}
