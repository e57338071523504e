package value_test

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/value"
)

func ExampleString() {
	command := value.Concat(value.Str("login "), value.MarkedStr("ada", value.Outside), value.Str(" "), value.MarkedStr("hunter2", value.Secret))
	fmt.Println(command)
	for text, mark := range command.Stretches() {
		fmt.Printf("%q outside=%v\n", text, mark&value.Outside != 0)
	}
	// Output:
	// login ada ********
	// "login " outside=false
	// "ada" outside=true
	// " " outside=false
	// "hunter2" outside=false
}

func marksByByte(s value.String) []value.Mark {
	marks := []value.Mark{}
	for text, m := range s.Stretches() {
		for range len(text) {
			marks = append(marks, m)
		}
	}
	return marks
}

func TestEveryByteKeepsItsMarksThroughSliceAndConcat(t *testing.T) {
	valuetest.Check(t, func(t *rapid.T) {
		a, b := valuetest.String().Draw(t, "a"), valuetest.String().Draw(t, "b")
		both := value.Concat(a, b)
		require.Equal(t, append(marksByByte(a), marksByByte(b)...), marksByByte(both))
		require.Equal(t, a.Marks()|b.Marks(), both.Marks())

		i := rapid.IntRange(0, both.Len()).Draw(t, "i")
		j := rapid.IntRange(i, both.Len()).Draw(t, "j")
		require.Equal(t, both.Text()[i:j], both.Slice(i, j).Text())
		require.Equal(t, marksByByte(both)[i:j], marksByByte(both.Slice(i, j)))
	})
}

func TestEmptyOutsideTextStaysMarked(t *testing.T) {
	s := value.Concat(value.Str("rm "), value.MarkedStr("", value.Outside), value.Str(";"))
	assert.Equal(t, value.Outside, s.Marks())
	assert.Equal(t, value.Outside, s.Slice(1, 4).Marks())
	assert.Zero(t, s.Slice(0, 2).Marks())
	assert.Equal(t, value.Str("rm ;"), s.Unmarked(value.Outside))
}

func TestSecretsAreMaskedWhereverShown(t *testing.T) {
	secret := value.Concat(value.MarkedStr("hun", value.Secret), value.MarkedStr("ter2", value.Secret|value.Outside))
	m := value.NewMap(value.F("list", value.NewList(secret)))
	viaJSON, err := json.Marshal(m)
	require.NoError(t, err)
	for _, shown := range []string{fmt.Sprint(m), fmt.Sprintf("%v", m), string(viaJSON)} {
		assert.JSONEq(t, `{"list":["********"]}`, shown)
	}
	assert.Equal(t, "hunter2", secret.Text())
}

func TestMapsKeepTheirOrderAndNeverChange(t *testing.T) {
	for _, size := range []int{3, 100} {
		var b value.MapBuilder
		for i := size; i > 0; i-- {
			b.Set(fmt.Sprint("k", i), value.Int(i))
		}
		m := b.Map()
		before := m.String()
		b.Set("k1", nil)

		changed := m.With("k2", nil).With("new", value.Bool(true)).Without("k1")
		assert.True(t, strings.HasSuffix(changed.String(), `"k3":3,"k2":null,"new":true}`), changed)
		assert.True(t, changed.Has("k2"))
		assert.False(t, changed.Has("k1"))
		assert.Equal(t, before, m.String())
		assert.Equal(t, value.Int(2), m.Get("k2"))
	}
}

func TestListsNeverChange(t *testing.T) {
	items := []value.Value{value.Int(1)}
	list := value.NewList(items...)
	items[0], list.Items()[0] = nil, nil
	two, three := list.Append(value.Int(2)), list.Append(value.Int(3))
	assert.Equal(t, "[1] [1,2] [1,3]", fmt.Sprint(list, " ", two, " ", three))
}

func TestMergeGoesIntoMapsOnly(t *testing.T) {
	under, over := valuetest.Map(t, "{a: {x: 1, y: [1]}, b: {c: 1}}"), valuetest.Map(t, "{d: 4, b: 2, a: {y: [2]}}")
	assert.Equal(t, `{"a":{"x":1,"y":[2]},"b":2,"d":4}`, under.Merge(over).String()) //nolint:testifylint // the order counts
}

