package saltyaml_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/value"
)

func TestDumpsWhatSaltDumps(t *testing.T) {
	type dumped struct {
		Options    saltyaml.DumpOptions
		JSON, YAML string
	}
	for _, c := range recorded[dumped](t, "dumped.json") {
		for _, mark := range []value.Mark{0, value.Outside} {
			v, err := value.ParseJSON(c.JSON, mark)
			require.NoError(t, err)
			assert.Equal(t, c.YAML, saltyaml.Dump(v, c.Options).Text())
		}
	}
}

func TestDump(t *testing.T) {
	v := value.NewMap(
		value.F("numbers", value.NewList(value.Float(1e17), value.Float(math.Inf(-1)), value.Float(math.NaN()))),
		value.F("bytes", value.Str("\xff")),
		value.F("password", value.MarkedStr("it's: secret", value.Secret)),
	)
	assert.Equal(t, "numbers:\n- 1.0e+17\n- -.inf\n- .nan\nbytes: !!binary \"/w==\"\npassword: '********'\n",
		saltyaml.Dump(v, saltyaml.DumpOptions{}).String())
}

func TestQuoted(t *testing.T) {
	s := value.Str("it's \"é\"\nx")
	assert.Equal(t, `"it's \"\xE9\"\nx"`, saltyaml.DoubleQuoted(s).Text())
	assert.Equal(t, "'it''s \"é\"\n\nx'", saltyaml.SingleQuoted(s).Text())
}
