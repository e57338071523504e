package plugins

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf16"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/proc"
	"github.com/natron/natron/value"
)

const (
	argPrefix    = "NATRON_ARG_"
	testVariable = "NATRON_TEST="
	// shown is how much of a stream an error quotes.
	shown = 4 << 10
	// keepUnused is how long the copy of a plugin outlasts its last use.
	keepUnused = 24 * time.Hour
)

// launcher runs copies of plugins, never the files of the tree. A copy can be mended and
// made executable, does not change under a shell that is reading it, and has no
// neighbours for Python to import.
type launcher struct {
	dir       string
	processes *proc.Runner
}

func programDir(dataDir string) string { return filepath.Join(dataDir, "plugins", "run") }

func programName(family, digest string) string { return family + "-" + digest[:32] }

func digest(text string) string {
	sum := sha256.New()
	_, _ = io.WriteString(sum, text) // a hash takes everything
	return hex.EncodeToString(sum.Sum(nil))
}

// question is one run of a plugin.
type question struct {
	words []string // the op, and what it applies to
	body  value.Map
	// given is the arguments before their conversion, in which a secret may have become a number.
	given value.Map
	env   []string
	limit time.Duration
}

// ask runs a plugin and hands its answer, as outside text, to read. The error shows no secret.
func (l launcher) ask(ctx context.Context, p *plugin, q question, read func(value.Value) error) error {
	program, err := l.install(p)
	if err != nil {
		return fmt.Errorf("%s cannot be installed: %w", p.source.Name, err)
	}
	request := value.NewMap(value.F("protocol", protocol), value.F("op", value.Str(q.words[0]))).Merge(q.body)
	ended, err := l.processes.Run(ctx, proc.Command{
		Args: append([]string{program}, q.words...), Dir: "/", Env: append(environment(), q.env...),
		Stdin: string(value.JSON(revealed(request))) + "\n", Timeout: q.limit, Contained: true,
	})
	secrets := secretsIn(q.body, q.given)
	switch {
	case errors.Is(err, fs.ErrNotExist) && isScript(p.source.Text):
		first, _, _ := strings.Cut(runnable(p.source.Text), "\n")
		err = fmt.Errorf("this machine lacks the interpreter in %.100q", first)
	case err != nil:
	case ended.TimedOut:
		err = fmt.Errorf("it did not answer within %s", q.limit)
	case ended.Flooded:
		err = fmt.Errorf("it printed more than %d MiB", proc.MaxOutput>>20)
	case ended.Code < 0:
		err = fmt.Errorf("it was ended by signal %d (%s)", -ended.Code, syscall.Signal(-ended.Code))
	case ended.Code > 0:
		err = fmt.Errorf("it exited with code %d", ended.Code)
	default:
		err = readAnswer(ended.Stdout, secrets, read)
	}
	if err == nil {
		return nil
	}
	stderr := ""
	if text := excerpt(ended.Stderr, secrets, !ended.Flooded); text != "" {
		stderr = "\nstderr: " + text
	}
	return fmt.Errorf("%s %s: %w%s", p.source.Name, strings.Join(q.words, " "), secrets.Mask(err), stderr)
}

func readAnswer(stdout string, secrets guard.Secrets, read func(value.Value) error) error {
	if strings.TrimSpace(stdout) == "" {
		return errors.New("it printed no answer")
	}
	answer, err := value.ParseJSON(stdout, value.Outside)
	if err != nil {
		return fmt.Errorf("its answer is not JSON: %w\nstdout: %s", err, excerpt(stdout, secrets, false))
	}
	if len(secrets) > 0 {
		answer = markValues(answer, secrets)
	}
	if err := read(answer); err != nil {
		return fmt.Errorf("its answer is wrong: %w", err)
	}
	return nil
}

// markValues spares the keys of the protocol, which a short secret may be a part of.
func markValues(answer value.Value, secrets guard.Secrets) value.Value {
	m, ok := answer.(value.Map)
	if !ok {
		return value.MapStrings(answer, secrets.Mark)
	}
	var marked value.MapBuilder
	for k, v := range m.All() {
		marked.Put(k, value.MapStrings(v, secrets.Mark))
	}
	return marked.Map()
}

// secretsIn also has each secret as JSON spells it, for a plugin that prints its request.
func secretsIn(inputs ...value.Value) (secrets guard.Secrets) {
	secrets.Add(inputs...)
	for _, secret := range secrets {
		quoted := string(value.JSON(value.Str(secret)))
		quoted = quoted[1 : len(quoted)-1]
		secrets.Add(value.MarkedStr(quoted, value.Secret), value.MarkedStr(inASCII(quoted), value.Secret))
	}
	return secrets
}

func inASCII(json string) string {
	var b strings.Builder
	for _, unit := range utf16.Encode([]rune(json)) {
		if unit < 0x7f {
			b.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&b, `\u%04x`, unit)
		}
	}
	return b.String()
}

// excerpt returns the start or the end of a stream. It marks more than it shows, so that
// a secret which the cut runs through is still masked.
func excerpt(text string, secrets guard.Secrets, end bool) string {
	text = strings.TrimSpace(text)
	if len(text) <= shown {
		return strings.ToValidUTF8(secrets.Outside(text).String(), "?")
	}
	window := shown
	for _, secret := range secrets {
		window = min(max(window, shown+len(secret)), len(text))
	}
	if end {
		return "..." + strings.ToValidUTF8(secrets.Outside(text[len(text)-window:]).Slice(window-shown, window).String(), "?")
	}
	return strings.ToValidUTF8(secrets.Outside(text[:window]).Slice(0, shown).String(), "?") + "..."
}

// environment leaves out the call of a plugin that has started natron.
func environment() []string {
	return slices.DeleteFunc(proc.Environ(), func(entry string) bool {
		return strings.HasPrefix(entry, argPrefix) || strings.HasPrefix(entry, testVariable)
	})
}

// install returns the path of a plugin's copy, which it makes if need be.
func (l launcher) install(p *plugin) (string, error) {
	path, now := filepath.Join(l.dir, p.program()), time.Now()
	if os.Chtimes(path, now, now) == nil {
		return path, nil
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return "", err
	}
	entries, _ := os.ReadDir(l.dir) // at worst old copies stay
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && now.Sub(info.ModTime()) > keepUnused {
			_ = os.Remove(filepath.Join(l.dir, entry.Name()))
		}
	}
	// A process forked while the file is open would hold it open, and running it would then fail.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	return path, atomicfile.Write(path, []byte(runnable(p.source.Text)), 0o500)
}
