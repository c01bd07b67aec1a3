package call

import (
	"context"
	"time"

	"github.com/galestream/gale/topology"
)

// Direct hands a request to a bolt in this process, which spares it the way through NATS and JSON.
// It returns false if the call was not begun, and must go the usual way.
type Direct func(ctx context.Context, request Request) (answer Answer, begun bool)

// Direct returns the direct way to one of the server's handlers. As over NATS, the call runs on a goroutine
// and with a context of its own, so a callee that hangs does not hold its caller past the deadline.
func (s *Server) Direct(bolt string, handle Handler) Direct {
	return func(ctx context.Context, request Request) (Answer, bool) {
		waitsForSubscribers := request.Mode == topology.CallExecute && !request.Joined
		// NATS is the judge of large parameters, so that their limit does not depend on where a bolt runs.
		if waitsForSubscribers || request.Parameters.Size() > int(s.nc.MaxPayload())/2 || request.TextParameters != nil {
			return Answer{}, false
		}
		request.endBefore(ctx)
		answered := make(chan Answer, 1)
		if !s.begin("", func() {
			answer := s.run(handle, &request, time.Now())
			answer.finish()
			answered <- answer
		}) {
			return Answer{}, false
		}
		select {
		case answer := <-answered:
			return answer, !answer.Moving
		case <-ctx.Done():
			return Answer{Response: *unanswered(bolt, ctx.Err()), Acted: true}, true
		}
	}
}
