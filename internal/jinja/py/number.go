package py

import (
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/natron/natron/value"
)

// maxBits is a little more than the 4,300 digits that Python will print.
const maxBits = 16384

// AsInt returns an integer that fits in an int. As in Python, a boolean is one.
func AsInt(v Value) (int, bool) {
	switch v := v.(type) {
	case value.Int:
		return int(v), true
	case value.Bool:
		if v {
			return 1, true
		}
		return 0, true
	}
	return 0, false
}

// AsBig returns an integer of any size.
func AsBig(v Value) (*big.Int, bool) {
	if b, ok := v.(value.BigInt); ok {
		return b.Big(), true
	}
	if n, ok := AsInt(v); ok {
		return big.NewInt(int64(n)), true
	}
	return nil, false
}

// AsFloat returns any number as a float.
func AsFloat(v Value) (float64, bool) {
	switch v := v.(type) {
	case value.Float:
		return float64(v), true
	case value.BigInt:
		f, _ := v.Big().Float64()
		return f, true
	}
	n, ok := AsInt(v)
	return float64(n), ok
}

// Truncate is Python's int of a number.
func Truncate(v Value) (*big.Int, bool) {
	f, ok := v.(value.Float)
	if !ok {
		return AsBig(v)
	}
	if math.IsNaN(float64(f)) || math.IsInf(float64(f), 0) {
		return nil, false
	}
	n, _ := big.NewFloat(float64(f)).Int(nil)
	return n, true
}

// digitsOf removes what Python allows around and between the digits of a number.
func digitsOf(text string) (string, bool) {
	text = strings.ToLower(strings.TrimSpace(text))
	for i := range len(text) {
		if text[i] == '_' && (i == 0 || i == len(text)-1 || text[i-1] < '0' || text[i+1] < '0' || text[i+1] == '_') {
			return "", false
		}
	}
	return strings.ReplaceAll(text, "_", ""), len(text) <= maxBits/4
}

// ParseInt is Python's int of a string.
func (t *Thread) ParseInt(text string, base int) (Value, bool) {
	t.Step(4 + min(len(text), maxBits) + len(text)/8)
	text, ok := digitsOf(text)
	if !ok || base != 0 && (base < 2 || base > 36) {
		return nil, false
	}
	switch digits := strings.TrimLeft(text, "+-"); {
	case base == 16 && strings.HasPrefix(digits, "0x"), base == 8 && strings.HasPrefix(digits, "0o"),
		base == 2 && strings.HasPrefix(digits, "0b"):
		base = 0
	case base == 0 && len(digits) > 1 && digits[0] == '0' && digits[1] <= '9':
		return nil, false // Go would read it as octal
	}
	n, ok := new(big.Int).SetString(text, base)
	if !ok {
		return nil, false
	}
	return value.Integer(n), true
}

// ParseFloat is Python's float of a string.
func (t *Thread) ParseFloat(text string) (float64, bool) {
	t.Step(4 + min(len(text), maxBits) + len(text)/8)
	text, ok := digitsOf(text)
	if !ok || strings.Contains(text, "x") {
		return 0, false
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, err == nil || math.IsInf(f, 0)
}

// arithmetic applies an operator to two numbers, or returns nil if either is none.
func (t *Thread) arithmetic(op string, x, y Value) Value {
	if a, ok := AsInt(x); ok {
		if b, ok := AsInt(y); ok {
			if n, ok := smallArithmetic(op, a, b); ok {
				return value.Int(n)
			}
		}
	}
	a, okX := AsFloat(x)
	b, okY := AsFloat(y)
	if !okX || !okY {
		return nil
	}
	if b == 0 && (op == "/" || op == "//" || op == "%") || op == "**" && a == 0 && b < 0 {
		Failf("division by zero")
	}
	if m, ok := AsBig(x); ok && (op != "**" || b >= 0) {
		if n, ok := AsBig(y); ok {
			return t.bigArithmetic(op, m, n)
		}
	}
	t.Step(2)
	return value.Float(floatArithmetic(op, a, b))
}

// smallArithmetic does the common cases that cannot overflow.
func smallArithmetic(op string, a, b int) (int, bool) {
	if a != int(int32(a)) || b != int(int32(b)) {
		return 0, false
	}
	switch {
	case op == "+":
		return a + b, true
	case op == "-":
		return a - b, true
	case op == "*":
		return a * b, true
	case op == "//" && a >= 0 && b > 0:
		return a / b, true
	case op == "%" && a >= 0 && b > 0:
		return a % b, true
	}
	return 0, false
}

func checkBits(n int) {
	if n > maxBits {
		Limitf("an integer has more than %d bits", maxBits)
	}
}

func (t *Thread) bigArithmetic(op string, a, b *big.Int) Value {
	t.Step(8 + (a.BitLen()+b.BitLen())/32)
	switch op {
	case "+":
		a.Add(a, b)
	case "-":
		a.Sub(a, b)
	case "*":
		a.Mul(a, b)
	case "/":
		t.Step(16 + (a.BitLen()+b.BitLen())/2)
		f, _ := new(big.Rat).SetFrac(a, b).Float64()
		return value.Float(f)
	case "**":
		if a.CmpAbs(big.NewInt(1)) > 0 {
			checkBits(1 << min(b.BitLen(), 16) / 2)
			checkBits((a.BitLen() - 1) * int(b.Int64()))
		}
		t.Step(a.Exp(a, b, nil).BitLen() / 16)
	default:
		quotient, rest := a.QuoRem(a, b, new(big.Int))
		if rest.Sign() != 0 && rest.Sign() != b.Sign() {
			quotient.Sub(quotient, big.NewInt(1))
			rest.Add(rest, b)
		}
		if op == "%" {
			a = rest
		}
	}
	checkBits(a.BitLen())
	t.Alloc(a.BitLen() / 8)
	return value.Integer(a)
}

func floatArithmetic(op string, a, b float64) float64 {
	switch op {
	case "+":
		return a + b
	case "-":
		return a - b
	case "*":
		return a * b
	case "/":
		return a / b
	case "**":
		power := math.Pow(a, b)
		if (math.IsNaN(power) || math.IsInf(power, 0)) && !math.IsInf(a*b, 0) && !math.IsNaN(a*b) {
			Failf("%v ** %v is not a real number within range", value.Float(a), value.Float(b))
		}
		return power
	}
	rest := math.Mod(a, b)
	if rest != 0 && rest < 0 != (b < 0) {
		rest += b
	}
	if op == "%" {
		return math.Copysign(rest, b)
	}
	return math.Round((a - rest) / b)
}
