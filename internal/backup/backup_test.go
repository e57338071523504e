package backup

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/natron/natron/internal/bus"
	"github.com/natron/natron/internal/fleet/bucket"
	"github.com/natron/natron/internal/journal"
	"github.com/natron/natron/internal/store"
)

const (
	events     = journal.SubjectPrefix + "events"
	checkpoint = journal.SubjectPrefix + "checkpoint.0"
)

func newSite(t *testing.T) Site {
	root := t.TempDir()
	return Site{"master", filepath.Join(root, "data"), filepath.Join(root, "keys"), false, slog.New(slog.DiscardHandler)}
}

// running is a site whose server runs.
type running struct {
	Site
	*loader
	blobs jetstream.ObjectStore
	t     *testing.T
}

func open(t *testing.T, site Site) *running {
	t.Helper()
	require.NoError(t, os.MkdirAll(site.KeyDir, 0o700))
	server, err := bus.Start(bus.Config{Dir: site.DataDir, Logger: site.Logger})
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, server.Close()) })
	l, err := newLoader(t.Context(), store.Store{Conn: server.Conn}, journal.Origin{First: 1})
	require.NoError(t, err)
	blobs, err := l.js.ObjectStore(t.Context(), journal.BlobBucket)
	require.NoError(t, err)
	return &running{site, l, blobs, t}
}

// put appends a commit, whose text is in the named object if there is one.
func (s *running) put(subject, blob, text string) {
	s.t.Helper()
	msg := &nats.Msg{Subject: subject, Header: nats.Header{"Natron-Format": {"1"}}, Data: []byte(text)}
	if blob != "" {
		_, err := s.blobs.PutString(s.t.Context(), blob, text)
		require.NoError(s.t, err)
		msg.Header.Set(journal.BlobHeader, blob)
		msg.Data = nil
	}
	_, err := s.js.PublishMsg(s.t.Context(), msg)
	require.NoError(s.t, err)
}

// log returns the start of each commit's text, by number.
func (s *running) log() map[uint64]string {
	s.t.Helper()
	texts := map[uint64]string{}
	for seq := uint64(1); ; {
		msg, err := nextMessage(s.t.Context(), s.stream, seq)
		require.NoError(s.t, err)
		if msg == nil {
			return texts
		}
		if name := msg.Header.Get(journal.BlobHeader); name != "" {
			if msg.Data, err = s.blobs.GetBytes(s.t.Context(), name); err != nil {
				msg.Data = []byte("gone")
			}
		}
		texts[msg.Sequence], seq = fmt.Sprintf("%.8s", msg.Data), msg.Sequence+1
	}
}

// interrupter calls during at the first write, which a large commit brings about midway.
type interrupter struct {
	bytes.Buffer
	during func()
}

func (i *interrupter) Write(data []byte) (int, error) {
	if during := i.during; during != nil {
		i.during = nil
		during()
	}
	return i.Buffer.Write(data)
}

func large(start string) string {
	noise := make([]byte, 512<<10)
	rand.Read(noise)
	return start + string(noise)
}

// clone returns a site restored from a backup, in the midst of which during was called.
func (s *running) clone(during func()) *running {
	s.t.Helper()
	archive := interrupter{during: during}
	_, err := s.Write(s.t.Context(), s.js.Conn(), &archive)
	require.NoError(s.t, err)
	site := newSite(s.t)
	_, err = site.Restore(s.t.Context(), bytes.NewReader(archive.Bytes()), false)
	require.NoError(s.t, err)
	return open(s.t, site)
}

func TestCommitsKeepTheirNumbers(t *testing.T) {
	s := open(t, newSite(t))
	assert.Empty(t, s.clone(nil).log())
	for _, text := range []string{"a", "b", "c", "d", "e"} {
		s.put(events, "", text)
	}
	s.put(events, "big", "f")
	require.NoError(t, s.stream.Purge(t.Context(), jetstream.WithPurgeSequence(3)))
	require.NoError(t, s.stream.DeleteMsg(t.Context(), 4))

	clone := s.clone(nil)
	clone.put(events, "", "g")
	assert.Equal(t, map[uint64]string{3: "c", 5: "e", 6: "f", 7: "g"}, clone.log())
}

func TestABackupFollowsACheckpointThatIsReplaced(t *testing.T) {
	s := open(t, newSite(t))
	s.put(events, "", large("an event"))
	s.put(checkpoint, "old", "old")
	clone := s.clone(func() {
		s.put(checkpoint, "new", "new")
		require.NoError(t, s.blobs.Delete(t.Context(), "old"))
	})
	assert.Equal(t, map[uint64]string{1: "an event", 2: "gone", 3: "new"}, clone.log())
}

func TestABackupThatRetentionOvertakesHasNoHole(t *testing.T) {
	s := open(t, newSite(t))
	s.put(events, "", large("an event"))
	s.put(events, "", "b")
	s.put(events, "", "c")
	clone := s.clone(func() {
		s.put(checkpoint, "new", "new")
		require.NoError(t, s.stream.Purge(t.Context(), jetstream.WithPurgeSequence(3)))
	})
	assert.Equal(t, map[uint64]string{3: "c", 4: "new"}, clone.log())
}

