package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// browser is a tab of a headless Chromium. Its test fails if a script throws, or breaks the page's policy.
type browser struct {
	t    testing.TB
	ctx  context.Context
	site string
}

func chromium(t testing.TB) string {
	t.Helper()
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Skip("the console's tests need Chromium, which is not on PATH")
	return ""
}

func (l *lab) browse(site string) *browser {
	l.t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium(l.t)), chromedp.UserDataDir(l.path("browser")), chromedp.Env("HOME="+l.path("home"), "TMPDIR="+l.path("tmp")),
		chromedp.DisableGPU, chromedp.WindowSize(1280, 900), chromedp.Flag("no-sandbox", os.Geteuid() == 0), // root cannot have one
		chromedp.Flag("disable-component-update", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	ctx, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	l.t.Cleanup(func() { _ = chromedp.Cancel(ctx); closeTab(); release() }) // it may have ended by itself
	require.NoError(l.t, chromedp.Do(ctx))

	watching, stop := context.WithCancel(ctx)
	messages, faults := chromedp.Console(watching), make(chan []string)
	go func() {
		var seen []string
		for m, err := range messages {
			if err == nil && (m.Type == chromedp.ConsoleException || strings.Contains(m.Text, "Content Security Policy")) {
				seen = append(seen, m.Text)
			}
		}
		faults <- seen
	}()
	l.t.Cleanup(func() { stop(); assert.Empty(l.t, <-faults, "faults in the page") })
	return &browser{l.t, ctx, site}
}

// console opens the console by a link that logs in.
func (l *lab) console(m *master, path, token string) *browser {
	l.t.Helper()
	b := l.browse(m.httpURL)
	b.open(path + "#token=" + token)
	b.sees(".sections", "Runs")
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	require.NoError(b.t, chromedp.Do(ctx, steps...))
}

func (b *browser) open(path string) {
	b.t.Helper()
	b.do(chromedp.Navigate(b.site + path))
}

// eval returns the value of an expression. Its verbs are filled with the JSON of the arguments.
func eval[T any](b *browser, expression string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		text, err := json.Marshal(arg)
		require.NoError(b.t, err)
		args[i] = text
	}
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(expression, args...), chromedp.EvalAwaitPromise))
	require.NoError(b.t, err, expression)
	return v
}

// find is an expression for the first element of a selector that shows a text.
const find = `[...document.querySelectorAll(%s)].find(e => e.checkVisibility() && e.innerText.includes(%s))`

func (b *browser) shows(selector, text string) bool {
	b.t.Helper()
	return eval[bool](b, "Boolean("+find+")", selector, text)
}

func (b *browser) await(what string, holds func() bool) {
	b.t.Helper()
	for tick, deadline := time.Tick(20*time.Millisecond), time.Now().Add(patience); !holds(); <-tick {
		if time.Now().After(deadline) {
			require.FailNow(b.t, "the page never showed "+what, "%s", eval[string](b, "location + '\\n' + document.body.innerText"))
		}
	}
}

func (b *browser) sees(selector, text string) {
	b.t.Helper()
	b.await(fmt.Sprintf("%q in %s", text, selector), func() bool { return b.shows(selector, text) })
}

// click uses the mouse, so it misses what is covered or disabled.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	b.sees(selector, text)
	at := eval[[2]float64](b, `(e => { e.scrollIntoView({block: 'center'}); const r = e.getBoundingClientRect(); return [r.x + r.width / 2, r.y + r.height / 2] })(`+find+`)`, selector, text)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
}

func (b *browser) press(keys string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(keys))
}

func (b *browser) fill(selector, text string) {
	b.t.Helper()
	b.click(selector, "")
	b.press(text)
}

func (b *browser) count(selector string) int {
	b.t.Helper()
	return eval[int](b, "document.querySelectorAll(%s).length", selector)
}
