package deliveries

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"
	"time"

	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"

	"github.com/natron/natron/internal/boltguard"
	"github.com/natron/natron/reactor"
)

// The bucket "ids" maps a key to its time and event. The bucket "ages" has the time
// and the key, in order, for expiry. The bucket "meta" has the log and the place in it.
type file struct {
	db             *bbolt.DB
	path, identity string
}

const stampSize = 8

func stamp(t time.Time) []byte { return binary.BigEndian.AppendUint64(nil, uint64(t.Unix())) }

// openFile returns the file, and the last commit of the log that it has. One that is damaged starts afresh.
func openFile(path, identity string, head uint64) (f *file, seq uint64, err error) {
	f = &file{path: path, identity: identity}
	if seq, err = f.open(); err != nil && !errors.Is(err, bolterrors.ErrTimeout) {
		if err = os.RemoveAll(path); err == nil {
			seq, err = f.open()
		}
	}
	return f, min(seq, head), err
}

func (f *file) open() (seq uint64, err error) {
	f.db = nil
	err = boltguard.Use(f.path, func() (err error) {
		if f.db, err = bbolt.Open(f.path, 0o600, &bbolt.Options{Timeout: time.Second, FreelistType: bbolt.FreelistMapType}); err != nil {
			return err
		}
		return f.db.View(func(tx *bbolt.Tx) error {
			if meta := tx.Bucket([]byte("meta")); meta != nil {
				if string(meta.Get([]byte("log"))) != f.identity {
					return errors.New("it was made from another log")
				}
				seq = meta.Sequence()
			}
			return nil
		})
	})
	if err != nil && f.db != nil {
		err = errors.Join(err, f.db.Close())
	}
	return seq, err
}

// lookup returns the event that was delivered under a key since a time, or "".
func (f *file) lookup(key string, since time.Time) (event string, err error) {
	err = boltguard.Use(f.path, func() error {
		return f.db.View(func(tx *bbolt.Tx) error {
			if ids := tx.Bucket([]byte("ids")); ids != nil {
				if entry := ids.Get([]byte(key)); entry != nil && bytes.Compare(entry, stamp(since)) > 0 {
					event = string(entry[stampSize:])
				}
			}
			return nil
		})
	})
	return event, err
}

// save adds events, drops the ids from before since, and notes the place in the log.
func (f *file) save(events []*reactor.Event, seq uint64, since time.Time) error {
	return boltguard.Use(f.path, func() error {
		return f.db.Update(func(tx *bbolt.Tx) error {
			ids, errIDs := tx.CreateBucketIfNotExists([]byte("ids"))
			ages, errAges := tx.CreateBucketIfNotExists([]byte("ages"))
			meta, err := tx.CreateBucketIfNotExists([]byte("meta"))
			if err = errors.Join(errIDs, errAges, err); err != nil {
				return err
			}
			err = errors.Join(meta.Put([]byte("log"), []byte(f.identity)), meta.SetSequence(seq), expire(ids, ages, since))
			for _, e := range events {
				err = errors.Join(err, ids.Put([]byte(e.Delivery), append(stamp(e.Time), e.ID...)), ages.Put(append(stamp(e.Time), e.Delivery...), nil))
			}
			return err
		})
	})
}

func expire(ids, ages *bbolt.Bucket, since time.Time) (err error) {
	var old [][]byte
	c := ages.Cursor()
	for age, _ := c.First(); age != nil && bytes.Compare(age, stamp(since)) < 0; age, _ = c.Next() {
		old = append(old, bytes.Clone(age))
	}
	for _, age := range old {
		// The key may have come again since, and then that entry stays.
		if key := age[stampSize:]; bytes.HasPrefix(ids.Get(key), age[:stampSize]) {
			err = errors.Join(err, ids.Delete(key))
		}
		err = errors.Join(err, ages.Delete(age))
	}
	return err
}
