package worker

import (
	"context"
	"fmt"
	"time"
)

// persist repeats try until it works, with the component unhealthy meanwhile. It
// returns false if the instance ended first.
func (c *component) persist(what string, try func() error) bool {
	defer c.in.pacer.moved()
	return c.persistWithin(c.in.life, what, try)
}

// persistWithin is persist that gives up when ctx ends.
func (c *component) persistWithin(ctx context.Context, what string, try func() error) bool {
	for wait := newBackoff(); ; {
		err := try()
		if err == nil || ctx.Err() != nil {
			c.health.set(what, nil)
			return err == nil
		}
		c.health.set(what, c.in.secrets.scrub(fmt.Errorf("%s: %w", what, err)))
		if !wait.sleep(ctx.Done()) {
			return false
		}
	}
}

// backoff paces tries at a source or the store. It is in real time, as they are.
type backoff time.Duration

func newBackoff() backoff { return backoff(100 * time.Millisecond) }

func (b *backoff) next() time.Duration {
	wait := time.Duration(*b)
	*b = backoff(min(2*wait, 3*time.Second))
	return wait
}

func (b *backoff) sleep(stop <-chan struct{}) bool { return sleep(b.next(), stop) }

// sleep returns false if stop came first.
func sleep(d time.Duration, stop <-chan struct{}) bool {
	select {
	case <-stop:
		return false
	default:
	}
	select {
	case <-time.After(d):
		return true
	case <-stop:
		return false
	}
}
