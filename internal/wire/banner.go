package wire

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"time"
)

// maxBanner is many times what a server sends.
const maxBanner = 16 << 10

// Banner is the INFO line that a NATS server sends first, before TLS. Nothing proves it.
type Banner struct {
	Name string `json:"server_name"`
	// ForRelays is set on the port for leaf nodes.
	ForRelays bool `json:"info_on_connect"`
	// Raw is all that was read.
	Raw []byte `json:"-"`
}

// ReadBanner reads the banner from a new connection.
func ReadBanner(conn net.Conn, within time.Duration) (b Banner, err error) {
	if err := conn.SetReadDeadline(time.Now().Add(within)); err != nil {
		return b, err
	}
	reader := bufio.NewReaderSize(conn, maxBanner)
	line, err := reader.ReadSlice('\n')
	if err != nil {
		return b, fmt.Errorf("it took the connection, and did not introduce itself: %w", err)
	}
	if info, ok := bytes.CutPrefix(line, []byte("INFO ")); !ok || json.Unmarshal(info, &b) != nil {
		return b, errors.New("what answers there is not NATS")
	}
	rest, _ := reader.Peek(reader.Buffered()) // cannot fail
	b.Raw = append(bytes.Clone(line), rest...)
	return b, conn.SetReadDeadline(time.Time{})
}
