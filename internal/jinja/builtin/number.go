package builtin

import (
	"fmt"
	"math"
	"math/big"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

func addNumberFilters(t table) {
	t.add("abs", "", abs)
	t.add("int", "default base", toInt)
	t.add("float", "default", func(c *py.Call) py.Value {
		if f, ok := toFloat(c); ok {
			return value.Float(f)
		}
		return c.ArgOr(0, value.Float(0))
	})
	t.add("round", "precision method", round)
	t.add("sum", "attribute start", func(c *py.Call) py.Value { return sum(c, getter(c, 0), c.ArgOr(1, value.Int(0))) })
	t.add("avg", "", average)
	t.add("filesizeformat", "binary", fileSize)
}

func abs(c *py.Call) py.Value {
	if f, ok := py.AsFloat(c.Self); ok && math.Signbit(f) {
		return c.Unary("-", c.Self)
	}
	return c.Unary("+", c.Self)
}

func toFloat(c *py.Call) (float64, bool) {
	py.Need(c.Self)
	if s, ok := py.AsString(c.Self); ok {
		return c.ParseFloat(s.Text())
	}
	return py.AsFloat(c.Self)
}

func mustFloat(c *py.Call) float64 {
	f, ok := toFloat(c)
	if !ok {
		c.Failf("%s is not a number", c.Show(c.Self))
	}
	return f
}

func toInt(c *py.Call) py.Value {
	if s, ok := py.AsString(c.Self); ok {
		if n, ok := c.ParseInt(s.Text(), c.IntOr(1, 10)); ok {
			return n
		}
	} else if n, ok := py.AsBig(c.Self); ok {
		return value.Integer(n)
	}
	if f, ok := toFloat(c); ok {
		if n, ok := py.Truncate(value.Float(f)); ok {
			return value.Integer(n)
		}
	}
	return c.ArgOr(0, value.Int(0))
}

func round(c *py.Call) py.Value {
	const mostDigits = 400 // past what a float has on either side of its point
	f, ok := py.AsFloat(c.Self)
	if !ok {
		c.Failf("got %s, not a number", py.TypeName(c.Self))
	}
	digits := min(max(c.IntOr(0, 0), -mostDigits), mostDigits)
	switch scale := math.Pow10(digits); c.StringOr(1, "common").Text() {
	case "ceil":
		return value.Float(math.Ceil(f*scale)/scale + 0)
	case "floor":
		return value.Float(math.Floor(f*scale)/scale + 0)
	case "common":
	default:
		c.Failf(`the method must be "common", "ceil" or "floor"`)
	}
	c.Step(64 + max(digits, -digits))
	if n, ok := py.AsBig(c.Self); ok {
		c.Step(n.BitLen())
		return value.Integer(roundToEven(new(big.Rat).SetInt(n), digits).Num())
	}
	if math.IsInf(f, 0) || math.IsNaN(f) {
		return c.Self
	}
	rounded, _ := roundToEven(new(big.Rat).SetFloat64(f), digits).Float64()
	return value.Float(math.Copysign(rounded, f))
}

// roundToEven works on the exact value, as Python does: 2.675 is a little less than that.
func roundToEven(x *big.Rat, digits int) *big.Rat {
	scale, _ := new(big.Rat).SetString(fmt.Sprint("1e", digits))
	x.Mul(x, scale)
	whole, rest := new(big.Int).DivMod(x.Num(), x.Denom(), new(big.Int))
	if half := rest.Lsh(rest, 1).Cmp(x.Denom()); half > 0 || half == 0 && whole.Bit(0) == 1 {
		whole.Add(whole, big.NewInt(1))
	}
	return x.Quo(x.SetInt(whole), scale)
}

func sum(c *py.Call, get func(py.Value) py.Value, total py.Value) py.Value {
	for item := range c.Iterate(c.Self) {
		total = c.Binary("+", total, get(item))
	}
	return total
}

func average(c *py.Call) py.Value {
	if isString(c.Self) || !py.IsIterable(c.Self) {
		return value.Float(mustFloat(c))
	}
	return c.Binary("/", sum(c, identity, value.Int(0)), value.Int(c.Len(c.Self)))
}

func fileSize(c *py.Call) py.Value {
	size, base, prefixes, unit := mustFloat(c), 1000.0, "kMGTPEZY", "B"
	if c.Flag(0, false) {
		base, prefixes, unit = 1024, "KMGTPEZY", "iB"
	}
	c.Step(16)
	if size == 1 {
		return c.Derived("1 Byte")
	} else if size < base {
		return c.Derived(fmt.Sprintf("%.0f Bytes", math.Trunc(size)))
	}
	for size /= base; size >= base && len(prefixes) > 1; prefixes = prefixes[1:] {
		size /= base
	}
	return c.Derived(fmt.Sprintf("%.1f %c%s", size, prefixes[0], unit))
}
