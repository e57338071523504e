package bus

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheTurnstileBoundsHandshakesAndLetsNoAddressShutOutTheRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		turns := newTurnstile()
		var entered, refused atomic.Int64
		var wg sync.WaitGroup
		for port := range 1000 {
			wg.Go(func() {
				if turns.enter(fmt.Sprint("127.0.0.2:", port)) == nil {
					entered.Add(1)
				} else {
					refused.Add(1)
				}
			})
		}
		synctest.Wait()
		assert.EqualValues(t, maxPerAddress, entered.Load())

		began := time.Now()
		require.NoError(t, turns.enter("127.0.0.3:1"))
		turns.leave("127.0.0.3:1")
		assert.Zero(t, time.Since(began))

		// None of the others ever leaves.
		wg.Wait()
		assert.InDelta(t, maxPerAddress*int64(turnWait/turnLength), entered.Load(), maxPerAddress)
		assert.EqualValues(t, 1000, entered.Load()+refused.Load())
		time.Sleep(2 * turnLength)
		turns.mu.Lock()
		defer turns.mu.Unlock()
		assert.Empty(t, turns.hosts)
		assert.Empty(t, turns.turns)
	})
}
