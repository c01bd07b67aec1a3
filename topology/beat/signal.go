package beat

// Signal wakes one waiter, now or when it next waits. Make it with room for one: make(Signal, 1).
type Signal chan struct{}

// Raise never waits. Raising a signal again before it is received has no further effect.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
