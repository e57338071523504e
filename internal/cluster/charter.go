package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/internal/seal"
	"github.com/natron/natron/internal/sleep"
	"github.com/natron/natron/internal/store"
	"github.com/natron/natron/value"
)

const (
	charterKey = "charter"
	// Until there is a charter, a master with an archive to restore answers on the first of
	// these, and one with keys of its own on both. Those with less leave the founding to it.
	restorerSubject, keyedSubject = subjectPrefix + "founder.restorer", subjectPrefix + "founder.keyed"

	foundingPause, reminder = 100 * time.Millisecond, 30 * time.Second
)

// charter is written once, by the master that founds the cluster.
type charter struct {
	Partitions int       `pack:"partitions"`
	Keys       []keyFile `pack:"keys"`
	// Archive names the backup that the Founder has loaded, or is Loading.
	Founder string `pack:"founder"`
	Archive string `pack:"archive"`
	Loading bool   `pack:"loading"`
}

type keyFile struct {
	Name string       `pack:"name"`
	Data value.String `pack:"data"` // a secret, and so sealed
}

// Founding is what a master brings to a cluster that may not exist yet.
type Founding struct {
	Store  store.Store
	Secret Secret
	Name   string
	// Partitions counts only if this master founds the cluster.
	Partitions int
	// Keys are the files in KeyDir that masters have in common, which MakeKeys makes where they are missing.
	// Of those, the Binding ones may not differ.
	KeyDir        string
	Keys, Binding []string
	MakeKeys      func(dir string) error
	// Archive names a backup that waits to be restored, if one does. Restore replaces all data with it.
	Archive string
	Restore func(ctx context.Context, partitions int) error
	Logger  *slog.Logger
}

// ErrFounded is wrapped by the error for a backup that has come too late.
var ErrFounded = errors.New("the cluster has data already")

// Settle waits for the store, founds the cluster if nobody has, and puts its keys in place. It returns the number of partitions for a new log.
func (f Founding) Settle(ctx context.Context) (partitions int, err error) {
	key, err := f.Secret.seal()
	if err != nil {
		return 0, err
	}
	s := settling{Founding: f, codec: &pack.Codec{Seal: key}}
	own, outranking := s.rank()
	for _, subject := range own {
		sub, err := f.Store.Conn.Subscribe(subject, func(msg *nats.Msg) { _ = msg.Respond([]byte(f.Name)) }) // or else it is asked again
		if err != nil {
			return 0, err
		}
		defer sub.Unsubscribe() //nolint:errcheck // fails only on a closed connection
	}
	for said := time.Now().Add(store.Election/2 - reminder); ; {
		c, err := s.try(ctx, outranking)
		waiting, ok := errors.AsType[notYet](err)
		if !ok {
			if err == nil {
				err = s.install(c)
			}
			return c.Partitions, err
		}
		if time.Since(said) > reminder {
			said = time.Now()
			f.Logger.Warn("waiting for the cluster", "cause", waiting.error)
		}
		if !sleep.For(ctx, foundingPause) {
			return 0, ctx.Err()
		}
	}
}

// notYet is what time, or another master, will mend.
type notYet struct{ error }

type settling struct {
	Founding
	codec *pack.Codec
}

// rank returns the subjects on which this master answers, and the one on which a better founder would.
func (s settling) rank() (own []string, outranking string) {
	if s.Archive != "" {
		return []string{restorerSubject, keyedSubject}, ""
	}
	if _, err := os.Stat(filepath.Join(s.KeyDir, s.Binding[0])); err == nil {
		return []string{keyedSubject}, restorerSubject
	}
	return nil, keyedSubject
}

