package worker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"

	"github.com/galestream/gale/internal/ack"
	"github.com/galestream/gale/internal/wire"
)

// controlChannel carries acknowledgements and progress. Every task has a
// channel of its own, so that a full one holds up nothing else.
const controlChannel = 0

// All that can be on its way to one member stays well below the 64 MiB at which
// NATS gives up on a slow consumer.
const (
	inboundBudget = 24 << 20
	minWindow     = 16 << 10
	maxWindow     = 2 << 20
)

// peers is an instance's links to the other members of its generation.
type peers struct {
	in      *instance
	local   []channel
	tasksAt []int // by member

	mu       sync.Mutex
	outgoing map[linkKey]*outLink
	incoming map[linkKey]*inLink
	closed   bool
}

// channel is the far end of links. Its task is nil unless it is here.
type channel struct {
	task target
	to   *inlet
}

type linkKey struct{ member, channel int }

func newPeers(in *instance) *peers {
	return &peers{
		in: in, local: []channel{controlChannel: {}}, tasksAt: make([]int, in.members),
		outgoing: map[linkKey]*outLink{}, incoming: map[linkKey]*inLink{},
	}
}

// addTask gives the plan's next task its channel. t is nil unless it is here.
func (p *peers) addTask(to *inlet, home int, t target) *remoteTask {
	p.local = append(p.local, channel{t, to})
	p.tasksAt[home]++
	remote := &remoteTask{peers: p, to: to, key: linkKey{home, len(p.local) - 1}}
	remote.spare.Store(firstShare)
	return remote
}

func (p *peers) subject(member int) string {
	return p.in.store.Subject("link", p.in.plan.Name, strconv.FormatUint(p.in.round, 10), strconv.Itoa(member))
}

func (p *peers) open() error {
	sub, err := p.in.nc.Subscribe(p.subject(p.in.me), p.receive)
	if err != nil {
		return err
	}
	// The windows bound what is pending, and a client's limit would drop it.
	return sub.SetPendingLimits(-1, -1)
}

func (p *peers) close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.closed = true
}

// receive never waits for a task.
func (p *peers) receive(msg *nats.Msg) {
	packet, err := wire.DecodePacket(msg.Data)
	p.in.tally.received.bytes.Add(int64(len(msg.Data)))
	key := linkKey{int(packet.From), int(packet.Channel)}
	if err == nil && (key.member >= len(p.tasksAt) || key.channel >= len(p.local) ||
		!packet.Confirms && key.channel != controlChannel && p.local[key.channel].task == nil) {
		err = errors.New("it is for a task that is not here")
	}
	switch {
	case err != nil:
		p.broken(err)
	case packet.Confirms:
		p.out(key, nil).confirm(packet.Confirm, int(packet.Room))
	default:
		if l := p.inbound(key); l != nil {
			l.accept(packet.Frame)
		}
	}
}

func (p *peers) broken(err error) { p.in.fail(fmt.Errorf("a message from another worker: %w", err)) }

// publish may lose the packet, which a probe then finds out.
func (p *peers) publish(buf *[]byte, to int, packet *wire.Packet) {
	packet.From = uint32(p.in.me)
	*buf = wire.AppendPacket((*buf)[:0], packet)
	p.in.tally.sent.bytes.Add(int64(len(*buf)))
	_ = p.in.nc.Publish(p.subject(to), *buf)
}

// out returns a link, which is made on first use. task is nil for control.
func (p *peers) out(key linkKey, task *remoteTask) *outLink {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.outgoing[key] == nil {
		links := (p.tasksAt[key.member] + 1) * (len(p.tasksAt) - 1)
		p.outgoing[key] = newOutLink(p, key, task, min(max(inboundBudget/links, minWindow), maxWindow))
	}
	return p.outgoing[key]
}

func (p *peers) inbound(key linkKey) *inLink {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.incoming[key] == nil && !p.closed {
		l := &inLink{peers: p, key: key, channel: p.local[key.channel], arrived: make(chan struct{}, 1)}
		p.incoming[key] = l
		p.in.owned.Go(l.deliver)
	}
	return p.incoming[key]
}

func (p *peers) outLinks() []*outLink {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Values(p.outgoing))
}

// halt lets senders that wait for a window go on.
func (p *peers) halt() {
	for _, l := range p.outLinks() {
		l.moved.Notify()
	}
}

// awaitDelivered waits until all that was sent so far is in its task's backlog.
func (p *peers) awaitDelivered(stop <-chan struct{}) {
	for _, l := range p.outLinks() {
		l.awaitConsumed(stop)
	}
}

func (p *peers) control(member int, c wire.Control) {
	p.out(linkKey{member, controlChannel}, nil).send(wire.EncodeControl(c), 0)
}

func (p *peers) broadcast(c wire.Control) {
	for member := range p.tasksAt {
		if member != p.in.me {
			p.control(member, c)
		}
	}
}

// obey acts on another member's control message.
func (p *peers) obey(member int, message []byte) error {
	in := p.in
	c, err := wire.DecodeControl(message)
	if err != nil {
		return err
	}
	// A number that is out of range must not take the worker's other topologies with it.
	return safely(func() error {
		switch {
		case c.Parked != nil:
			in.chargeParked(c.Parked)
		case c.Passed != nil:
			in.hear(c.Passed)
		case c.Parking:
			in.beginParking()
		case c.Unhealthy != nil:
			in.hearUnhealthy(member, c.Unhealthy)
		case c.Reading != nil:
			if g := in.components[c.Reading.Component].gauge; g != nil {
				return g.hear(member, c.Reading.Data)
			}
		case len(c.Acks) > 0:
			in.ackers[c.Acks[0].Source].acknowledge(c.Acks)
		}
		return nil
	})
}

// remoteSource is a source on another member.
type remoteSource struct {
	peers  *peers
	member int
}

func (s remoteSource) acknowledge(edges []ack.Edge) {
	s.peers.control(s.member, wire.Control{Acks: edges})
}
