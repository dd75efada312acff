package core

import "sync/atomic"

// Spread calls f(0) to f(n-1) from within a native job, with the help of any threads that are idle.
func (s *Scope) Spread(n int, f func(i int)) {
	var next atomic.Int64
	var helpers Group
	defer helpers.Wait()
	for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
		if s.Ahead && i+1 < int64(n) && s.takeIdleCore() {
			helpers.Go(s.Run, func() {
				defer func() { <-s.cores }()
				for i := next.Add(1) - 1; i < int64(n); i = next.Add(1) - 1 {
					f(int(i))
				}
			})
		}
		f(int(i))
	}
}

func (s *Scope) takeIdleCore() bool {
	select {
	case s.cores <- struct{}{}:
		return true
	default:
		return false
	}
}
