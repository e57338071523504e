package pillar

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/natron/natron/internal/atomicfile"
	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/value"
)

// answer is the last good result of one source for one minion.
type answer struct {
	Fingerprint string    `pack:"fingerprint"` // of the question
	Readings    []reading `pack:"readings"`
	Data        value.Map `pack:"data"`
	Asked       time.Time `pack:"asked"`
	Slow        bool      `pack:"slow"`
}

// slot holds one answer, so the cache grows only with the fleet.
type slot struct {
	minion string
	source int
}

// answers keeps answers in memory, and the slow ones on disk too, for other
// processes. One that holds a secret stays off the disk.
type answers struct {
	dir   string
	codec pack.Codec

	mu   sync.Mutex
	held map[slot]answer
}

func newAnswers(dir string) *answers { return &answers{dir: dir, held: map[slot]answer{}} }

func (a *answers) dirOf(minion string) string {
	return filepath.Join(a.dir, fmt.Sprintf("%x", sha256.Sum256([]byte(minion))))
}

func (a *answers) path(s slot) string {
	return filepath.Join(a.dirOf(s.minion), strconv.Itoa(s.source))
}

// get takes a damaged file for a missing one.
func (a *answers) get(s slot) (answer, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	last, ok := a.held[s]
	if ok {
		return last, true
	}
	data, err := os.ReadFile(a.path(s))
	if err != nil || a.codec.Unmarshal(data, &last) != nil {
		return answer{}, false
	}
	a.held[s] = last
	return last, true
}

func (a *answers) put(s slot, next answer) error {
	a.mu.Lock()
	a.held[s] = next
	a.mu.Unlock()
	if !next.Slow || value.Marks(next.Data)&value.Secret != 0 {
		if err := os.Remove(a.path(s)); !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
			return err
		}
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(a.dir), 0o755); err != nil {
		return err
	}
	if err := os.MkdirAll(a.dirOf(s.minion), 0o700); err != nil {
		return err
	}
	return atomicfile.Write(a.path(s), a.codec.Marshal(&next), 0o600)
}

// markSlow spares later compiles the wait for a source that has turned slow.
func (a *answers) markSlow(s slot) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if last, ok := a.held[s]; ok {
		last.Slow = true
		a.held[s] = last
	}
}

// markFailed puts off the next attempt at a slow source, and reports whether
// there is an answer that serves until then.
func (a *answers) markFailed(s slot) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	last := a.held[s]
	if last.Slow {
		last.Asked = time.Now()
		a.held[s] = last
	}
	return last.Slow
}

func (a *answers) forget(minion string) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.held, func(s slot, _ answer) bool { return s.minion == minion })
	return os.RemoveAll(a.dirOf(minion))
}
