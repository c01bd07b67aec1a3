package folder

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/zap"

	"github.com/galestream/gale/topology/beat"
)

// A member that is up makes itself known to a new one within this many seconds.
const secondsToMeet = 3

// takeOver has a server that is new to its cluster take the place of members that it
// never meets, if --peers leaves no room for them. NATS would keep their replicas and
// their votes for them, so that the cluster could not outlive another loss.
func (e *embedded) takeOver(ctx context.Context) {
	met := map[string]bool{}
	for waited := 0; beat.Await(ctx, time.Second); {
		s, others := e.ready.Load(), []*server.PeerInfo(nil)
		if s != nil {
			if info, err := s.Jsz(nil); err == nil && info.Meta != nil && info.Meta.Leader != "" {
				others = info.Meta.Replicas
			}
		}
		if len(others) < 2 { // it has yet to learn the members
			continue
		}
		lost := slices.DeleteFunc(slices.Clone(others), func(p *server.PeerInfo) bool {
			met[p.Peer] = met[p.Peer] || !p.Offline
			return met[p.Peer]
		})
		switch waited++; {
		case waited < secondsToMeet:
		case len(lost) == 0:
			return
		case 1+len(others)-len(lost) != max(len(e.opts.Peers), 3):
			e.log.log.Warn("a server of the cluster is away, and this one gets none of its data. " +
				"To replace it, start this one again on an empty folder, with just the servers that are left in --peers, itself included")
			return
		default:
			if err := e.remove(s, lost[0].Peer); err != nil {
				e.log.log.Warnw("taking the place of a lost server", zap.Error(err))
			} else {
				e.log.log.Info("took the place of a lost server, and copies its data from the others")
			}
		}
	}
}

// remove takes a member out of the cluster, which gives its replicas to others.
func (e *embedded) remove(s *server.Server, peer string) error {
	nc, err := nats.Connect("", nats.InProcessServer(s), nats.Token(e.systemToken), nats.NoReconnect())
	if err != nil {
		return err
	}
	defer nc.Close()
	request, _ := json.Marshal(server.JSApiMetaServerRemoveRequest{Peer: peer}) // always encodes
	reply, err := nc.Request(server.JSApiRemoveServer, request, 2*time.Second)
	if err != nil {
		return err
	}
	var response server.JSApiMetaServerRemoveResponse
	return errors.Join(json.Unmarshal(reply.Data, &response), response.ToError())
}

// Check implements [server.Authentication]. Only the system account may remove a member,
// and NATS's own login by token leads to no account but the global one.
func (e *embedded) Check(c server.ClientAuthentication) bool {
	gave := func(token string) bool {
		return subtle.ConstantTimeCompare([]byte(c.GetOpts().Token), []byte(token)) == 1
	}
	if s := e.ready.Load(); s != nil && gave(e.systemToken) {
		c.RegisterUser(&server.User{Account: s.SystemAccount()})
		return true
	}
	return e.opts.Token == "" || gave(e.opts.Token)
}