func TestAMissingObjectFailsTheBackup(t *testing.T) {
	s := open(t, newSite(t))
	s.put(events, "big", "a")
	require.NoError(t, s.blobs.Delete(t.Context(), "big"))
	var archive bytes.Buffer
	_, err := s.Write(t.Context(), s.js.Conn(), &archive)
	require.ErrorContains(t, err, "commit 1: its object big is missing")
	_, err = Copy(t.Context(), io.Discard, &archive)
	assert.ErrorContains(t, err, "as the backup failed: copy the log: commit 1: its object big is missing")
}

func TestBucketsKeepTheirLastRecords(t *testing.T) {
	s := open(t, newSite(t))
	b, err := bucket.Open[string](t.Context(), store.Store{Conn: s.js.Conn()}, "NATRON_KEYS", "keys", nil)
	require.NoError(t, err)
	for _, id := range []string{"web.1", "web.2"} {
		require.NoError(t, b.Put(t.Context(), id, "pending"))
		require.NoError(t, b.Put(t.Context(), id, "accepted"))
	}
	require.NoError(t, b.Delete(t.Context(), "web.2"))

	b, err = bucket.Open[string](t.Context(), store.Store{Conn: s.clone(nil).js.Conn()}, "NATRON_KEYS", "keys", nil)
	require.NoError(t, err)
	records := map[string]string{}
	require.NoError(t, b.Load(t.Context(), func(id, record string) { records[id] = record }))
	assert.Equal(t, map[string]string{"web.1": "accepted"}, records)
}

func manifest(logFormat, bucketFormat int) entry {
	return entry{Kind: kindManifest, Manifest: &Manifest{Made: time.Unix(1, 0), LogFormat: logFormat, BucketFormat: bucketFormat}}
}

func archiveOf(t *testing.T, entries ...entry) []byte {
	var archive bytes.Buffer
	w := newWriter(&archive)
	for _, e := range entries {
		require.NoError(t, w.add(e))
	}
	require.NoError(t, w.end(entry{Kind: kindEnd}))
	return archive.Bytes()
}

// edited changes an archive's text, and leaves its compression sound.
func edited(t *testing.T, archive []byte, from, to string) []byte {
	line, rest, _ := bytes.Cut(archive, []byte("\n"))
	in, err := gzip.NewReader(bytes.NewReader(rest))
	require.NoError(t, err)
	text, err := io.ReadAll(in)
	require.NoError(t, err)
	out := bytes.NewBufferString(string(line) + "\n")
	zip := gzip.NewWriter(out)
	fmt.Fprint(zip, strings.Replace(string(text), from, to, 1))
	require.NoError(t, zip.Close())
	return out.Bytes()
}

func TestABadArchiveChangesNothing(t *testing.T) {
	head, commit := manifest(1, 1), entry{Kind: kindCommit, Name: events, Seq: 1, data: []byte("text")}
	good := archiveOf(t, head, commit)
	key := func(name string) []byte { return archiveOf(t, head, entry{Kind: kindKey, Name: name}) }
	for _, c := range []struct {
		archive []byte
		cause   string
	}{
		{nil, "not a natron backup"},
		{[]byte("natron master\n"), "not a natron backup"},
		{[]byte("natron backup 2\n"), "later release: it is in format 2"},
		{archiveOf(t, manifest(journal.Format+1, 1)), "later release: its log is in format"},
		{archiveOf(t, manifest(1, bucket.Format+1)), "later release: its buckets are in format"},
		{edited(t, good, "text", "test"), "checksum does not match"},
		{edited(t, good, `"size":4`, `"size":4000000000000`), "cut short"},
		{slices.Concat(good, good), "damaged"},
		{archiveOf(t, commit), "manifest"},
		{archiveOf(t, head, commit, commit), "does not belong after commit 1"},
		{archiveOf(t, head, entry{Kind: kindCommit, Name: "$JS.API.INFO", Seq: 1}), "does not belong"},
		{archiveOf(t, head, entry{Kind: kindCommit, Name: events, Seq: 1, Header: nats.Header{journal.BlobHeader: {"big"}}}), "without its object"},
		{archiveOf(t, head, entry{Kind: kindRecord, Bucket: "OTHER"}), "not one of natron's buckets"},
		{key("../escaped"), "plain name"},
		{key(filepath.Join(t.TempDir(), "escaped")), "plain name"},
		{key("link/escaped"), "plain name"},
		{key(".."), "plain name"},
		{key(""), "plain name"},
	} {
		site := newSite(t)
		_, err := site.Restore(t.Context(), bytes.NewReader(c.archive), true)
		require.ErrorContains(t, err, c.cause)
		made, err := os.ReadDir(filepath.Dir(site.DataDir))
		require.NoError(t, err)
		assert.Empty(t, made, c.cause)
	}
	for n := len("natron backup 1\n"); n < len(good); n++ {
		_, err := Copy(t.Context(), io.Discard, bytes.NewReader(good[:n]))
		require.ErrorIs(t, err, ErrCut, "at %d bytes", n)
	}
}

func TestOnlyOtherKeysAreInTheWay(t *testing.T) {
	site := newSite(t)
	require.NoError(t, os.Mkdir(site.KeyDir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(site.KeyDir, "ca.key"), []byte("mine"), 0o600))
	restore := func(key string) error {
		_, err := site.Restore(t.Context(), bytes.NewReader(archiveOf(t, manifest(1, 1), entry{Kind: kindKey, Name: "ca.key", data: []byte(key)})), false)
		return err
	}
	require.ErrorContains(t, restore("other"), "is not empty: it has ca.key")
	assert.NoError(t, restore("mine"))
}
