package builtin

import (
	"math"
	"path"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/lestrrat-go/strftime"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/regex"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

func addSaltTextFilters(t table) {
	t.add("quote", "", shellQuote)
	t.add("path_join", "* **", pathJoin)
	t.add("to_bytes", "encoding errors", func(c *py.Call) py.Value {
		c.Self = c.Text()
		return py.StringMethod("encode").Run(c)
	})
	for _, name := range []string{"to_num", "str_to_num"} {
		t.add(name, "", func(c *py.Call) py.Value { return toNumber(c.Thread, c.Self) })
	}
	t.add("is_hex", "", func(c *py.Call) py.Value {
		s, _ := py.AsString(c.Self)
		_, ok := c.ParseInt(s.Text(), 16)
		return value.Bool(ok)
	})
	t.add("contains_whitespace", "", func(c *py.Call) py.Value { return value.Bool(strings.ContainsFunc(c.Text().Text(), py.IsSpace)) })
	t.add("human_to_bytes", "default_unit handle_metric", humanToBytes)
	t.add("check_whitelist_blacklist", "whitelist blacklist", func(c *py.Call) py.Value {
		return value.Bool((!c.Flag(0, false) || listed(c, 0)) && (!c.Flag(1, false) || !listed(c, 1)))
	})
	t.add("to_snake_case", "", snakeCase)
	t.add("to_camelcase", "uppercamel", camelCase)
	t.add("strftime", "format", formatTime)
	t.add("date_format", "format", formatTime)
}

// shellQuote makes one shell word. If any of it is outside text all of it is,
// spelt so that the shell guard does not quote it again.
func shellQuote(c *py.Call) py.Value {
	s := printed(c)
	if c.Self == nil {
		s = value.String{}
	}
	unsafe := s.Len() == 0 || strings.ContainsFunc(s.Text(), func(r rune) bool { return !isASCIIWord(r) && !strings.ContainsRune("@%+=:,./-", r) })
	if unsafe {
		s = c.Concat(value.Str("'"), c.Replace(s, value.Str("'"), value.Str(`'"'"'`), -1), value.Str("'"))
	}
	if marks := c.Origin(s); marks&value.Outside != 0 {
		return value.MarkedStr(s.Text(), marks|spelling.ShellQuoted)
	}
	return s
}

// pathJoin joins and tidies a path. Tidying would hide a ".." from the guards
// further on, so one that outside text brings is refused here.
func pathJoin(c *py.Call) py.Value {
	keyword(c, "use_posixpath")
	noKeywords(c)
	b := c.Builder()
	b.Write(path.Clean(py.Must(guard.Path(c.Text()))))
	for i := range c.Args {
		b.Write("/" + path.Clean(py.Must(guard.Path(c.String(i)))))
	}
	c.Step(b.Len() / 2)
	return c.Derived(path.Clean(b.Build().Text()))
}

func toNumber(t *py.Thread, v py.Value) py.Value {
	s, ok := py.AsString(v)
	if !ok {
		if n, ok := py.Truncate(v); ok {
			return value.Integer(n)
		}
		py.Failf("%s is not a number or a string", py.TypeName(v))
	}
	if n, ok := t.ParseInt(s.Text(), 10); ok {
		return n
	}
	if f, ok := t.ParseFloat(s.Text()); ok {
		return value.Float(f)
	}
	return v
}

func humanToBytes(c *py.Call) py.Value {
	text := strings.ToLower(strings.TrimSpace(printed(c).Text()))
	rest := strings.TrimLeft(text, "0123456789.")
	number, unit := toNumber(c.Thread, value.Str(text[:len(text)-len(rest)])), strings.TrimSpace(rest)
	if unit == "" {
		unit = strings.ToLower(c.StringOr(0, "B").Text())
	}
	if unit == "" || !isNumber(number) {
		return value.Int(0)
	}
	power, suffix, base := strings.IndexByte("bkmgtpezy", unit[0]), unit[1:], 1024
	if power < 0 || suffix != "" && (power == 0 || suffix != "b" && suffix != "ib") {
		return value.Int(0)
	}
	if suffix == "b" && c.Flag(1, false) {
		base = 1000
	}
	return toNumber(c.Thread, c.Binary("*", number, c.Binary("**", value.Int(base), value.Int(power))))
}

// listed reports whether a glob or a regular expression in argument i matches the whole text.
func listed(c *py.Call, i int) bool {
	patterns := c.Arg(i)
	if isString(patterns) {
		patterns = py.NewTuple(patterns)
	}
	return slices.ContainsFunc(c.Collect(patterns), func(item py.Value) bool {
		text, pattern := c.Text().Text(), c.Str(item).Text()
		c.Step(len(pattern) + py.Times(len(text), len(pattern))/64)
		if glob.Match(pattern, text) {
			return true
		}
		re, err := regex.Compile(c.Thread, `(?:`+pattern+`)\Z`, 0)
		return err == nil && re.Match(text) != nil
	})
}

func snakeCase(c *py.Call) py.Value {
	text := c.Text().Text()
	c.Step(len(text) / 2)
	var b strings.Builder
	for i, r := range text {
		before, _ := utf8.DecodeLastRuneInString(text[:i])
		_, width := utf8.DecodeRuneInString(text[i:])
		after, _ := utf8.DecodeRuneInString(text[i+width:])
		if i > 0 && unicode.IsUpper(r) && (unicode.IsLower(before) || unicode.IsLower(after)) {
			b.WriteByte('_')
		}
		b.WriteRune(unicode.ToLower(r))
	}
	return c.Derived(b.String())
}

func camelCase(c *py.Call) py.Value {
	b := c.Builder()
	for i, word := range c.Split(c.Text(), "_", -1, false) {
		if i > 0 || c.Flag(0, false) {
			word = c.Recase(c.Str(word), "capitalize")
		}
		b.Add(c.Str(word))
	}
	return b.Build()
}

// formatTime takes None for now, or seconds since 1970. The zone is the clock's.
func formatTime(c *py.Call) py.Value {
	const year10000 = 253402300800
	when, layout := time.Time{}, c.StringOr(0, "%Y-%m-%d").Text()
	if c.Now != nil {
		when = c.Now()
	}
	if c.Self != nil && c.Self != value.Str("now") {
		seconds := mustFloat(c)
		if math.IsNaN(seconds) || math.Abs(seconds) >= year10000 {
			c.Failf("%s is not a time", c.Show(c.Self))
		}
		when = time.UnixMicro(int64(math.Round(seconds * 1e6))).In(when.Location())
	} else if c.Now == nil {
		c.Failf("the time is not known here")
	}
	c.Step(256 + 4*len(layout))
	text, err := strftime.Format(layout, when, strftime.WithMicroseconds('f'), strftime.WithUnixSeconds('s'))
	if err != nil {
		c.Failf("the format %s has a %% that stands for nothing", c.Show(c.Arg(0)))
	}
	return c.Derived(text)
}
