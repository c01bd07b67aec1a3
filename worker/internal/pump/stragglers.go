package pump

import "time"

// A tree counts as a straggler once it has been the oldest for stragglerPatience. While tuples are parked, the
// wait is much shorter. Every later tuple with a parked tuple's key gets stuck as well, and a full second
// for each of those would let the source read only one window a second.
const stragglerPatience, patienceWhileParked = time.Second, 10 * time.Millisecond

// watchForStragglers looks at the oldest tree again after a while, and so on for as long as any
// is open. The caller holds mu.
func (p *Pump) watchForStragglers() {
	oldest, patience := p.trees.Floor(), stragglerPatience
	if p.parked > 0 {
		patience = patienceWhileParked
	}
	p.watching = true
	time.AfterFunc(patience, func() {
		p.mu.Lock()
		p.watching = false
		going := p.trees.Open() > 0 && p.run.Intake.Going()
		heldUp := going && p.trees.Floor() == oldest && p.heldUpByFew()
		if going {
			p.watchForStragglers()
		}
		p.mu.Unlock()
		if heldUp {
			p.OnStragglers()
		}
	})
}

// heldUpByFew reports whether a good part of the way that the pump may get ahead of its oldest
// tree is taken by messages that are done. If a whole window is really unfinished, that is an
// outage, which is to push back. The caller holds mu.
func (p *Pump) heldUpByFew() bool {
	unfinished, lead := p.trees.Incomplete(), maxLead
	if p.CountsFromOldest {
		lead = p.Window - p.parked
	}
	done := int(p.trees.Started()-p.trees.Floor()) - unfinished
	return done > lead/4 && unfinished+p.parked < p.Window
}
