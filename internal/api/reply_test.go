package api

import (
	"context"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAStatusKeepsItsCause(t *testing.T) {
	// By this a sender who has hung up is told from one who is refused.
	assert.ErrorIs(t, statusError{http.StatusServiceUnavailable, context.Canceled}, context.Canceled)
}

func TestABodyIsOneJSONObject(t *testing.T) {
	read := func(body string) error {
		return readJSON(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", strings.NewReader(body)), new(RuleRequest))
	}
	require.NoError(t, read("\ufeff{\"rule\": \"a\"}\r\n"))
	for body, want := range map[string]string{
		"":                             "the body is empty",
		`{"rule": "a"} {"rule": "b"}`:  "more follows its end",
		`{"rule": "a"}, "params": {}}`: "more follows its end",
	} {
		err := read(body)
		require.ErrorContains(t, err, want, body)
		assert.Equal(t, http.StatusBadRequest, statusOf(err))
	}
}
