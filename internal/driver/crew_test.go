package driver

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
)

func TestNoJobWaitsForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c crew
		var begun atomic.Int64
		gate := make(chan struct{})
		for i := range 1000 {
			c.run(func() {
				if begun.Add(1); i%3 == 0 {
					<-gate
				}
			})
		}
		synctest.Wait()
		assert.EqualValues(t, 1000, begun.Load())
		close(gate)
		c.Wait()
	})
}
