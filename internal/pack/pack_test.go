package pack_test

import (
	"bytes"
	"encoding/hex"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/valuetest"
	"github.com/natron/natron/value"
)

type sample struct {
	Name  string        `pack:"name"`
	Count int           `pack:"count"`
	Seq   uint64        `pack:"seq"`
	On    bool          `pack:"on"`
	At    time.Time     `pack:"at"`
	Wait  time.Duration `pack:"wait"`
	Raw   []byte        `pack:"raw"`
	Kids  []sample      `pack:"kids"`
	Next  *sample       `pack:"next"`
	Data  value.Map     `pack:"data"`
	Any   value.Value   `pack:"any"`
}

func sealed(t *testing.T) *pack.Codec {
	key, err := seal.Open(filepath.Join(t.TempDir(), "key"))
	require.NoError(t, err)
	return &pack.Codec{Seal: key}
}

func TestAnyValueComesBackWithItsMarks(t *testing.T) {
	for _, codec := range []*pack.Codec{{}, sealed(t)} {
		valuetest.Check(t, func(t *rapid.T) {
			in := valuetest.Value(3).Draw(t, "value")
			var out value.Value
			require.NoError(t, codec.Unmarshal(codec.Marshal(&in), &out))
			require.True(t, value.Identical(in, out), "%v became %v", in, out)
		})
	}
}

func TestStructsComeBack(t *testing.T) {
	codec := &pack.Codec{}
	in := sample{
		Name: "\xff", Count: -300, Seq: 1 << 63, On: true, At: time.UnixMicro(1893456000123456).UTC(), Wait: time.Hour,
		Raw: []byte{0, 1}, Kids: []sample{{}, {Count: 1}}, Next: &sample{}, Any: value.Int(0),
	}
	var out sample
	require.NoError(t, codec.Unmarshal(codec.Marshal(&in), &out))
	assert.Equal(t, in, out)
}

func TestTheBytesAreCBOR(t *testing.T) {
	in := sample{Count: -500, Any: value.NewList(value.Float(1.1), value.MarkedStr("a", value.Outside), nil)}
	assert.Equal(t, "a2"+"65636f756e74"+"3901f3"+"63616e79"+"83"+"fb3ff199999999999a"+"c66161"+"f6", hex.EncodeToString(new(pack.Codec).Marshal(&in)))
}

func TestUnknownFieldsAreSkipped(t *testing.T) {
	codec := &pack.Codec{}
	var older struct {
		On bool `pack:"on"`
	}
	require.NoError(t, codec.Unmarshal(codec.Marshal(&sample{Name: "x", On: true, Seq: 1 << 63, Next: &sample{Raw: []byte{1}}}), &older))
	assert.True(t, older.On)
}

func TestSecretsAreSealed(t *testing.T) {
	codec := sealed(t)
	in := value.Concat(value.Str("password="), value.MarkedStr("hunter2", value.Secret))
	data := codec.Marshal(&in)
	assert.Contains(t, string(data), "password=")
	assert.NotContains(t, string(data), "hunter2")
	require.ErrorIs(t, sealed(t).Unmarshal(data, new(value.String)), pack.ErrWrongKey)
}

func TestDamagedDataIsRefused(t *testing.T) {
	codec := &pack.Codec{MaxDepth: 50}
	whole := codec.Marshal(&sample{Name: "name", Kids: []sample{{Count: 70000}}, Data: valuetest.Map(t, "{a: [1.5]}")})
	for n := range whole {
		require.Error(t, codec.Unmarshal(whole[:n], new(sample)), "cut at %d", n)
	}
	require.ErrorContains(t, codec.Unmarshal(append(bytes.Repeat([]byte{0x81}, 1000), 0), new(value.Value)), "more than 50 deep")
	require.ErrorContains(t, codec.Unmarshal([]byte{0xa1, 0x80, 0}, new(value.Value)), "a key is a list")
}

func FuzzUnmarshal(f *testing.F) {
	codec := &pack.Codec{MaxDepth: 50}
	f.Add(codec.Marshal(&sample{Name: "a", Kids: []sample{{Seq: 9}}, Any: value.MarkedStr("b", value.Secret)}))
	f.Fuzz(func(t *testing.T, data []byte) {
		var first sample
		if codec.Unmarshal(data, &first) == nil {
			require.NoError(t, codec.Unmarshal(codec.Marshal(&first), new(sample)))
		}
	})
}
