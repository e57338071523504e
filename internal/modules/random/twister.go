package random

import (
	"crypto/rand"
	"crypto/sha512"
	"fmt"
	"math/big"
	"math/bits"

	"github.com/natron/natron/value"
)

const stateWords = 624

// twister is the generator MT19937, seeded and drawn from as Python does.
type twister struct {
	state [stateWords]uint32
	next  int
}

// newTwister takes a random seed in place of null.
func newTwister(seed value.Value) (*twister, error) {
	n := new(big.Int)
	switch seed := seed.(type) {
	case nil:
		n.SetBytes([]byte(rand.Text()))
	case value.Int:
		n.SetInt64(int64(seed))
	case value.BigInt:
		n = seed.Big()
	case value.String:
		sum := sha512.Sum512([]byte(seed.Text()))
		n.SetBytes(append([]byte(seed.Text()), sum[:]...))
	default:
		return nil, fmt.Errorf("the seed is %s; want a string or a whole number", value.TypeName(seed))
	}
	bytes := n.Bytes()
	key := make([]uint32, max((len(bytes)+3)/4, 1))
	for i := range bytes {
		key[i/4] |= uint32(bytes[len(bytes)-1-i]) << (i % 4 * 8)
	}
	t := new(twister)
	t.seed(key)
	return t, nil
}

func (t *twister) seed(key []uint32) {
	s := &t.state
	spread := func(i int) uint32 { return s[i-1] ^ s[i-1]>>30 }
	s[0] = 19650218
	for i := 1; i < stateWords; i++ {
		s[i] = 1812433253*spread(i) + uint32(i)
	}
	i := 1
	advance := func() {
		if i++; i == stateWords {
			s[0], i = s[stateWords-1], 1
		}
	}
	for n := range max(stateWords, len(key)) {
		j := n % len(key)
		s[i] = (s[i] ^ spread(i)*1664525) + key[j] + uint32(j)
		advance()
	}
	for range stateWords - 1 {
		s[i] = (s[i] ^ spread(i)*1566083941) - uint32(i)
		advance()
	}
	s[0] = 1 << 31
}

func (t *twister) word() uint32 {
	s, i := &t.state, t.next
	t.next = (i + 1) % stateWords
	y := s[i]&(1<<31) | s[t.next]&(1<<31-1)
	y = s[(i+397)%stateWords] ^ y>>1 ^ (y&1)*0x9908b0df
	s[i] = y
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// below returns a number from 0 to n-1.
func (t *twister) below(n uint64) uint64 {
	for width := bits.Len64(n); ; {
		var drawn uint64
		for low := 0; low < width; low += 32 {
			drawn |= uint64(t.word()>>max(low+32-width, 0)) << low
		}
		if drawn < n {
			return drawn
		}
	}
}

// sample changes pool. Python draws from a shrinking pool, unless that is large
// beside the sample; then it draws again whenever it meets a repeat.
func (t *twister) sample(pool []value.Value, size int) []value.Value {
	large, table := 21, 1
	if size > 5 {
		for table < 3*size {
			table *= 4
		}
		large += table
	}
	picked := make([]value.Value, 0, size)
	taken := map[uint64]bool{}
	for shrink := len(pool) <= large; len(picked) < size; {
		switch i := t.below(uint64(len(pool))); {
		case shrink:
			picked = append(picked, pool[i])
			pool[i], pool = pool[len(pool)-1], pool[:len(pool)-1]
		case !taken[i]:
			picked, taken[i] = append(picked, pool[i]), true
		}
	}
	return picked
}
