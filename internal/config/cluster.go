package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

const (
	clusterPrefix = "cluster."
	// JetStream keeps at most this many copies.
	maxReplicas   = 5
	maxPartitions = 256
	natsPort      = 4222
)

// Cluster holds the settings with which several masters share their work.
type Cluster struct {
	Masters    []string `setting:"masters" help:"All 3 to 5 masters, this one too, each as host or host:port. They then keep the data among themselves."`
	Port       int      `setting:"port,port" default:"4507" help:"The port on which this master meets the others, and that of a master that is named without one."`
	NATS       []string `setting:"nats" help:"In place of masters: the servers of a NATS cluster that keeps the data, each as host or host:port."`
	CAFile     string   `setting:"ca_file,path" help:"With nats: the certificates to trust, if the servers do not use those of natron cluster nats-config."`
	Replicas   int      `setting:"replicas,positive" default:"3" help:"With nats: how many of the servers keep a copy. It counts only when the cluster is founded."`
	SecretFile string   `setting:"secret_file,path" help:"A file with at least 32 random characters, the same on each master."`
	Partitions int      `setting:"partitions,positive" default:"6" help:"Into how many parts the work is divided. It counts only when the cluster is founded."`
}

// On reports whether the master is one of a cluster.
func (c *Cluster) On() bool { return len(c.Masters)+len(c.NATS) > 0 }

// External reports whether the cluster's NATS servers are not the masters themselves.
func (c *Cluster) External() bool { return len(c.NATS) > 0 }

// Copies returns how many servers keep the data.
func (c *Cluster) Copies() int { return cmp.Or(len(c.Masters), c.Replicas) }

// Servers returns the masters, or else the NATS servers, each as host:port.
func (c *Cluster) Servers() []string {
	addrs, _ := c.servers() // check has reported any fault
	return addrs
}

func (c *Cluster) servers() (addrs []string, err error) {
	name, given, port := "masters", c.Masters, c.Port
	if c.External() {
		name, given, port = "nats", c.NATS, natsPort
	}
	for _, server := range given {
		addr, err := withPort(strings.TrimPrefix(strings.TrimPrefix(server, "tls://"), "nats://"), port)
		switch {
		case strings.Contains(server, "@"): // and so may hold a password
			return nil, fmt.Errorf("%s: an address takes no login; masters prove themselves with secret_file", name)
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		case slices.Contains(addrs, addr):
			return nil, fmt.Errorf("%s: %s is there twice", name, addr)
		}
		addrs = append(addrs, addr)
	}
	return addrs, nil
}

func (c *Cluster) check() error {
	switch {
	case !c.On() && c.SecretFile+c.CAFile != "":
		return errors.New("it needs masters, or nats")
	case !c.On():
		return nil
	case len(c.Masters) > 0 && c.External():
		return errors.New("give masters or nats, and not both")
	case c.SecretFile == "":
		return errors.New("secret_file is missing")
	case !c.External() && (len(c.Masters) < 3 || len(c.Masters) > maxReplicas):
		return fmt.Errorf("masters lists %d, and takes 3 to %d, this one included: with fewer, none could go on when one fails, and more need nats", len(c.Masters), maxReplicas)
	case !c.External() && c.Port == 0:
		return errors.New("port cannot be 0, as the other masters must know it")
	case c.Replicas > maxReplicas:
		return fmt.Errorf("replicas is %d, and NATS keeps at most %d", c.Replicas, maxReplicas)
	case c.Partitions > maxPartitions:
		return fmt.Errorf("partitions is %d, and the limit is %d", c.Partitions, maxPartitions)
	}
	_, err := c.servers()
	return err
}
