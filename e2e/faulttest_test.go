package e2e

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

//nolint:gochecknoglobals // flags are declared before the tests parse them
var faultRounds = flag.Int("rounds", 0, "how often the fault test takes each host through each fault, with a check of the times; without it, a short form")

const (
	faultKeys = 4
	// moveLimit is the time in which a host's partitions must be at work elsewhere. It holds
	// for the median, as NATS draws the time of an election by lot, and repeats one that is tied.
	moveLimit = 10 * time.Second
	// faultPace is the time between webhooks, and balancerPatience how long each master gets for one.
	faultPace, balancerPatience = 100 * time.Millisecond, 3 * time.Second
)

// fault puts a host out of action, and returns what brings it back.
type fault struct {
	name  string
	begin func(h *host) (end func())
}

func faults() []fault {
	restart := func(signal syscall.Signal) func(*host) func() {
		return func(h *host) func() {
			for _, p := range h.processes() {
				if r := p.stop(signal); signal == syscall.SIGTERM && p == h.process {
					assert.Zero(h.t, r.code, r.stderr)
				}
			}
			return func() { h.awaitReady(h.boot()) }
		}
	}
	return []fault{
		{"kill -9", restart(syscall.SIGKILL)},
		{"SIGSTOP", func(h *host) func() {
			for _, p := range h.processes() {
				p.pause()
			}
			return func() {
				for _, p := range h.processes() {
					p.signal(syscall.SIGCONT)
				}
			}
		}},
		{"network partition", func(h *host) func() {
			mend := h.sever()
			return func() {
				h.await("the master that is cut off refuses", func() bool { return h.hook("unheard", "{}") == http.StatusServiceUnavailable })
				mend()
			}
		}},
		{"restart", restart(syscall.SIGTERM)},
	}
}

// balancer sends numbered webhooks at a steady pace, to each master in turn. As a load balancer
// would, it offers one that fails to the next. Every other one has a delivery id, and only those are sent again.
type balancer struct {
	mu           sync.Mutex
	acknowledged []bool
	stop         func()
}

func (r *rig) sendHooks() *balancer {
	b, token, done := &balancer{}, r.master.token, make(chan struct{})
	sender := &http.Client{Timeout: balancerPatience}
	send := func(n, try int) bool {
		url := fmt.Sprintf("http://%s/hook/%s", r.hosts[(n/6+try)%len(r.hosts)].http, ruleFor(n))
		request, _ := http.NewRequest(http.MethodPost, url, strings.NewReader(fmt.Sprintf(`{"n": %d}`, n))) // the address is sound
		if request.Header.Set("Authorization", "Bearer "+token); n%2 == 0 {
			request.Header.Set("Idempotency-Key", strconv.Itoa(n))
		}
		response, err := sender.Do(request)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	}
	var senders sync.WaitGroup
	senders.Go(func() {
		for n, tick := 0, time.Tick(faultPace); ; n++ {
			select {
			case <-done:
				return
			case <-tick:
			}
			b.mu.Lock()
			b.acknowledged = append(b.acknowledged, false)
			b.mu.Unlock()
			senders.Go(func() {
				ok := send(n, 0)
				for try := 1; !ok && n%2 == 0 && try < 2*len(r.hosts); try++ {
					ok = send(n, try)
				}
				b.mu.Lock()
				defer b.mu.Unlock()
				b.acknowledged[n] = ok
			})
		}
	})
	b.stop = sync.OnceFunc(func() {
		close(done)
		senders.Wait()
		sender.CloseIdleConnections()
	})
	return b
}

var heldPartitions = regexp.MustCompile(`natron_partitions{state="held"} (\d+)`)

// partitionsAtWork counts those of some hosts. Their metrics answer even while the store does not.
func partitionsAtWork(hosts []*host, token string) (n int) {
	for _, h := range hosts {
		_, metrics := h.request(http.MethodGet, "/metrics", token, "")
		if found := heldPartitions.FindStringSubmatch(metrics); found != nil {
			count, _ := strconv.Atoi(found[1])
			n += count
		}
	}
	return n
}

// leader returns the host that leads the log, whose loss is the worst.
func (r *rig) leader() *host {
	for _, server := range r.hosts[0].status().Copies {
		if i := slices.IndexFunc(r.hosts[:], func(h *host) bool { return h.node == strings.TrimPrefix(server.Server, "nats-") }); server.Leader {
			return r.hosts[i]
		}
	}
	return r.hosts[0]
}

