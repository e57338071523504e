package builtin

import (
	cryptorand "crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"math/rand/v2"

	"github.com/natron/natron/internal/hashlib"
	"github.com/natron/natron/internal/jinja/py"
	"github.com/natron/natron/value"
)

func addRandomFilters(t table) {
	t.add("random", "", randomItem)
	t.add("random_sample", "size seed", func(c *py.Call) py.Value { return sample(c, c.Int(0), 1) })
	t.add("random_shuffle", "seed", func(c *py.Call) py.Value { return sample(c, c.Len(c.Self), 0) })
	t.add("random_str", "", randomText)
	t.add("random_hash", "hash_type", randomHash)
	t.add("rand_str", "hash_type", randomHash)
	t.add("gen_mac", "", func(c *py.Call) py.Value {
		return c.Concat(c.Text(), value.Str(fmt.Sprintf(":%02X:%02X:%02X", rand.IntN(256), rand.IntN(256), rand.IntN(256))))
	})
}

func randomItem(c *py.Call) py.Value {
	items := c.Sequence(c.Self)
	if items.Len() == 0 {
		return py.Missing("there is no random item, as the sequence is empty")
	}
	return items.At(rand.IntN(items.Len()))
}

// sample picks size items. The same seed picks the same ones, though not those that Python would.
func sample(c *py.Call, size, seedArg int) py.Value {
	items, shuffle := c.Collect(c.Self), rand.Shuffle
	if size < 0 || size > len(items) {
		c.Failf("cannot pick %d of %d items", size, len(items))
	}
	if c.Given(seedArg) {
		c.Step(32)
		shuffle = rand.New(rand.NewChaCha8(sha256.Sum256([]byte(c.Repr(c.Arg(seedArg)).Text())))).Shuffle
	}
	shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return py.NewList(items[:size])
}

func size(c *py.Call) int {
	n, ok := py.AsInt(c.Self)
	if !ok || n < 0 {
		c.Failf("%s is not a size", c.Show(c.Self))
	}
	return n
}

func randomText(c *py.Call) py.Value {
	n := size(c)
	py.CheckString(n)
	c.Step(16 + n/4)
	data := make([]byte, n)
	cryptorand.Read(data)
	return c.Derived(base64.StdEncoding.EncodeToString(data)[:n])
}

func randomHash(c *py.Call) py.Value {
	h := hashlib.New(c.StringOr(0, "md5").Text())
	if h == nil {
		c.Failf("there is no hash called %s", c.Show(c.Arg(0)))
	}
	c.Step(16)
	return c.Derived(hex.EncodeToString(digest(h, value.Str(fmt.Sprint(rand.Uint64N(uint64(size(c))+1))))))
}
