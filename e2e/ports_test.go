package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
)

// listen takes a free port until the test ends.
func listen(t testing.TB) (listener net.Listener, port string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener, fmt.Sprint(listener.Addr().(*net.TCPAddr).Port)
}

// sparePort returns a port that stays free while its server is down. It lies below those that
// the system hands out, and a UDP socket of the same number keeps other tests from choosing it.
func sparePort(t testing.TB) string {
	t.Helper()
	var err error
	for range 100 {
		port := strconv.Itoa(20_000 + rand.N(10_000))
		var claim net.PacketConn
		if claim, err = net.ListenPacket("udp", "127.0.0.1:"+port); err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		var trial net.Listener
		if trial, err = net.Listen("tcp", "127.0.0.1:"+port); err == nil {
			require.NoError(t, trial.Close())
			return port
		}
	}
	t.Fatal("no port is free:", err)
	return ""
}
