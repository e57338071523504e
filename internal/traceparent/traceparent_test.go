package traceparent_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/natron/natron/internal/traceparent"
)

const ids = "-0102030405060708090a0b0c0d0e0f10-a1a2a3a4a5a6a7a8-"

func TestOnlyAValidHeaderIsTaken(t *testing.T) {
	const valid = "00" + ids + "01"
	for given, want := range map[string]string{
		valid: valid, " " + valid + "\t": valid, "07" + ids + "01-more": valid,
		"": "", "ff" + ids + "01": "", valid + "-more": "", valid + "0": "", strings.ToUpper(valid): "", valid[:54]: "",
		"00-" + strings.Repeat("0", 32) + "-a1a2a3a4a5a6a7a8-01":  "",
		"00-0102030405060708090a0b0c0d0e0f10-0000000000000000-01": "",
	} {
		assert.Equal(t, want, traceparent.In(map[string][]string{"TraceParent": {given}}), given)
	}
	assert.Empty(t, traceparent.In(map[string][]string{"traceparent": {valid, valid}}))
}

func TestParseReadsTheIDsAndTheSampledBit(t *testing.T) {
	for flags, sampled := range map[string]bool{"00": false, "01": true, "02": false, "03": true} {
		got, ok := traceparent.Parse("00" + ids + flags)
		assert.True(t, ok)
		assert.Equal(t, traceparent.Parent{
			Trace: [16]byte{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16},
			Span:  [8]byte{0xa1, 0xa2, 0xa3, 0xa4, 0xa5, 0xa6, 0xa7, 0xa8}, Sampled: sampled,
		}, got)
	}
}
