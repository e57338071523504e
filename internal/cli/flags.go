package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/value"
)

// flags are those that every command takes.
type flags struct {
	configDir string
	// format is empty unless --out chose one.
	format              output.Format
	indent              int
	stateOutput         output.StateOutput
	hideUnchanged       bool
	noColor, forceColor bool
	logLevel            *slog.Level
	patience            time.Duration
	remote              remoteFlags
}

func (f *flags) declare(root *cobra.Command) {
	f.indent, f.patience = 4, 3*time.Second
	root.SetGlobalNormalizationFunc(canonicalFlag)
	set := root.PersistentFlags()
	set.StringVarP(&f.configDir, "config-dir", "c", "", "the `DIR` of settings (default $NATRON_CONFIG_DIR, ., or /etc/natron)")
	f.remote.declare(set)
	set.Func("out", "print as `FORMAT`: json, yaml, nested, highstate, txt, raw or quiet", into(&f.format, output.ParseFormat))
	set.Func("out-indent", "indent JSON by `N` spaces; below 0, print it on one line", into(&f.indent, parseInt))
	set.Func("state-output", "show steps in a `MODE`: full, terse, mixed or changes", into(&f.stateOutput, output.ParseStateOutput))
	set.Func("state-verbose", "with `False`, leave out steps that changed nothing", func(text string) error {
		verbose, err := coerce.Bool(callargs.ParseValue(text))
		f.hideUnchanged = !verbose
		return err
	})
	set.BoolVar(&f.noColor, "no-color", false, "never use colour")
	set.BoolVar(&f.forceColor, "force-color", false, "use colour even when not on a terminal")
	f.declareLogLevel(set, "l")
	set.FuncP("timeout", "t", "wait this many `SECONDS` for a master that is starting (default 3)", into(&f.patience, parseDuration))

	// These fail only for a flag that is not there.
	_ = root.MarkPersistentFlagDirname("config-dir")
	_ = root.RegisterFlagCompletionFunc("out", choices("json", "yaml", "nested", "highstate", "txt", "raw", "quiet"))
}

func (f *flags) declareLogLevel(set *pflag.FlagSet, letter string) {
	set.FuncP("log-level", letter, "log from this `LEVEL`: debug, info, warning, error or quiet", func(text string) error {
		level, err := parseLevel(text)
		f.logLevel = &level
		return err
	})
}

func choices(words ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)
}

// canonicalFlag takes Salt's other spellings.
func canonicalFlag(_ *pflag.FlagSet, name string) pflag.NormalizedName {
	name = strings.NewReplacer("_", "-", "colour", "color").Replace(name)
	if rest, ok := strings.CutPrefix(name, "output"); ok {
		name = "out" + rest
	}
	return pflag.NormalizedName(name)
}

// into returns a flag's setter.
func into[T any](target *T, parse func(string) (T, error)) func(string) error {
	return func(text string) (err error) {
		*target, err = parse(strings.TrimSpace(text))
		return err
	}
}

func parseInt(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return n, nil
}

func parseDuration(text string) (time.Duration, error) { return coerce.Duration(value.Str(text)) }

// parseLevel reads the name of one of Salt's log levels.
func parseLevel(name string) (slog.Level, error) {
	switch strings.ToLower(name) {
	case "all", "garbage", "trace", "debug", "profile":
		return slog.LevelDebug, nil
	case "info":
		return slog.LevelInfo, nil
	case "warning", "warn":
		return slog.LevelWarn, nil
	case "error", "critical":
		return slog.LevelError, nil
	case "quiet":
		return slog.LevelError + 1, nil
	}
	return 0, fmt.Errorf("unknown log level %q; use debug, info, warning, error or quiet", name)
}

// declareWindow adds --since, --until and --limit to a command that lists things.
func declareWindow(cmd *cobra.Command, w *client.Window, limitHelp string) {
	cmd.Flags().Func("since", "list from this `TIME`: an age such as 90s, 1h or 2d, or a date and time", into(&w.Since, parseSince))
	cmd.Flags().Func("until", "list only what came before this `TIME`, given as for --since", into(&w.Until, parseSince))
	cmd.Flags().Func("limit", limitHelp, into(&w.Limit, func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n >= 0 {
			return n, nil
		}
		return 0, errors.New("want a number from 0 up")
	}))
}

func parseSince(text string) (time.Time, error) {
	if age, err := parseDuration(text); err == nil {
		return time.Now().Add(-age), nil
	}
	for _, layout := range []string{time.RFC3339Nano, time.DateTime, "2006-01-02 15:04", time.DateOnly} {
		if t, err := time.ParseInLocation(layout, text, time.Local); err == nil {
			return t, nil
		}
	}
	return time.Time{}, errors.New("want an age such as 90s, 1h or 2d, or a time such as 2030-01-02 15:04")
}