// suffer takes a host through a fault. It returns how long its partitions took to be at work elsewhere,
// how long it took to join again once the fault was over, and how long its partitions then took to come back.
func (r *rig) suffer(h *host, f fault, reader string) (moved, joined, returned time.Duration) {
	survivors, began := r.others(h), time.Now()
	end := f.begin(h)
	survivors[0].await("the others have all partitions after "+f.name, func() bool { return partitionsAtWork(survivors, reader) == 6 })
	moved = time.Since(began)
	r.awaitMinionsAtWork(survivors[0].process)
	began = time.Now()
	end()
	h.await("it has joined after "+f.name, func() bool {
		status, _ := h.request(http.MethodGet, "/readyz", "", "")
		return status == http.StatusOK
	})
	joined, began = time.Since(began), time.Now()
	h.await("it has its share again after "+f.name, func() bool {
		return partitionsAtWork([]*host{h}, reader) == 2 && partitionsAtWork(survivors, reader) == 4
	})
	returned = time.Since(began)
	r.awaitBalance()
	return moved, joined, returned
}

func TestFaultsOfAClusterUnderLoad(t *testing.T) {
	eachKind(t, func(t *testing.T, newRig func(*lab) *rig) {
		l := makeLab(t)
		if *faultRounds == 0 {
			t.Parallel()
		}
		writeCrashTree(l, fmt.Sprintf("key: 'int(data.post.n) %% %d', ", faultKeys))
		r := newRig(l).up("m1", "m2", "m3")
		reader, random := r.newToken("prom", "read").Text, rand.New(rand.NewPCG(*crashSeed, 0))
		b := r.sendHooks()
		defer b.stop()
		r.awaitMinionsAtWork(r.master.process)
		for _, f := range slices.Repeat(faults(), max(*faultRounds, 1)) {
			var moves, joins, returns []time.Duration
			for i, h := range r.hosts {
				// A rolling restart takes in every host. For the rest, the short form makes do with the leader.
				if *faultRounds == 0 && f.name != "restart" {
					if h = r.leader(); i > 0 {
						break
					}
				}
				<-time.After(time.Duration(random.Float64() * float64(time.Second)))
				moved, joined, returned := r.suffer(h, f, reader)
				joins = append(joins, joined.Round(time.Second/10))
				moves, returns = append(moves, moved.Round(time.Second/10)), append(returns, returned.Round(time.Second/10))
			}
			t.Logf("%s: the partitions moved in %v; the master joined again in %v, and had its share %v later", f.name, moves, joins, returns)
			if *faultRounds > 0 {
				assert.LessOrEqual(t, median(moves), moveLimit, f.name)
				assert.LessOrEqual(t, slices.Max(returns), moveLimit, f.name)
			}
		}
		b.stop()
		r.awaitRest()
		r.checkFaultEffects(t, b.acknowledged)
	})
}

func median(times []time.Duration) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)/2]
}

func (r *rig) checkFaultEffects(t *testing.T, acknowledged []bool) {
	log, c := r.log(), r.readCasualties()
	repeats, most := checkEffects(t, log, acknowledged, c), 0
	for key := range faultKeys {
		most = max(most, mostAtOnce(slices.DeleteFunc(slices.Clone(log), func(line string) bool {
			number, _, _ := strings.Cut(line, ":")
			n, _ := strconv.Atoi(number)
			return n%faultKeys != key
		})))
	}
	assert.LessOrEqual(t, most, crashLimit)
	assert.Zero(t, c.runsSetAside+c.stepsSetAside, "work that is set aside, and so never reaches its minions")
	for _, h := range r.hosts[1:] {
		assert.Equal(t, r.ok("runs", "list", "--out=json"), h.ok("runs", "list", "--out=json")+"\n", "the history on "+h.node)
	}
	t.Logf("%d webhooks sent, %d acknowledged; %d runs, all ended; %d effects",
		len(acknowledged), len(slices.DeleteFunc(slices.Clone(acknowledged), func(ok bool) bool { return !ok })), c.runs, len(log))
	t.Logf("at most %d runs of one key at once, under a limit of %d", most, crashLimit)
	t.Logf("steps on the masters: %d interrupted, %d idempotent ones repeated", c.interrupted, repeats)
}
