package network

import (
	"net"
	"net/netip"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/modules/calltest"
	"github.com/natron/natron/value"
)

func TestFunctions(t *testing.T) {
	network := netip.MustParsePrefix
	f := family{func() ([]link, error) {
		return []link{
			{"lo", "00:00:00:00:00:00", net.FlagUp, []netip.Prefix{network("127.0.0.1/8")}},
			{"eth0", "02:00:00:00:00:01", net.FlagUp | net.FlagBroadcast, []netip.Prefix{network("fe80::1/64"), network("10.0.1.10/23")}},
			{"eth1", "02:00:00:00:00:02", 0, []netip.Prefix{network("9.0.0.2/32")}},
		}, nil
	}}
	call := calltest.NewCall(f.functions()...)
	calltest.Script(t, call, `
		network.ip_addrs() => [9.0.0.2, 10.0.1.10]
		network.ip_addrs(lo, true) => [127.0.0.1]
		network.ip_addrs(cidr: 10.0.0.0/8) => [10.0.1.10]
		network.ip_addrs(type: public) => [9.0.0.2]
		network.ip_addrs(type: odd) !! want public or private
		network.ip_addrs6() => ['fe80::1']
		network.interface_ip(eth0) => 10.0.1.10
		network.hw_addr(eth1) => '02:00:00:00:00:02'
		network.hw_addr(eth2) !! no interface "eth2"
		network.in_subnet(9.0.0.2) => true
		network.in_subnet(11.0.0.0/8) => false
		network.in_subnet(ten) !! not a network
		network.ip_in_subnet(10.1.2.3, 10.1.0.0/16) => true
	`)
	assert.JSONEq(t, `{"up": true, "hwaddr": "02:00:00:00:00:01",
		"inet": [{"address": "10.0.1.10", "netmask": "255.255.254.0", "broadcast": "10.0.1.255", "label": "eth0"}],
		"inet6": [{"address": "fe80::1", "prefixlen": "64", "scope": "link"}]}`,
		string(value.JSON(calltest.Value(t, call, "network.interfaces()").(value.Map).Get("eth0"))))
}

func TestThisMachine(t *testing.T) {
	name, err := os.Hostname()
	require.NoError(t, err)
	call := calltest.NewCall(Functions()...)
	assert.Equal(t, value.Str(name), calltest.Value(t, call, "network.get_hostname()"))
	calltest.Script(t, call, "network.ip_addrs(include_loopback: true, cidr: 127.0.0.1) => [127.0.0.1]")
}
