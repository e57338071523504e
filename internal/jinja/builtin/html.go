package builtin

import (
	"html"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/value"
)

var (
	htmlTag  = lazy.Regexp(`(?s)<!--.*?-->|<.*?>`)
	nonSpace = lazy.Regexp(`\S+`)
	opening  = lazy.Regexp(`^(?:\(|&lt;)*`)
	closing  = lazy.Regexp(`(?:[).,]|&gt;)*$`)
	webLink  = regexp.MustCompile(`(?i)^(?:(?:https?://|www\.)(?:[\w%-]+\.)*[a-z]{2,}|(?:[\w%-]{2,}\.)+(?:com|net|int|edu|gov|org|info|mil)|` +
		`https?://(?:\d{1,3}(?:\.\d{1,3}){3}|\[[\da-f:]+\]))(?::\d{1,5})?(?:[/?#]\S*)?$`)
	mailLink = lazy.Regexp(`^(?:mailto:)?([^\s:@]+@\w[\w.-]*\.\w+)$`)
)

func addHTMLFilters(t table) {
	t.add("escape", "", escape)
	t.add("e", "", escape)
	t.add("forceescape", "", func(c *py.Call) py.Value { return c.Escape(c.Str(c.Self)) })
	t.add("safe", "", func(c *py.Call) py.Value { return py.Markup{String: c.Str(c.Self)} })
	t.add("striptags", "", stripTags)
	t.add("urlencode", "", urlEncode)
	t.add("urlize", "trim_url_limit nofollow target rel extra_schemes", urlize)
	t.add("xmlattr", "autospace", xmlAttr)
}

func escape(c *py.Call) py.Value { return c.Escape(c.Self) }

func stripTags(c *py.Call) py.Value {
	text := printed(c).Text()
	c.Step(len(text) * 2)
	if strings.Contains(text, "<!--") { // each one without an end is read to the end of the text
		c.Step(py.Times(strings.Count(text, "<!--"), len(text)/8))
	}
	return c.Derived(html.UnescapeString(strings.Join(strings.Fields(htmlTag().ReplaceAllString(text, "")), " ")))
}

func urlEncode(c *py.Call) py.Value {
	if isString(c.Self) || !py.IsIterable(c.Self) {
		path := strings.NewReplacer("+", "%20", "%2F", "/")
		c.Step(64)
		return percentEncode(c, printed(c), func(s string) string { return path.Replace(url.QueryEscape(s)) })
	}
	pairs := c.Self
	if d, ok := pairs.(*py.Dict); ok {
		pairs = d.Items()
	}
	return c.Join(value.Str("&"), pairs, func(item py.Value) value.String {
		pair := c.Sequence(item)
		if pair.Len() != 2 {
			c.Failf("needs pairs, but one item has %d parts", pair.Len())
		}
		return c.Concat(percentEncode(c, c.Str(pair.At(0)), url.QueryEscape), value.Str("="), percentEncode(c, c.Str(pair.At(1)), url.QueryEscape))
	})
}

// percentEncode notes its spelling on marked text, so that a request does not encode that again.
func percentEncode(c *py.Call, s value.String, encode func(string) string) value.String {
	marks := c.Origin(s)
	if marks != 0 {
		marks |= spelling.URLEncoded
	}
	return value.MarkedStr(c.Rewrite(s, encode).Text(), marks)
}

func xmlAttr(c *py.Call) py.Value {
	b, space := c.Builder(), c.Flag(0, true)
	for k, v := range self[*py.Dict](c, "a map").All(c.Thread) {
		if v == nil || !py.IsDefined(v) {
			continue
		}
		if strings.ContainsAny(c.Str(k).Text(), " \t\n\r\f\v/>=") {
			c.Failf("%s cannot be the name of an attribute", c.Show(k))
		}
		if space {
			b.Write(" ")
		}
		b.Add(c.Concat(c.Escape(k).String, value.Str(`="`), c.Escape(v).String, value.Str(`"`)))
		space = true
	}
	return b.Build()
}

func urlize(c *py.Call) py.Value {
	text, b, done := c.Escape(c.Self).Text(), c.Builder(), 0
	c.Step(len(text) * 16)
	attributes := linkAttributes(c)
	for _, at := range nonSpace().FindAllStringIndex(text, -1) {
		start := at[0] + len(opening().FindString(text[at[0]:at[1]]))
		end := at[1] - len(closing().FindString(text[start:at[1]]))
		for open := strings.Count(text[start:end], "(") - strings.Count(text[start:end], ")"); open > 0 && end < at[1] && text[end] == ')'; open-- {
			end++
		}
		b.Write(text[done:start])
		b.Write(link(c, text[start:end], attributes))
		done = end
	}
	b.Write(text[done:])
	return c.Derived(b.Build().Text())
}

func linkAttributes(c *py.Call) string {
	rel := append(strings.Fields(c.StringOr(3, "").Text()), "noopener")
	if c.Flag(1, false) {
		rel = append(rel, "nofollow")
	}
	slices.Sort(rel)
	attributes := ` rel="` + html.EscapeString(strings.Join(slices.Compact(rel), " ")) + `"`
	if c.Given(2) {
		attributes += ` target="` + c.Escape(c.Arg(2)).Text() + `"`
	}
	return attributes
}

// link returns the word as a link if it is an address.
func link(c *py.Call, word, attributes string) string {
	if webLink.MatchString(word) {
		target, label := word, []rune(word)
		if !strings.HasPrefix(word, "http://") && !strings.HasPrefix(word, "https://") {
			target = "https://" + word
		}
		if most := c.IntOr(0, len(label)); most >= 0 && most < len(label) {
			label = append(label[:most], '.', '.', '.')
		}
		return `<a href="` + target + `"` + attributes + ">" + string(label) + "</a>"
	}
	if m := mailLink().FindStringSubmatch(word); m != nil {
		return `<a href="mailto:` + m[1] + `">` + m[1] + "</a>"
	}
	if c.Given(4) {
		for scheme := range c.Iterate(c.Arg(4)) {
			if rest, ok := strings.CutPrefix(word, c.Str(scheme).Text()); ok && rest != "" {
				return `<a href="` + word + `"` + attributes + ">" + word + "</a>"
			}
		}
	}
	return word
}
