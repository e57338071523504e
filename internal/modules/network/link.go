package network

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/natron/natron/value"
)

// link is a network interface.
type link struct {
	name, hardware string
	flags          net.Flags
	networks       []netip.Prefix // each with the interface's own address
}

func systemLinks() ([]link, error) {
	interfaces, err := net.Interfaces()
	if err != nil {
		return nil, err
	}
	links := make([]link, len(interfaces))
	for i, system := range interfaces {
		addrs, err := system.Addrs()
		if err != nil {
			return nil, fmt.Errorf("the addresses of %s: %w", system.Name, err)
		}
		links[i] = link{name: system.Name, hardware: cmp.Or(system.HardwareAddr.String(), "00:00:00:00:00:00"), flags: system.Flags}
		for _, addr := range addrs {
			if network, err := netip.ParsePrefix(addr.String()); err == nil {
				links[i].networks = append(links[i].networks, network)
			}
		}
	}
	return links, nil
}

func (l link) describe() value.Map {
	var v4, v6 []value.Value
	for _, network := range l.networks {
		if network.Addr().Is4() {
			v4 = append(v4, l.describe4(network))
		} else {
			v6 = append(v6, describe6(network))
		}
	}
	about := value.NewMap(value.F("up", value.Bool(l.flags&net.FlagUp != 0)), value.F("hwaddr", value.Str(l.hardware)))
	if len(v4) > 0 {
		about = about.With("inet", value.NewList(v4...))
	}
	if len(v6) > 0 {
		about = about.With("inet6", value.NewList(v6...))
	}
	return about
}

func (l link) describe4(network netip.Prefix) value.Map {
	mask := net.CIDRMask(network.Bits(), 32)
	var broadcast value.Value
	if l.flags&net.FlagBroadcast != 0 {
		last := network.Addr().As4()
		for i := range last {
			last[i] |= ^mask[i]
		}
		broadcast = value.Str(netip.AddrFrom4(last).String())
	}
	return value.NewMap(
		value.F("address", value.Str(network.Addr().String())),
		value.F("netmask", value.Str(net.IP(mask).String())),
		value.F("broadcast", broadcast),
		value.F("label", value.Str(l.name)),
	)
}

func describe6(network netip.Prefix) value.Map {
	scope := "global"
	switch {
	case network.Addr().IsLoopback():
		scope = "host"
	case network.Addr().IsLinkLocalUnicast():
		scope = "link"
	}
	return value.NewMap(
		value.F("address", value.Str(network.Addr().String())),
		value.F("prefixlen", value.Str(strconv.Itoa(network.Bits()))),
		value.F("scope", value.Str(scope)),
	)
}
