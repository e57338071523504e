package demo

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/config"
	"github.com/natron/natron/internal/minion"
)

// machine is a minion, and the versions of each app that its files say it has had.
type machine struct {
	id         string
	shop, blog []string
	// sick makes the shop fail its health check.
	sick   bool
	remark string
}

// machines returns the fleet as the demo must leave it.
func machines() []machine {
	upgraded, restored, untouched := []string{"v1", "v2"}, []string{"v1", "v2", "v1"}, []string{"v1"}
	blog := []string{"v1", hostile}
	return []machine{
		{"web1", upgraded, blog, false, ""},
		{"web2", upgraded, blog, false, ""},
		{"web3", restored, blog, false, "rolled back with its batch"},
		{"web4", restored, blog, true, "shop v2 failed its check here"},
		{"web5", untouched, blog, false, "shop v2 never came this far"},
		{"web6", untouched, blog, false, ""},
	}
}

func checkMachines(found []machine) (err error) {
	for i, want := range machines() {
		if got := found[i]; !slices.Equal(got.shop, want.shop) || !slices.Equal(got.blog, want.blog) {
			err = errors.Join(err, fmt.Errorf("the demo went wrong on %s: it had the versions %q and %q, and not %q and %q", want.id, got.shop, got.blog, want.shop, want.blog))
		}
	}
	return err
}

// fleet runs the minions, each with a directory and a key of its own.
type fleet struct {
	dir, master string
	logger      *slog.Logger
}

// during runs the minions for as long as work takes.
func (f fleet) during(ctx context.Context, machines []machine, work func(context.Context) error) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	group, ctx := errgroup.WithContext(ctx)
	for _, m := range machines {
		group.Go(func() error { return f.run(ctx, m) })
	}
	group.Go(func() error {
		err := work(ctx)
		if err == nil {
			stop() // a failure stops them too, by way of the group
		}
		return err
	})
	return group.Wait()
}

func (f fleet) run(ctx context.Context, m machine) error {
	dir := filepath.Join(f.dir, m.id)
	files := map[string]string{
		"minion":   fmt.Sprintf("{id: %s, master: %q, root_dir: ., mine_enabled: False}\n", m.id, f.master),
		"shop.log": "v1\n",
		"blog.log": "v1\n",
	}
	if m.sick {
		files["shop.sick"] = ""
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			return err
		}
	}
	settings, err := config.LoadMinion(dir)
	if err != nil {
		return err
	}
	daemon, err := minion.New(settings, f.logger)
	if err != nil {
		return err
	}
	return daemon.Run(ctx)
}

func awaitEvents(ctx context.Context, master *client.Client, tag string, n int) error {
	for tick := time.Tick(5 * time.Millisecond); ; <-tick {
		found, err := master.Events(ctx, client.EventFilter{Tag: tag})
		if err != nil {
			return fmt.Errorf("waiting for the minions to start: %w", err)
		}
		if len(found) >= n {
			return nil
		}
	}
}

// inspect returns the fleet as its files show it.
func (f fleet) inspect() ([]machine, error) {
	var failure error
	versions := func(id, app string) []string {
		text, err := os.ReadFile(filepath.Join(f.dir, id, app+".log"))
		failure = errors.Join(failure, err)
		return strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	}
	found := machines()
	for i, m := range found {
		found[i].shop, found[i].blog = versions(m.id, "shop"), versions(m.id, "blog")
	}
	return found, failure
}
