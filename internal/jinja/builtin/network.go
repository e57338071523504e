package builtin

import (
	"encoding/hex"
	"math/bits"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

// The ranges that Python's ipaddress counts as private and as reserved.
const (
	privateRanges = "0.0.0.0/8 10.0.0.0/8 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/29 192.0.0.170/31 192.0.2.0/24 " +
		"192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 240.0.0.0/4 " +
		"::/127 ::ffff:0:0/96 100::/64 2001::/23 2001:db8::/32 fc00::/7 fe80::/10"
	reservedRanges = "240.0.0.0/4 ::/3 4000::/2 8000::/2 c000::/3 e000::/4 f000::/5 f800::/6 fe00::/9"
)

func addNetworkFilters(t table) {
	for name, version := range map[string]int{"ip": 0, "ipv4": 4, "ipv6": 6} {
		t.add("is_"+name, "options", func(c *py.Call) py.Value {
			_, ok := admit(c, c.Self, version)
			return value.Bool(ok)
		})
		if version == 0 {
			name = "ipaddr"
		}
		t.add(name, "options", func(c *py.Call) py.Value {
			return eachAddress(c, version, func(a address) py.Value { return a.spelt(c, a.hasBits) })
		})
	}
	t.add("ip_host", "options version", ofNetworks(func(c *py.Call, a address) py.Value { return a.spelt(c, true) }))
	t.add("network_hosts", "options version", ofNetworks(hosts))
	t.add("network_size", "options version", ofNetworks(func(c *py.Call, a address) py.Value {
		return c.Binary("**", value.Int(2), value.Int(a.hostBits()))
	}))
	t.add("filter_by_networks", "networks", filterByNetworks)
	t.add("ipwrap", "", wrapAddresses)
	t.add("mac_str_to_bytes", "", macBytes)
}

// address is an address with the length of its network.
type address struct {
	netip.Prefix
	hasBits bool
	from    py.Value
}

func parseAddress(c *py.Call, v py.Value) (address, bool) {
	py.Need(v)
	s, _ := py.AsString(v)
	c.Step(8 + s.Len()/8)
	host, mask, hasBits := strings.Cut(s.Text(), "/")
	addr, err := netip.ParseAddr(host)
	length := addr.BitLen()
	if hasBits {
		length = maskLength(mask)
	}
	a := address{netip.PrefixFrom(addr, length), hasBits, v}
	return a, err == nil && a.IsValid()
}

// maskLength reads 24 or 255.255.255.0, and returns -1 for anything else.
func maskLength(mask string) int {
	if n, err := strconv.ParseUint(mask, 10, 8); err == nil {
		return int(n)
	}
	addr, err := netip.ParseAddr(mask)
	if err != nil || !addr.Is4() {
		return -1
	}
	b := addr.As4()
	word := uint32(b[0])<<24 | uint32(b[1])<<16 | uint32(b[2])<<8 | uint32(b[3])
	if n := bits.OnesCount32(word); word<<n == 0 {
		return n
	}
	return -1
}

func (a address) hostBits() int { return a.Addr().BitLen() - a.Bits() }

func (a address) spelt(c *py.Call, withBits bool) value.String {
	if withBits {
		return c.Derive(a.String(), a.from)
	}
	return c.Derive(a.Addr().String(), a.from)
}

func (a address) within(ranges string) bool {
	return slices.ContainsFunc(strings.Fields(ranges), func(r string) bool { return netip.MustParsePrefix(r).Contains(a.Addr()) })
}

// is applies one of the options. As in Salt, one that is not known holds.
func (a address) is(option string) bool {
	switch strings.TrimSpace(option) {
	case "global", "public":
		return !a.within(privateRanges)
	case "private":
		return a.within(privateRanges)
	case "link-local", "linklocal", "link_local", "ll":
		return a.Addr().IsLinkLocalUnicast()
	case "loopback", "lo":
		return a.Addr().IsLoopback()
	case "multicast":
		return a.Addr().IsMulticast()
	case "reserved":
		return a.within(reservedRanges)
	case "site-local", "site_local", "sl":
		return a.within("fec0::/10")
	case "unspecified":
		return a.Addr().IsUnspecified()
	}
	return true
}

// admit parses v if it is an address of that version, or of any for 0, that
// meets the options in argument 0.
func admit(c *py.Call, v py.Value, version int) (address, bool) {
	a, ok := parseAddress(c, v)
	ok = ok && (version == 0 || a.Addr().Is4() == (version == 4))
	if ok && c.Given(0) {
		for option := range strings.SplitSeq(c.String(0).Text(), ",") {
			c.Step(64)
			ok = ok && a.is(option)
		}
	}
	return a, ok
}

// eachAddress applies f to one address, or to those in a list, IPv4 first.
func eachAddress(c *py.Call, version int, f func(address) py.Value) py.Value {
	if !isCollection(c.Self) || is[*py.Dict](c.Self) {
		if a, ok := admit(c, c.Self, version); ok {
			return f(a)
		}
		return nil
	}
	var v4, v6 []py.Value
	for item := range c.Iterate(c.Self) {
		if a, ok := admit(c, item, version); ok && a.Addr().Is4() {
			v4 = c.Append(v4, f(a))
		} else if ok {
			v6 = c.Append(v6, f(a))
		}
	}
	return py.NewList(append(v4, v6...))
}

// ofNetworks makes a filter that gives None where there is no address at all.
func ofNetworks(f func(*py.Call, address) py.Value) func(*py.Call) py.Value {
	return func(c *py.Call) py.Value {
		result := eachAddress(c, c.IntOr(1, 0), func(a address) py.Value { return f(c, a) })
		if !py.Truth(result) {
			return nil
		}
		return result
	}
}

func hosts(c *py.Call, a address) py.Value {
	py.CheckItems(1 << min(a.hostBits(), 30))
	var all []py.Value
	for host := a.Masked().Addr(); a.Contains(host); host = host.Next() {
		c.Step(4)
		all = c.Append(all, c.Derive(host.String(), a.from))
	}
	if len(all) > 2 { // less the network's own address, and IPv4's broadcast
		if all = all[1:]; a.Addr().Is4() {
			all = all[:len(all)-1]
		}
	}
	return py.NewList(all)
}

func mustAddress(c *py.Call, v py.Value) address {
	a, ok := parseAddress(c, v)
	if !ok {
		c.Failf("%s is not an address or a network", c.Show(v))
	}
	return a
}

func filterByNetworks(c *py.Call) py.Value {
	if c.Arg(0) == nil {
		return c.Self
	}
	filter := func(addresses py.Value) *py.List {
		var kept []py.Value
		for item := range c.Iterate(addresses) {
			for network := range c.Iterate(c.Arg(0)) {
				if mustAddress(c, network).Contains(mustAddress(c, item).Addr()) {
					kept = c.Append(kept, item)
				}
			}
		}
		return py.NewList(kept)
	}
	interfaces, ok := c.Self.(*py.Dict)
	if !ok {
		return filter(c.Self)
	}
	filtered := &py.Dict{}
	for name, addresses := range interfaces.All(c.Thread) {
		filtered.Put(c.Thread, name, filter(addresses))
	}
	return filtered
}

func wrapAddresses(c *py.Call) py.Value {
	wrap := func(v py.Value) py.Value {
		if a, ok := admit(c, v, 6); ok {
			return c.Derive("["+a.Addr().String()+"]"+strings.TrimPrefix(a.spelt(c, a.hasBits).Text(), a.Addr().String()), v)
		}
		return v
	}
	if !is[*py.List](c.Self) && !is[*py.Tuple](c.Self) {
		return wrap(c.Self)
	}
	items := c.Collect(c.Self)
	for i, item := range items {
		items[i] = wrap(item)
	}
	return py.NewList(items)
}

func macBytes(c *py.Call) py.Value {
	text := c.Text().Text()
	if len(text) == len("00:00:00:00:00:00") {
		text = strings.ReplaceAll(text, text[2:3], "")
	}
	data, err := hex.DecodeString(text)
	if err != nil || len(data) != 6 {
		c.Failf("%s is not a MAC address", c.Show(c.Self))
	}
	return py.Bytes{String: c.Derived(string(data))}
}