func TestEqualIsPythonsAndIdenticalIsStrict(t *testing.T) {
	huge := new(big.Int).Lsh(big.NewInt(1), 70)
	for _, pair := range [][2]value.Value{
		{value.Int(1), value.Float(1)},
		{value.Bool(true), value.Int(1)},
		{value.Integer(huge), value.Float(math.Ldexp(1, 70))},
		{value.Str("a"), value.MarkedStr("a", value.Outside)},
		{valuetest.YAML(t, "{a: 1, b: 2}"), valuetest.YAML(t, "{b: 2, a: 1}")},
	} {
		assert.True(t, value.Equal(pair[0], pair[1]), pair)
		assert.False(t, value.Identical(pair[0], pair[1]), pair)
	}
	for _, pair := range [][2]value.Value{{nil, value.List{}}, {value.Map{}, nil}, {value.Str("1"), value.Int(1)}, {nil, value.Bool(false)}} {
		assert.False(t, value.Equal(pair[0], pair[1]), pair)
	}
}

func TestJSONKeepsOrderAndDigits(t *testing.T) {
	const text = `{"z":20240101120000123456,"a":[1.0,-2,1e+16,"é\n\"\u0001",null,true,{}]}`
	v, err := value.ParseJSON("\ufeff \r\n"+text, value.Outside)
	require.NoError(t, err)
	assert.Equal(t, text, string(value.JSON(v))) //nolint:testifylint // the spelling is what is tested
	assert.Equal(t, value.Outside, value.Marks(v))
}

func TestBadJSONNamesThePlace(t *testing.T) {
	for text, want := range map[string]string{
		`{"a":`:                      "line 1, column 6: the text ends where JSON needs a value",
		"{\n  \"é\": 1,\n}":          `line 3, column 1: found '}' where JSON needs a key in double quotes`,
		`[1,]`:                       `line 1, column 4: found ']' where JSON needs a value`,
		`[01]`:                       "line 1, column 2: 01 is not a JSON number",
		`1 2`:                        `line 1, column 3: found '2' where JSON needs the end of the text`,
		`"abc`:                       "line 1, column 1: this string has no closing quote",
		strings.Repeat("[", 200_000): "line 1, column 201: lists and maps nest more than 200 deep",
		strings.Repeat("1", 5000):    "line 1, column 1: a number has more than 4300 digits",
	} {
		_, err := value.ParseJSON(text, 0)
		assert.EqualError(t, err, want)
	}
}

func FuzzParseJSON(f *testing.F) {
	f.Add(`{"a":[1,2.5e3,"\u00e9\ud83d\ude00",null],"b":{}}`)
	f.Fuzz(func(t *testing.T, text string) {
		_, err := value.ParseJSON(text, 0)
		if len(text) < value.MaxDepth && !strings.HasPrefix(text, "\ufeff") {
			require.Equal(t, json.Valid([]byte(text)), err == nil)
		}
	})
}

func TestGoDataConvertsBothWays(t *testing.T) {
	type host struct {
		Name string `json:"name"`
		Port uint16 `json:"port"`
	}
	v, err := value.From(map[string]any{"b": []any{1, 2.5, nil}, "a": host{"web", 80}})
	require.NoError(t, err)
	assert.Equal(t, `{"a":{"name":"web","port":80},"b":[1,2.5,null]}`, fmt.Sprint(v)) //nolint:testifylint // the order counts
	assert.Equal(t, map[string]any{"a": map[string]any{"name": "web", "port": 80}, "b": []any{1, 2.5, nil}}, value.Native(v))

	secret := value.NewMap(value.F("a", value.MarkedStr("x", value.Secret)))
	v, err = value.From([]any{&secret, (*value.List)(nil)})
	require.NoError(t, err)
	assert.Equal(t, value.NewList(secret, nil), v)

	_, err = value.From(make(chan int))
	assert.ErrorContains(t, err, "chan int")
}

func TestMapsAreDeeplyEqualHoweverTheirKeysCame(t *testing.T) {
	var b value.MapBuilder
	b.Put(value.Str("a"), value.Int(1))
	assert.Equal(t, value.NewMap(value.F("a", value.Int(1))), b.Map())
}
