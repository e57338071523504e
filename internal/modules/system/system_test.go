package system_test

import (
	"runtime"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/internal/modules/system"
	"github.com/natron/natron/internal/modules/system/host/hosttest"
	"github.com/natron/natron/value"
)

func TestShutdown(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the flags are those of Linux")
	}
	m := hosttest.New(t)
	call := calltest.NewCall(system.Functions(m.Host)...)
	calltest.Script(t, call, `system.reboot() !! this host has no shutdown program`)

	m.Install("shutdown", `echo "$LC_ALL $*" >&2`)
	calltest.Script(t, call, `
		system.reboot() => C -r now
		system.reboot(5) => C -r +5
		system.reboot(at_time: "23:30") => C -r 23:30
		system.shutdown("+1") => C -P +1
		system.poweroff() => C -P now
		system.halt() => C -H now`)

	m.Calls()
	call.Test = true
	calltest.Script(t, call, `
		system.reboot(«-c») !! neither a number of minutes
		system.reboot("24:00") !! neither a number of minutes`)
	result, err := calltest.Invoke(t, call, "module", "system.reboot()")
	assert.Equal(t, `"Would run shutdown -r now"`, string(value.JSON(result.Value)), err)
	assert.Empty(t, m.Calls())

	call.Test = false
	m.Install("shutdown", `echo Access denied >&2; exit 1`)
	calltest.Script(t, call, `system.reboot() !! shutdown exited with code 1: Access denied`)
}
