// Package network holds the functions that describe this machine's interfaces.
// They ask the kernel: none resolves a name or sends a packet.
package network

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"slices"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function { return family{systemLinks}.functions() }

type family struct{ links func() ([]link, error) }

func (f family) functions() []orchestrate.Function {
	about := func(name, help string, aliases ...string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "network." + name, Aliases: aliases, Help: help, ReadOnly: true, Idempotent: true}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("get_hostname", "Return the host name."), hostname),
		orchestrate.Define(about("interfaces", "Describe every interface."), f.interfaces),
		orchestrate.Define(about("interface_ip", "Return an interface's first IPv4 address, or an empty string."), f.interfaceIP),
		orchestrate.Define(about("hw_addr", "Return an interface's hardware address.", "network.hwaddr"), f.hardwareAddress),
		orchestrate.Define(about("ip_addrs", "List the IPv4 addresses, in order.", "network.ipaddrs"), f.addresses(netip.Addr.Is4)),
		orchestrate.Define(about("ip_addrs6", "List the IPv6 addresses, in order.", "network.ipaddrs6"), f.addresses(netip.Addr.Is6)),
		orchestrate.Define(about("in_subnet", "Report whether this machine has an address in a network."), f.inSubnet),
		orchestrate.Define(about("ip_in_subnet", "Report whether an address is in a network."), ipInSubnet),
	}
}

func hostname(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	name, err := os.Hostname()
	return orchestrate.Return(value.Str(name)), err
}

func (f family) interfaces(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	links, err := f.links()
	var all value.MapBuilder
	for _, l := range links {
		all.Set(l.name, l.describe())
	}
	return orchestrate.Return(all.Map()), err
}

type linkArgs struct {
	Name string `arg:"iface,required" help:"the interface, such as eth0"`
}

func (f family) link(name string) (link, error) {
	links, err := f.links()
	if err != nil {
		return link{}, err
	}
	if i := slices.IndexFunc(links, func(l link) bool { return l.name == name }); i >= 0 {
		return links[i], nil
	}
	return link{}, fmt.Errorf("there is no interface %q", name)
}

func (f family) interfaceIP(_ context.Context, _ *orchestrate.Call, args linkArgs) (orchestrate.Result, error) {
	l, err := f.link(args.Name)
	for _, network := range l.networks {
		if network.Addr().Is4() {
			return orchestrate.Return(value.Str(network.Addr().String())), nil
		}
	}
	return orchestrate.Return(value.Str("")), err
}

func (f family) hardwareAddress(_ context.Context, _ *orchestrate.Call, args linkArgs) (orchestrate.Result, error) {
	l, err := f.link(args.Name)
	return orchestrate.Return(value.Str(l.hardware)), err
}

type addressArgs struct {
	Interface string `arg:"interface" help:"only those of this interface"`
	Loopback  bool   `arg:"include_loopback" help:"also loopback addresses"`
	CIDR      string `arg:"cidr" help:"only those in this network"`
	Type      string `arg:"type" help:"only public or private ones, unless cidr is given"`
}

func (f family) addresses(inFamily func(netip.Addr) bool) func(context.Context, *orchestrate.Call, addressArgs) (orchestrate.Result, error) {
	return func(_ context.Context, _ *orchestrate.Call, args addressArgs) (orchestrate.Result, error) {
		found, err := f.find(args)
		var texts []string
		for _, addr := range found {
			if inFamily(addr) {
				texts = append(texts, addr.String())
			}
		}
		return orchestrate.Return(value.Strings(texts...)), err
	}
}

func (f family) find(args addressArgs) ([]netip.Addr, error) {
	wanted, err := args.filter()
	if err != nil {
		return nil, err
	}
	links, err := f.links()
	var found []netip.Addr
	for _, l := range links {
		for _, network := range l.networks {
			if addr := network.Addr(); wanted(addr) && (args.Loopback || !addr.IsLoopback()) && (args.Interface == "" || args.Interface == l.name) {
				found = append(found, addr)
			}
		}
	}
	slices.SortFunc(found, netip.Addr.Compare)
	return slices.Compact(found), err
}

func (args addressArgs) filter() (func(netip.Addr) bool, error) {
	switch {
	case args.CIDR != "":
		network, err := parseNetwork(args.CIDR)
		return network.Contains, err
	case args.Type == "":
		return netip.Addr.IsValid, nil
	case args.Type == "private", args.Type == "public":
		return func(addr netip.Addr) bool {
			return (addr.IsPrivate() || !addr.IsGlobalUnicast()) == (args.Type == "private")
		}, nil
	}
	return nil, fmt.Errorf("type is %q, want public or private", args.Type)
}

// parseNetwork takes a lone address for a network of one.
func parseNetwork(text string) (netip.Prefix, error) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return addr.Prefix(addr.BitLen())
	}
	network, err := netip.ParsePrefix(text)
	if err != nil {
		return network, fmt.Errorf("%q is not a network such as 10.0.0.0/8", text)
	}
	return network, nil
}

type subnetArgs struct {
	CIDR string `arg:"cidr,required" help:"a network such as 10.0.0.0/8"`
}

func (f family) inSubnet(_ context.Context, _ *orchestrate.Call, args subnetArgs) (orchestrate.Result, error) {
	found, err := f.find(addressArgs{CIDR: args.CIDR})
	return orchestrate.Return(value.Bool(args.CIDR != "" && len(found) > 0)), err
}

type memberArgs struct {
	Address string `arg:"ip_addr,required" help:"an address"`
	subnetArgs
}

func ipInSubnet(_ context.Context, _ *orchestrate.Call, args memberArgs) (orchestrate.Result, error) {
	addr, err := netip.ParseAddr(args.Address)
	if err != nil {
		return orchestrate.Result{}, fmt.Errorf("%q is not an address", args.Address)
	}
	network, err := parseNetwork(args.CIDR)
	return orchestrate.Return(value.Bool(network.Contains(addr))), err
}