func (s settling) try(ctx context.Context, outranking string) (c charter, err error) {
	brief, cancel := context.WithTimeout(ctx, 2*store.Try)
	defer cancel()
	js, err := s.Store.JetStream()
	if err != nil {
		return c, err
	}
	kv, _, err := s.Store.Bucket(brief, js, bucketName, 0)
	if err != nil {
		return c, notYet{fmt.Errorf("a new cluster needs %d servers to start, and an old one more than half of them: %w", s.Store.Replicas, err)}
	}
	entry, err := kv.Get(brief, charterKey)
	if errors.Is(err, jetstream.ErrKeyNotFound) {
		return c, s.found(brief, kv, outranking)
	}
	if err != nil {
		return c, notYet{fmt.Errorf("%w: %w", store.ErrNoQuorum, err)}
	}
	switch err = s.codec.Unmarshal(entry.Value(), &c); {
	case errors.Is(err, pack.ErrWrongKey):
		return c, errors.New("the cluster was founded with another secret than the one in secret_file")
	case err != nil:
		return c, fmt.Errorf("read the cluster's charter: %w", err)
	case s.Archive != "" && s.Archive != c.Archive:
		return c, ErrFounded
	case !c.Loading:
		return c, nil
	case s.Archive == "" || c.Founder != s.Name:
		return c, notYet{fmt.Errorf("%s is restoring a backup", c.Founder)}
	}
	if err := errors.Join(s.install(c), s.Restore(ctx, c.Partitions)); err != nil {
		return c, fmt.Errorf("load the backup into the cluster: %w", err)
	}
	c.Loading = false
	return c, store.Do(ctx, s.Store, func(ctx context.Context) error {
		_, err := kv.Put(ctx, charterKey, s.codec.Marshal(&c))
		return err
	})
}

// found tries to write the charter. Whoever has, it is read at the next try.
func (s settling) found(ctx context.Context, kv jetstream.KeyValue, outranking string) error {
	if outranking != "" {
		if msg, err := s.Store.Conn.RequestWithContext(ctx, outranking, nil); err == nil {
			return notYet{fmt.Errorf("%s has the keys, and is to found it", msg.Data)}
		} else if !errors.Is(err, nats.ErrNoResponders) {
			return notYet{fmt.Errorf("another master does not say whether it founds it: %w", err)}
		}
	}
	keys, err := s.gatherKeys()
	if err != nil {
		return fmt.Errorf("make the cluster's keys: %w", err)
	}
	_, err = kv.Create(ctx, charterKey, s.codec.Marshal(&charter{s.Partitions, keys, s.Name, s.Archive, s.Archive != ""}))
	return notYet{cmp.Or(err, errors.New("it is being founded"))}
}

// gatherKeys makes the missing ones aside, as another master's may yet be those that count.
func (s settling) gatherKeys() (keys []keyFile, err error) {
	if err := os.MkdirAll(s.KeyDir, 0o700); err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(s.KeyDir, "founding-")
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	for _, name := range s.Keys {
		data, err := os.ReadFile(filepath.Join(s.KeyDir, name))
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, name), data, 0o600)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if err := s.MakeKeys(dir); err != nil {
		return nil, err
	}
	for _, name := range s.Keys {
		data, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil {
			return nil, err
		}
		keys = append(keys, keyFile{name, value.MarkedStr(string(data), value.Secret)})
	}
	return keys, nil
}

func (s settling) install(c charter) error {
	for _, key := range c.Keys {
		own, err := os.ReadFile(filepath.Join(s.KeyDir, key.Name))
		if err == nil && slices.Contains(s.Binding, key.Name) && string(own) != key.Data.Text() {
			return fmt.Errorf("the cluster has the keys of %s, and %s here is another; move %s away, and this master takes the cluster's",
				c.Founder, key.Name, s.KeyDir)
		}
	}
	for _, key := range c.Keys {
		if _, err := seal.Keep(filepath.Join(s.KeyDir, filepath.Base(key.Name)), func() ([]byte, error) { return []byte(key.Data.Text()), nil }); err != nil {
			return err
		}
	}
	return nil
}
