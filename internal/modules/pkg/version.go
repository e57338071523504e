package pkg

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	debian "pault.ag/go/debian/version"

	"github.com/natron/natron/internal/glob"
	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/value"
)

// parseVersion splits [epoch:]version[-revision], which dpkg and rpm share.
func parseVersion(text string) debian.Version {
	var v debian.Version
	if epoch, rest, ok := strings.Cut(text, ":"); ok {
		n, _ := strconv.ParseUint(epoch, 10, 32)
		v.Epoch, text = uint(n), rest
	}
	v.Version = text
	if i := strings.LastIndexByte(text, '-'); i >= 0 {
		v.Version, v.Revision = text[:i], text[i+1:]
	}
	return v
}

func withoutEpoch(version string) string { return version[strings.IndexByte(version, ':')+1:] }

func compareDebian(a, b string) int {
	return cmp.Compare(debian.Compare(parseVersion(a), parseVersion(b)), 0)
}

// compareRPM compares releases only if both versions have one.
func compareRPM(a, b string) int {
	x, y := parseVersion(a), parseVersion(b)
	order := cmp.Or(cmp.Compare(x.Epoch, y.Epoch), compareSegments(x.Version, y.Version))
	if order != 0 || x.Revision == "" || y.Revision == "" {
		return order
	}
	return compareSegments(x.Revision, y.Revision)
}

var segment = lazy.Regexp(`\d+|[a-zA-Z]+|[~^]`)

// compareSegments follows rpm-version(7): a tilde comes before the end of the
// text, and after the end come a caret, letters and numbers.
func compareSegments(a, b string) int {
	rank := func(s string) int {
		switch {
		case s == "~":
			return 0
		case s == "":
			return 1
		case s == "^":
			return 2
		case s[0] > '9':
			return 3
		}
		return 4 + len(strings.TrimLeft(s, "0")) // the longer number is the greater
	}
	xs, ys := append(segment().FindAllString(a, -1), ""), append(segment().FindAllString(b, -1), "")
	for i := range min(len(xs), len(ys)) {
		x, y := xs[i], ys[i]
		if order := cmp.Or(cmp.Compare(rank(x), rank(y)), strings.Compare(strings.TrimLeft(x, "0"), strings.TrimLeft(y, "0"))); order != 0 {
			return order
		}
	}
	return 0
}

// condition is one demand on a version, such as ">=1.2" or "1.*".
type condition struct{ operator, version string }

var conditionText = lazy.Regexp(`^\s*(<=|>=|==|!=|<|>|=)?\s*([\w*?][\w.+~^:*?-]*)\s*$`)

// parseConditions reads conditions with commas between. Outside text may give a version, and no more.
func parseConditions(given value.String) ([]condition, error) {
	text, err := guard.Pattern(given, "*?<>!,")
	if err != nil || text == "" {
		return nil, err
	}
	var conditions []condition
	for part := range strings.SplitSeq(text, ",") {
		m := conditionText().FindStringSubmatch(part)
		if m == nil {
			return nil, fmt.Errorf("%q is not a version, such as 1.2-3, 1.* or >=1.2,<2", given)
		}
		if m[1] == "" || m[1] == "==" {
			m[1] = "="
		}
		conditions = append(conditions, condition{m[1], m[2]})
	}
	return conditions, nil
}

// metBy reports whether a version meets the condition. Unless ignoreEpoch says
// otherwise, epochs count only if the condition has one.
func (c condition) metBy(version string, m manager, ignoreEpoch *bool) bool {
	if ignoreEpoch == nil && !strings.Contains(c.version, ":") || ignoreEpoch != nil && *ignoreEpoch {
		version, c.version = withoutEpoch(version), withoutEpoch(c.version)
	}
	order := m.compare(version, c.version)
	if glob.HasMeta(c.version) && glob.Match(c.version, version) {
		order = 0
	}
	switch c.operator {
	case "<":
		return order < 0
	case "<=":
		return order <= 0
	case ">":
		return order > 0
	case ">=":
		return order >= 0
	case "!=":
		return order != 0
	}
	return order == 0
}
