package random

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/hashutil"
	"github.com/natron/natron/internal/valuetest"
)

func TestSeedsGiveWhatPythonGives(t *testing.T) {
	call := calltest.NewCall(Functions()...)
	call.Grains = valuetest.Map(t, "id: web1")
	thirty := make([]string, 30)
	for i := range thirty {
		thirty[i] = strconv.Itoa(i)
	}
	calltest.Script(t, call, `
		random.seed(60) => 52
		random.seed(60, é) => 26
		random.rand_int(1, 1000, 42) => 655
		random.rand_int(0, 1099511627776, -7) => 868231286071
		random.rand_int(seed: 0) => 7
		random.sample([`+strings.Join(thirty, ", ")+`], 3, x) => [13, 23, 8]
		random.shuffle([a, b, c, d, e, f], x) => [d, c, a, f, b, e]
	`)
}

func TestFunctions(t *testing.T) {
	call := calltest.NewCall(append(Functions(), hashutil.Functions()...)...)
	calltest.Script(t, call, `
		random.rand_int(3, 3) => 3
		random.rand_int(3, 2) !! cannot choose
		random.seed(0, x) !! cannot choose
		random.sample([a], 2) !! cannot choose
		random.get_str(3, é) => ééé
		random.get_str(1000000) !! want 0 to 65536
		random.hash(a, md5) => 0cc175b9c0f1b6a831c399e269772661
		random.str_encode(a) => YQ==
	`)
	first := calltest.Value(t, call, "random.get_str(punctuation: false)")
	assert.Regexp(t, "^[a-zA-Z0-9]{20}$", first)
	assert.NotEqual(t, first, calltest.Value(t, call, "random.get_str(punctuation: false)"))
}
