package master

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/natron/natron/internal/backup"
	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/cluster"
	"github.com/natron/natron/internal/driver"
	"github.com/natron/natron/internal/fleet"
	"github.com/natron/natron/internal/history"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/internal/wire"
	"github.com/natron/natron/orchestrate"
)

const (
	returnersBucket    = "NATRON_RETURNERS"
	forgetPillarMethod = "forget-pillar"
)

// openCluster reaches the cluster's store, founds the cluster if nobody has, and takes its keys.
func (m *Master) openCluster(ctx context.Context) error {
	s := m.settings
	secret, err := cluster.ReadSecret(s.Cluster.SecretFile)
	if err != nil {
		return s.FaultAt(fmt.Errorf("secret_file: %w", err), "cluster")
	}
	if m.store.Replicas = s.Cluster.Copies(); s.Cluster.External() {
		err = m.dialServers(ctx, secret)
	} else {
		err = m.startRouted(secret)
	}
	if err != nil {
		return err
	}
	if err := m.settle(ctx, secret); err != nil {
		return err
	}
	if !s.Cluster.External() {
		if _, err := seal.Keep(m.idFile(), func() ([]byte, error) { return []byte(s.ID), nil }); err != nil {
			return err
		}
	}
	if err := m.loadKeys(); err != nil {
		return err
	}
	m.quorum.renew()
	m.member, err = cluster.New(ctx, cluster.Config{
		Store: m.store, Name: s.ID, Size: len(s.Cluster.Masters), CutOff: m.cutOff, Shaken: m.shaken, Logger: m.logger,
	})
	if err == nil {
		m.store.Peers = m.member
	}
	return err
}

func (m *Master) startRouted(secret cluster.Secret) error {
	s := m.settings
	if id, err := os.ReadFile(m.idFile()); err == nil && string(id) != s.ID {
		return s.FaultAt(fmt.Errorf("the cluster knows this master as %q, and its id is now %q; set id back, "+
			"as its copy of the data goes by that", id, s.ID), "cluster")
	}
	secure, err := secret.RouteTLS()
	if err != nil {
		return err
	}
	return m.startServer(&bus.Routes{Name: s.ID, Host: s.Interface, Port: s.Cluster.Port, Servers: s.Cluster.Servers(), TLS: secure})
}

// idFile has the id under which this master's own server has joined. NATS would take
// it under another for one more server, and go on with a copy less.
func (m *Master) idFile() string { return filepath.Join(m.settings.DataDir(), bus.RoutedDir, "id") }

func (m *Master) settle(ctx context.Context, secret cluster.Secret) error {
	s := m.settings
	pending, err := Site(s, m.logger).Pending(ctx)
	if err != nil {
		return err
	}
	f := cluster.Founding{
		Store: m.store, Secret: secret, Name: s.ID, Partitions: s.Cluster.Partitions, KeyDir: s.PKIDir(), MakeKeys: makeKeys, Logger: m.logger,
	}
	if f.Keys, f.Binding = sharedKeys(); pending != nil {
		f.Archive = pending.Name()
		f.Restore = func(ctx context.Context, partitions int) error { return m.restore(ctx, pending, partitions) }
	}
	switch m.partitions, err = f.Settle(ctx); {
	case errors.Is(err, cluster.ErrFounded):
		return fmt.Errorf("the backup in %s is not restored, as %w. Remove that file to join, or "+
			"stop all masters, move the cluster's data away, and start this master first", pending.Path, err)
	case err == nil && pending != nil:
		return os.Remove(pending.Path)
	}
	return err
}

func (m *Master) restore(ctx context.Context, pending *backup.Pending, partitions int) error {
	m.logger.Warn("loading a backup into the cluster; the other masters wait for that", "commits", pending.Commits)
	if err := pending.Load(ctx, m.store); err != nil || pending.Count() > 1 || partitions == 1 {
		return err
	}
	key, err := seal.Open(m.secretsKeyFile())
	if err != nil {
		return err
	}
	log, err := journal.Open(ctx, m.store, key, journal.Origin{})
	if err != nil {
		return err
	}
	return log.Split(ctx, partitions, m.logger)
}

