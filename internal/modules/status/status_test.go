package status

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/value"
)

func TestTime(t *testing.T) {
	call := calltest.NewCall(Functions()...)
	call.Host.Now = func() time.Time { return time.Date(2024, 3, 4, 15, 6, 7, 8000, time.Local) }
	calltest.Script(t, call, `
		status.time() => Monday, 04. March 2024 03:06PM
		status.time('%Y%m%d-%H%M%S.%f') => 20240304-150607.000008
	`)
}

func TestSystem(t *testing.T) {
	call := calltest.NewCall(Functions()...)
	shapes := map[string]string{
		"uptime":  `^{"seconds":\d+,"since_iso":"[^"]+","since_t":\d+,"days":\d+,"time":"\d+:\d+","users":\d+}$`,
		"loadavg": `^{"1-min":[\d.]+,"5-min":[\d.]+,"15-min":[\d.]+}$`,
		"nproc":   `^[1-9]\d*$`,
	}
	if runtime.GOOS == "linux" {
		shapes["meminfo"] = `"MemTotal":{"value":"\d+","unit":"kB"}`
		shapes["vmstats"] = `"pgfault":\d+`
		shapes["version"] = `^"Linux version`
	}
	for name, shape := range shapes {
		assert.Regexp(t, shape, string(value.JSON(calltest.Value(t, call, "status."+name+"()"))))
	}
}
