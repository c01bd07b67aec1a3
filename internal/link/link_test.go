package link

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// path carries one direction. A fault of 0.2 drops, repeats and holds back a fifth each.
type path[T any] struct {
	rng   *rand.Rand
	fault float64
	due   map[int][]T
}

func (p *path[T]) send(now int, item T) {
	for copies := 1; copies > 0; copies-- {
		at := now + 1
		if p.rng.Float64() < p.fault {
			at += p.rng.IntN(30)
		}
		if p.rng.Float64() >= p.fault {
			p.due[at] = append(p.due[at], item)
		}
		if p.rng.Float64() < p.fault {
			copies++
		}
	}
}

// transfer runs a link until all is consumed, taking busy ticks over a message.
// It returns how many frames were sent again.
func transfer(t *testing.T, seed uint64, fault float64, busy int) (resent int) {
	t.Helper()
	rng := rand.New(rand.NewPCG(seed, 0))
	window := 200 + rng.IntN(2000)
	s, r := NewSender(window, 50+rng.IntN(window)), Receiver{}
	frames, confirms := path[Frame]{rng, fault, map[int][]Frame{}}, path[Confirm]{rng, fault, map[int][]Confirm{}}
	messages := make([][]byte, 40)
	for i := range messages {
		messages[i] = make([]byte, 1+rng.IntN([]int{20, window, 4 * window}[rng.IntN(3)]))
		_, _ = rand.NewChaCha8([32]byte{byte(seed), byte(i)}).Read(messages[i])
	}
	var costs []int // of each frame that was ever sent
	var said Confirm
	pushed, taken, doneAt := 0, 0, -1
	for now := 0; taken < len(messages) || s.Consumed() < s.Pushed(); now++ {
		if now > 200_000 {
			t.Fatalf("seed %d: stuck after %d messages", seed, taken)
		}
		if pushed < len(messages) && rng.IntN(3) == 0 {
			s.Push(messages[pushed], 3)
			pushed++
		}
		for _, c := range confirms.due[now] {
			s.Confirm(c)
		}
		for f, ok := s.Next(); ok; f, ok = s.Next() {
			if frames.send(now, f); f.Seq <= uint64(len(costs)) {
				resent++
			} else {
				costs = append(costs, len(f.Payload)+frameCost)
			}
		}
		if now%10 == 0 && s.Consumed() < s.Pushed() {
			frames.send(now, s.Probe())
		}
		flight := 0
		for cost := range slices.Values(costs[r.Confirm().Consumed:]) {
			flight += cost
		}
		if flight > window || s.Weight() < 3*(pushed-taken) {
			t.Fatalf("seed %d: %d bytes in a window of %d; a weight of %d for %d messages", seed, flight, window, s.Weight(), pushed-taken)
		}

		for _, f := range frames.due[now] {
			if answer, send := r.Accept(f); send {
				confirms.send(now, answer)
			}
		}
		if now == doneAt {
			r.Done()
		}
		if now >= doneAt {
			if message, ok := r.Take(); ok {
				if taken == len(messages) || !bytes.Equal(message, messages[taken]) {
					t.Fatalf("seed %d: message %d is wrong", seed, taken)
				}
				taken, doneAt = taken+1, now+busy
			}
		}
		if c := r.Confirm(); c.Consumed > said.Consumed {
			said = c
			confirms.send(now, c)
		}
	}
	if _, more := r.Take(); more || s.Weight() != 0 || s.Backlogged() || s.flight != 0 {
		t.Fatalf("seed %d: something is left: %+v", seed, s)
	}
	return resent
}

func TestMessagesArriveOnceWholeAndInOrder(t *testing.T) {
	resent := 0
	for seed := range uint64(300) {
		resent += transfer(t, seed, []float64{0.01, 0.1, 0.4}[seed%3], []int{1, 50}[seed%2])
	}
	if resent == 0 {
		t.Error("nothing was ever resent")
	}
}

func TestSlowReceiverGetsNoResends(t *testing.T) {
	for seed := range uint64(20) {
		if resent := transfer(t, seed, 0, 200); resent > 0 {
			t.Errorf("seed %d: %d frames were resent", seed, resent)
		}
	}
}

func TestOneLossIsResentOnce(t *testing.T) {
	s, r := NewSender(1000, 100), Receiver{}
	s.Push([]byte("lost"), 1)
	s.Next()
	first, _ := r.Accept(s.Probe())
	second, _ := r.Accept(s.Probe())
	for i, answer := range []Confirm{first, first, second} {
		s.Confirm(answer)
		if _, resent := s.Next(); resent != (i == 0) {
			t.Errorf("after answer %d, resent is %v", i, resent)
		}
	}
}
