package e2e

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

// nat relays connections to a master, and can forget them as a router does: the
// minion's side breaks, and the master is never told.
type nat struct {
	addr string
	// open counts the connections that the master has not closed.
	open atomic.Int32

	mu   sync.Mutex
	near []net.Conn
}

func (f *fleet) startNAT() *nat {
	listener, port := listen(f.t)
	n, master := &nat{addr: "127.0.0.1:" + port}, f.busAddr()
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go n.relay(near, master)
		}
	}()
	return n
}

// relay ends when the master closes the connection, or stops.
func (n *nat) relay(near net.Conn, master string) {
	defer near.Close()
	far, err := net.Dial("tcp", master)
	if err != nil {
		return
	}
	defer far.Close()
	n.open.Add(1)
	defer n.open.Add(-1)
	n.mu.Lock()
	n.near = append(n.near, near)
	n.mu.Unlock()
	go func() { _, _ = io.Copy(far, near) }()
	_, _ = io.Copy(near, far)
	_, _ = io.Copy(io.Discard, far)
}

func (n *nat) forget() {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, near := range n.near {
		_ = near.Close() // the relay may have done so
	}
	n.near = nil
}

func TestForgetfulNAT(t *testing.T) {
	f := newLab(t).startFleet()
	router := f.startNAT()
	f.set("m1", "master: "+router.addr)
	f.startMinions("m1")
	job := f.job("m1", "cmd.run", slowJob)
	job.await("the job runs", f.logged(1))
	for range 3 {
		router.forget()
		f.returns("m1", "test.ping")
	}
	f.master.await("the master holds one connection", func() bool { return router.open.Load() == 1 })

	f.openGate()
	assert.JSONEq(t, `{"m1": "done"}`, job.wait().stdout)
	assert.Equal(t, []string{"m1"}, f.log())
	assert.Equal(t, 1, f.starts("m1"))
}