// join is the last of a start. It reports whether no other master is at work.
func (m *Master) join(ctx context.Context) (first bool, err error) {
	if m.member == nil {
		return true, nil
	}
	m.member.Serve(reportMethod, m.report)
	m.member.Serve(forgetPillarMethod, func(_ context.Context, request []byte) ([]byte, error) {
		if from, id, _ := strings.Cut(string(request), " "); from != m.member.Boot() {
			return nil, m.minions.Roster.ForgetPillar(id)
		}
		return nil, nil
	})
	m.driver.UseKeeper(m.fleet)
	partitions := m.driver.Layout().Count()
	if partitions != m.settings.Cluster.Partitions {
		m.logger.Warn("the setting partitions has no effect, as the cluster's log has its number for good", "partitions", partitions)
	}
	return m.member.Join(ctx, partitions)
}

// forgetPillarElsewhere has the other masters drop what they have cached of a minion's pillar.
func (m *Master) forgetPillarElsewhere(ctx context.Context, id string) {
	if m.member != nil {
		ctx, cancel := context.WithTimeout(ctx, store.Try)
		defer cancel()
		_, _ = m.member.Gather(ctx, forgetPillarMethod, []byte(m.member.Boot()+" "+id)) // or else it expires there
	}
}

func (m *Master) cutOff() {
	m.quorum.renew()
	if m.server != nil {
		m.dropping.Go(m.server.DropClients)
	} else {
		m.dropping.Go(m.remote.Move)
	}
}

func (m *Master) shaken() {
	if m.hasStarted() {
		m.dropping.Go(m.fleet.Shaken)
	}
}

// lead does what only one master may, for as long as this one holds the first partition: several would
// forward each event several times, and take a stream's messages out of their order.
func (m *Master) lead(ctx context.Context) {
	var reading sync.WaitGroup
	defer reading.Wait()
	for _, source := range m.sources {
		if source.Stored() {
			reading.Go(func() { source.Run(ctx, m.driver, m.logger) })
		}
	}
	for len(m.settings.Destinations) > 0 && ctx.Err() == nil {
		forwarder, err := m.openForwarder(ctx)
		if err == nil {
			forwarder.Run(ctx)
			return
		}
		if ctx.Err() == nil {
			m.logger.Error("cannot forward events; trying again", "error", err)
		}
		sleep.For(ctx, store.Election)
	}
}

// quorum ends the requests under way when the master is cut off, as they would wait for the store in vain.
type quorum struct {
	mu   sync.Mutex
	life context.Context
	end  context.CancelFunc
}

func (q *quorum) renew() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.end != nil {
		q.end()
	}
	q.life, q.end = context.WithCancel(context.Background())
}

// withQuorum returns a context for a request, or why the master must refuse it.
func (m *Master) withQuorum(ctx context.Context) (context.Context, func(), error) {
	m.quorum.mu.Lock()
	life := m.quorum.life
	m.quorum.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(life, cancel)
	return ctx, func() { stop(); cancel() }, m.member.Trouble()
}

// share is the fleet's view of the cluster. A minion is kept by the holder of the partition that its id falls in.
type share struct {
	*cluster.Member
	driver *driver.Driver
}

func (s share) Keeps(id string) bool { return s.Holds(s.driver.Layout().Of(id)) }

func (s share) Job(ctx context.Context, jid, minion string) (wire.Job, error) {
	job, err := s.driver.History().Job(ctx, jid)
	switch {
	case err != nil && !errors.Is(err, history.ErrNotFound):
		return wire.Job{}, fmt.Errorf("%w: %w", wire.ErrAgain, err)
	case err != nil || !slices.Contains(job.Minions, minion) ||
		slices.ContainsFunc(job.Answers, func(a orchestrate.Answer) bool { return a.Minion == minion }):
		return wire.Job{}, fs.ErrNotExist
	}
	if run := s.driver.History().Summaries([]string{job.Run}); len(run) == 0 || run[0].Status.Ended() {
		return wire.Job{}, fs.ErrNotExist
	}
	return fleet.JobOf(jid, job.Job, cmp.Or(job.User, "Reactor")), nil
}
