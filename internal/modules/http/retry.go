package http

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/value"
)

const (
	usualRetries = 2
	// maxPause is the longest pause between tries. A server that asks for more is not tried again.
	maxPause = time.Minute
)

// send makes a request, and makes it again while the failure may pass.
func (f family) send(ctx context.Context, address value.String, r request) (response, error) {
	backoff := r.RetryWait
	for left := r.retries(); ; left-- {
		got, err := f.sendOnce(ctx, address, r)
		asked := retryAfter(got.header.Get("Retry-After"))
		if err != nil || left <= 0 || !r.mayPass(got) || asked > maxPause {
			return got, err
		}
		backoff = min(max(backoff, time.Millisecond), maxPause)
		if !sleep.For(ctx, max(asked, backoff-rand.N(backoff/4))) {
			return got, context.Cause(ctx)
		}
		backoff *= 2
	}
}

func (r request) retries() int {
	if r.Retries != nil {
		return *r.Retries
	}
	switch strings.ToUpper(r.Method) {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPut, http.MethodDelete:
		return usualRetries
	}
	return 0
}

// mayPass counts a time-out only if retries were asked for, so that timeout alone bounds a call.
func (r request) mayPass(got response) bool {
	switch got.status {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	if errors.Is(got.fault, errTimeout) {
		return r.Retries != nil
	}
	_, network := errors.AsType[*net.OpError](got.fault)
	return network || errors.Is(got.fault, io.EOF) || errors.Is(got.fault, io.ErrUnexpectedEOF)
}

// retryAfter reads seconds or a date. Anything else asks for no pause.
func retryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return time.Until(date)
	}
	return 0
}
