package disk

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/value"
)

func TestFunctions(t *testing.T) {
	call := calltest.NewCall(Functions()...)
	root := func(function string) string {
		return fmt.Sprint(calltest.Value(t, call, function).(value.Map).Get("/"))
	}
	assert.Regexp(t, `^{"filesystem":".+","1K-blocks":"\d+","used":"\d+","available":"\d+","capacity":"\d+%"}$`, root("disk.usage()"))
	assert.Regexp(t, `^{"inodes":"\d+","used":"\d+","free":"\d+","use":"(\d+%|-)","filesystem":".+"}$`, root("disk.inodeusage()"))
	assert.Regexp(t, `^\d+%$`, calltest.Value(t, call, "disk.percent(/)"))
	calltest.Script(t, call, "disk.percent(/no/such/mount) => {} \n disk.usage(args: h) !! does not support")
}

func TestSharesRoundUp(t *testing.T) {
	assert.Equal(t, []value.Value{value.Str("1%"), value.Str("50%"), value.Str("-")}, []value.Value{share(1, 999), share(5, 5), share(0, 0)})
}
