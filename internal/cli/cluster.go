package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/master"
	"github.com/natron/natron/internal/output"
)

func newCluster(a *app) *cobra.Command {
	cmd := group(&cobra.Command{Use: "cluster", Short: "See how the masters and relays stand"})
	cmd.AddCommand(
		&cobra.Command{
			Use: "status", Short: "Show the masters, their partitions, the lag and the relays", Args: atMost(0),
			Long: `Show the masters, the partitions with the events that each has yet to match, the copies of
the log, and the relays. The exit code is 1 if anything is amiss, such as a master that
does not answer, a copy that is behind, or files that differ between masters.`,
			RunE: a.asClient(func(ctx context.Context, s *session, _ []string) error {
				status, err := s.master.Cluster(ctx)
				if err == nil {
					err = s.printCluster(status)
				}
				if err == nil && len(status.Problems) > 0 {
					return exit(exitFailure)
				}
				return err
			}),
		},
		&cobra.Command{
			Use: "nats-config DIR", Short: "Write the settings and the certificate for NATS servers of your own",
			Long: `Write to DIR what NATS servers need in order to keep this cluster's data, and to let in its
minions: natron.conf, to include in their settings, and a certificate with its key. All
follow from the cluster's secret_file. Copy DIR to the same place on each server.`,
			Example: "  natron cluster nats-config /etc/nats/natron",
			Args:    cobra.MatchAll(needs("the directory to write"), atMost(1)),
			RunE:    func(_ *cobra.Command, args []string) error { return a.writeNATSConfig(args[0]) },
		},
	)
	return cmd
}

func (a *app) writeNATSConfig(dir string) error {
	if err := a.onlyHere("cluster nats-config"); err != nil {
		return err
	}
	settings, err := config.LoadMaster(a.dir("master"))
	if err != nil {
		return err
	}
	file, finger, err := master.WriteNATSConfig(settings, dir)
	if err != nil {
		return err
	}
	a.note("Include %s in the settings of each NATS server, and keep its key private.\nMinions see the fingerprint %s.", file, finger)
	return nil
}

func (s *session) printCluster(c api.Cluster) error {
	if !s.forPeople() {
		return s.printData(c)
	}
	for i, table := range []output.Table{masterTable(c), partitionTable(c), copyTable(c), relayTable(c)} {
		if len(table.Rows) == 0 {
			continue
		}
		if i > 0 {
			fmt.Fprintln(s.stdout)
		}
		if err := s.printer().PrintTable(s.stdout, table); err != nil {
			return err
		}
	}
	if len(c.Problems) == 0 {
		return nil
	}
	return s.section("Problems", strings.Join(c.Problems, "\n"))
}

func either(good bool, yes, no string) output.Cell {
	if good {
		return output.Cell{Text: yes, Color: output.Green}
	}
	return output.Cell{Text: no, Color: output.Red}
}

func plain(v any) output.Cell { return output.Cell{Text: fmt.Sprint(v)} }

func masterTable(c api.Cluster) output.Table {
	table := output.Table{Headings: []string{"MASTER", "STATE", "VERSION", "PARTITIONS", "MINIONS"}}
	for _, m := range c.Masters {
		table.Rows = append(table.Rows, []output.Cell{
			plain(m.ID), either(m.Up, "up", "silent"), plain(m.Version), plain(strings.Trim(fmt.Sprint(m.Partitions), "[]")), plain(m.Minions),
		})
	}
	return table
}

func partitionTable(c api.Cluster) output.Table {
	table := output.Table{Headings: []string{"PARTITION", "MASTER", "OPEN RUNS", "LAG"}}
	for _, p := range c.Partitions {
		lag := "none"
		if p.Lag > 0 {
			lag = fmt.Sprintf("%d events, %s", p.Lag, max(time.Since(p.LagSince), 0).Round(time.Millisecond))
		}
		table.Rows = append(table.Rows, []output.Cell{plain(p.Number), either(p.Master != "", p.Master, "none"), plain(p.OpenRuns), plain(lag)})
	}
	return table
}

func copyTable(c api.Cluster) output.Table {
	table := output.Table{Headings: []string{"COPY OF THE LOG", "STATE"}}
	for _, server := range c.Copies {
		state := either(server.Current, "current", fmt.Sprintf("behind by %d", server.Lag))
		if server.Leader {
			state.Text = "leader"
		} else if !server.Current && server.Lag == 0 {
			state.Text = "away"
		}
		table.Rows = append(table.Rows, []output.Cell{plain(server.Server), state})
	}
	return table
}

func relayTable(c api.Cluster) output.Table {
	table := output.Table{Headings: []string{"SITE", "RELAY", "STATE", "VERSION", "MINIONS"}}
	for _, site := range c.Sites {
		for _, r := range site.Relays {
			table.Rows = append(table.Rows, []output.Cell{
				plain(site.Name), plain(cmp.Or(r.ID, r.Fingerprint)), either(r.Up, "up", "down"), plain(r.Version), plain(r.Minions),
			})
		}
	}
	return table
}
