package call

import (
	"context"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// serveDirectly serves the bolt "b" to a client that has the direct way to it.
func serveDirectly(t *testing.T, handle Handler) Client {
	client, server := serveOne(t, new(net.Dialer), handle)
	client.Direct = func(string) Direct { return server.Direct("t/b", handle) }
	return client
}

func TestDirectCallsGoOverNATSOnlyWhereTheyMust(t *testing.T) {
	text := func(bytes int) value.Value {
		return value.Object(value.Field("text", value.String(strings.Repeat("x", bytes))))
	}
	for name, c := range map[string]struct {
		call     topology.Call
		moving   bool
		messages uint64
		want     topology.ErrorType
	}{
		"a read":                    {call: topology.Call{Mode: topology.CallList, Parameters: text(1)}},
		"an execute that joins":     {call: topology.Call{Mode: topology.CallExecute, Join: true, Parameters: text(1)}},
		"an execute that does not":  {call: topology.Call{Mode: topology.CallExecute, Parameters: text(1)}, messages: 1},
		"a bolt that is moving":     {call: topology.Call{Mode: topology.CallList, Parameters: text(1)}, moving: true, messages: 1},
		"parameters past the limit": {call: topology.Call{Mode: topology.CallList, Parameters: text(2 << 20)}, want: topology.ErrorBad},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var runs atomic.Int64
			client := serveDirectly(t, func(_ context.Context, request *Request) Answer {
				if runs.Add(1) == 1 && c.moving {
					return Answer{Moving: true}
				}
				return Answer{Response: topology.Response{Status: 200, OK: true, Result: request.Parameters}}
			})
			c.call.Bolt = "b"
			response := client.Call(t.Context(), c.call, Context{})
			switch {
			case c.want != "" && (response.OK || response.Error.AppError.Type != c.want):
				t.Errorf("the error is %v, want %s", response.Error, c.want)
			case c.want == "" && response.Result.JSON() != c.call.Parameters.JSON():
				t.Errorf("the response is %+v", response)
			case client.Conn.Stats().OutMsgs != c.messages:
				t.Errorf("it sent %d messages, want %d", client.Conn.Stats().OutMsgs, c.messages)
			}
		})
	}
}

func TestDirectCalleeThatHangsDoesNotHoldItsCaller(t *testing.T) {
	released := make(chan struct{})
	defer close(released)
	client := serveDirectly(t, func(context.Context, *Request) Answer {
		<-released
		return Answer{}
	})
	client.Timeout = 20 * time.Millisecond
	response := client.Call(t.Context(), topology.Call{Bolt: "b", Mode: topology.CallList}, Context{})
	if response.OK || response.Error.AppError.Type != topology.ErrorTimeout || !response.MayHaveActed {
		t.Errorf("the response is %+v", response)
	}
}
