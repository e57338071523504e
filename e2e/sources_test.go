package e2e

import (
	"fmt"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSubjectsAndStreamsOfAnotherNATS(t *testing.T) {
	l := newLab(t)
	theirs, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, Authorization: "s3cret", JetStream: true, StoreDir: t.TempDir(), NoSigs: true,
	})
	require.NoError(t, err)
	theirs.Start()
	t.Cleanup(func() { theirs.Shutdown(); theirs.WaitForShutdown() })
	require.True(t, theirs.ReadyForConnections(patience))
	nc, err := nats.Connect(theirs.ClientURL(), nats.Token("s3cret"))
	require.NoError(t, err)
	t.Cleanup(nc.Close)
	js, err := jetstream.New(nc)
	require.NoError(t, err)
	order := func(n int) {
		_, err := js.Publish(t.Context(), "orders.new", fmt.Appendf(nil, `{"n": %d}`, n))
		require.NoError(t, err)
	}

	l.set("master", "nats_sources:",
		"- {name: shop, url: '"+theirs.ClientURL()+"', token: s3cret, stream: ORDERS, start: all}",
		"- {name: live, url: '"+theirs.ClientURL()+"', token: s3cret, subject: [ping.*]}")
	m := l.startMaster()
	m.awaitText("stream not found")
	_, err = js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "ORDERS", Subjects: []string{"orders.>"}})
	require.NoError(t, err)
	order(0)
	orders := func(n int) func() bool { return func() bool { return len(l.events("nats/shop/orders/new")) >= n } }
	m.await("the first order has come", orders(1))
	m.await("the subject is heard", func() bool { return theirs.GlobalAccount().SubscriptionInterest("ping.a") })
	require.NoError(t, nc.Publish("ping.a", []byte("not JSON")))
	m.await("the ping has come", func() bool { return len(l.events("nats/live/ping/a")) == 1 })
	assert.JSONEq(t, `{"post": {}, "headers": {}, "body": "not JSON", "subject": "ping.a"}`, l.events("nats/live/*")[0].Data.String())
	require.NoError(t, nc.Publish("ping.b", []byte("\xff\xfe{\x00}\x00")))
	m.awaitText("a message on ping.b has an empty post: the JSON is refused: it is in UTF-16")
	assert.NotContains(t, m.stderr.String(), "ping.a")

	// Without its consumer the stream delivers everything again, as it does whatever was not acknowledged.
	m.crash()
	order(1)
	require.NoError(t, js.DeleteConsumer(t.Context(), "ORDERS", "natron-shop"))
	l.startMaster().await("the second order has come", orders(2))
	for n, event := range l.events("nats/shop/*") {
		assert.Equal(t, fmt.Sprintf(`{"n":%d}`, n), fmt.Sprint(event.Data.Get("post")))
	}
}
