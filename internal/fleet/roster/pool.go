package roster

import (
	"sync"

	"github.com/natron/natron/internal/pack"
	"github.com/natron/natron/value"
)

// poolSize bounds the encoded bytes of the values that a pool holds.
const poolSize = 1 << 20

// pool lets minions share the values that they have in common, which is most of
// their grains. A full pool starts afresh, and that costs one more copy of each.
type pool struct {
	mu     sync.Mutex
	codec  pack.Codec
	values map[string]value.Value // by their encoding
	size   int
	buffer []byte
}

// share returns a map that is identical to m, and holds the pool's copies of its keys and values.
func (p *pool) share(m value.Map) value.Map {
	p.mu.Lock()
	defer p.mu.Unlock()
	var b value.MapBuilder
	b.Grow(m.Len())
	for k, v := range m.All() {
		b.Put(p.copyOf(k), p.copyOf(v))
	}
	return b.Map()
}

func (p *pool) copyOf(v value.Value) value.Value {
	p.buffer = p.codec.Append(p.buffer[:0], &v)
	if known, ok := p.values[string(p.buffer)]; ok {
		return known
	}
	if p.values == nil || p.size > poolSize {
		p.values, p.size = map[string]value.Value{}, 0
	}
	p.values[string(p.buffer)] = v
	p.size += len(p.buffer)
	return v
}
