package file

import "sync"

// pathLocks lets concurrent runs take turns at a file. The zero pathLocks is ready to use.
type pathLocks struct {
	last sync.Map // for each path, a channel that its latest taker closes when done
}

// lock waits for the taker before it, and returns the function that ends the turn.
func (l *pathLocks) lock(path string) (unlock func()) {
	done := make(chan struct{})
	if before, taken := l.last.Swap(path, done); taken {
		<-before.(chan struct{})
	}
	return func() {
		l.last.CompareAndDelete(path, done)
		close(done)
	}
}
