package grains

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/natron/natron/value"
)

func (d *detector) network() {
	d.names(d.get("nodename"))
	d.interfaces()
	d.resolver()
}

// records returns the words on each line of a file, without comments.
func (d *detector) records(name string) [][]string {
	var records [][]string
	for line := range strings.Lines(d.read(name)) {
		line, _, _ = strings.Cut(line, "#")
		if words := strings.Fields(line); len(words) > 0 {
			records = append(records, words)
		}
	}
	return records
}

// names completes the host name from /etc/hosts, where Salt would ask DNS too.
func (d *detector) names(host string) {
	fqdn := host
	var addrs addresses
	for _, record := range d.records("etc/hosts") {
		addr, err := netip.ParseAddr(record[0])
		if err != nil || !slices.Contains(record[1:], host) {
			continue
		}
		addrs = append(addrs, addr)
		if canonical := record[1]; !strings.Contains(fqdn, ".") && strings.Contains(canonical, ".") && !strings.HasPrefix(canonical, "localhost.") {
			fqdn = canonical
		}
	}
	short, domain, _ := strings.Cut(fqdn, ".")
	d.text("localhost", host)
	d.text("fqdn", fqdn)
	d.text("host", short)
	d.text("domain", domain)
	d.list("fqdns", nil)
	d.grains.Set("fqdn_ip4", addrs.v4())
	d.grains.Set("fqdn_ip6", addrs.v6())
}

func (d *detector) interfaces() {
	var hardware, v4, v6, both value.MapBuilder
	var all addresses
	interfaces, _ := net.Interfaces()
	for _, link := range interfaces {
		addrs := addressesOf(link)
		all = append(all, addrs...)
		hardware.Set(link.Name, value.Str(cmp.Or(link.HardwareAddr.String(), "00:00:00:00:00:00")))
		v4.Set(link.Name, addrs.v4())
		v6.Set(link.Name, addrs.v6())
		both.Set(link.Name, addrs.v4().Append(addrs.v6().Items()...))
	}
	slices.SortFunc(all, netip.Addr.Compare)
	all = slices.Compact(all)
	d.grains.Set("hwaddr_interfaces", hardware.Map())
	d.grains.Set("ip4_interfaces", v4.Map())
	d.grains.Set("ip6_interfaces", v6.Map())
	d.grains.Set("ip_interfaces", both.Map())
	d.grains.Set("ipv4", all.v4())
	d.grains.Set("ipv6", all.v6())
}

func (d *detector) resolver() {
	var servers addresses
	var domain string
	lists := map[string][]string{}
	for _, record := range d.records("etc/resolv.conf") {
		switch key, words := record[0], record[1:]; {
		case len(words) == 0:
		case key == "nameserver":
			if addr, err := netip.ParseAddr(words[0]); err == nil {
				servers = append(servers, addr)
			}
		case key == "domain":
			domain = words[0]
		case key == "search":
			lists[key] = words
		default:
			lists[key] = append(lists[key], words...)
		}
	}
	d.grains.Set("dns", value.NewMap(
		value.F("nameservers", servers.where(netip.Addr.IsValid)),
		value.F("ip4_nameservers", servers.v4()),
		value.F("ip6_nameservers", servers.v6()),
		value.F("sortlist", value.Strings(lists["sortlist"]...)),
		value.F("domain", value.Str(domain)),
		value.F("search", value.Strings(lists["search"]...)),
		value.F("options", value.Strings(lists["options"]...)),
	))
}

type addresses []netip.Addr

func addressesOf(link net.Interface) addresses {
	var addrs addresses
	networks, _ := link.Addrs()
	for _, network := range networks {
		if prefix, err := netip.ParsePrefix(network.String()); err == nil {
			addrs = append(addrs, prefix.Addr())
		}
	}
	return addrs
}

func (a addresses) v4() value.List { return a.where(netip.Addr.Is4) }
func (a addresses) v6() value.List { return a.where(netip.Addr.Is6) }

func (a addresses) where(keep func(netip.Addr) bool) value.List {
	var texts []string
	for _, addr := range a {
		if keep(addr) {
			texts = append(texts, addr.String())
		}
	}
	return value.Strings(texts...)
}
