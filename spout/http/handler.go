package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/galestream/gale/integration/tlsconfig"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// retryAfter is the seconds that a 503 asks a client to wait.
const retryAfter = "5"

// handler turns requests into stored messages.
type handler struct {
	config  Config
	task    *topology.Task
	memory  *memory
	origins http.CrossOriginProtection
	// stall is how long a body may bring nothing.
	stall time.Duration
	// refusing says that the last append failed, so that the log has one line
	// for a spell of failures.
	refusing atomic.Bool
}

func newHandler(c Config, task *topology.Task) *handler {
	return &handler{config: c, task: task, memory: newMemory(int64(c.MaxBody)), stall: 10 * time.Second}
}

// refusal is an answer other than 202.
type refusal struct {
	status int
	reason string
	// line is the line of the body that is at fault, if one is.
	line int
	// header is a name and a value to send with it.
	header [2]string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status: status, reason: fmt.Sprintf(format, args...)}
}

func unavailable(reason string) *refusal {
	return refuse(http.StatusServiceUnavailable, "%s; send the request again later", reason).with("Retry-After", retryAfter)
}

func (r *refusal) with(name, text string) *refusal {
	r.header = [2]string{name, text}
	return r
}

// at names the line, unless it is zero.
func (r *refusal) at(line int) *refusal {
	r.line = line
	if line > 0 {
		r.reason = fmt.Sprintf("line %d: %s", line, r.reason)
	}
	return r
}

// prepare sets the headers of the answer.
func (r *refusal) prepare(w http.ResponseWriter) {
	if name := r.header[0]; name != "" {
		w.Header().Set(name, r.header[1])
	}
	// The server would otherwise wait for the rest of the body before it answers.
	w.Header().Set("Connection", "close")
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(time.Second))
}

// write sends the refusal as the answer.
func (r *refusal) write(w http.ResponseWriter) {
	r.prepare(w)
	answer := value.Object(value.Field("error", value.String(r.reason)))
	if r.line > 0 {
		answer = answer.With("line", value.Int(int64(r.line)))
	}
	reply(w, r.status, "application/json", answer.JSON()+"\n")
}

func reply(w http.ResponseWriter, status int, contentType, body string) {
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = io.WriteString(w, body) // nothing can be done for a client that has left
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if no := h.accept(w, r); no != nil {
		no.write(w)
	}
}

// accept stores a request's messages, and says so in the way that its sender expects.
func (h *handler) accept(w http.ResponseWriter, r *http.Request) *refusal {
	if no := h.admit(r, http.MethodPost, http.MethodPut); no != nil {
		return no
	}
	checkBody, no := h.config.Auth.checkHeaders(r, h.task.Clock.Now())
	if no != nil {
		return no
	}
	lease := lease{memory: h.memory}
	defer lease.release()
	body, no := h.readBody(w, r, checkBody, &lease)
	if no != nil {
		return no
	}
	sender := h.config.Auth.scheme
	if challenge, isCheck := slackChallenge(sender, body); isCheck {
		reply(w, http.StatusOK, "text/plain", challenge)
		return nil
	}
	messages, no := makeMessages(r, &h.config, body, &lease)
	if no == nil {
		no = h.store(r.Context(), messages)
	}
	switch {
	case no != nil:
	case sender == slack: // it takes no other status, and shows any body to the user of a command
		reply(w, http.StatusOK, "text/plain", "")
	case sender == twilio: // it reports any answer but TwiML as an error
		reply(w, http.StatusOK, "text/xml", "<Response/>")
	default:
		reply(w, http.StatusAccepted, "application/json", `{"accepted":`+strconv.Itoa(len(messages))+"}\n")
	}
	return no
}

// slackChallenge returns the text that Slack wants back, if a request is its check of the URL.
func slackChallenge(sender scheme, body []byte) (challenge string, isCheck bool) {
	if sender != slack {
		return "", false
	}
	event, _ := value.Parse(body) // what is not JSON is no check
	return event.Get("challenge").Plain(), event.Get("type").Plain() == "url_verification"
}

// admit refuses a request that is not meant for this spout.
func (h *handler) admit(r *http.Request, methods ...string) *refusal {
	switch {
	case r.URL.Path != h.config.Path && r.URL.EscapedPath() != h.config.Path:
		return refuse(http.StatusNotFound, "nothing is served at this path; use the one in the spout's settings")
	case !slices.Contains(methods, r.Method):
		return refuse(http.StatusMethodNotAllowed, "send requests with %s", strings.Join(methods, " or ")).with("Allow", strings.Join(methods, ", "))
	// The check would let any GET pass, as harmless, and here one runs a bolt.
	case h.config.Auth.isOpen() && h.origins.Check(&http.Request{Method: http.MethodPost, URL: r.URL, Host: r.Host, Header: r.Header}) != nil:
		return refuse(http.StatusForbidden, "a spout without authentication takes no requests from other sites' web pages")
	case h.config.Auth.scheme == unset && mayBeRebound(r):
		return refuse(http.StatusForbidden, "a spout without authentication takes this request only under a loopback name, which other sites' web pages cannot have; use localhost, or set auth")
	}
	return nil
}

// mayBeRebound reports whether a browser may have reached loopback under another
// name. That is how a page whose DNS record was pointed here passes for the same
// origin. Such a page's POST has an Origin, but nothing gives its GET away.
func mayBeRebound(r *http.Request) bool {
	return (r.Header.Get("Origin") != "" || reads(r)) && !tlsconfig.IsLoopback((&url.URL{Host: r.Host}).Hostname())
}

func reads(r *http.Request) bool { return r.Method == http.MethodGet || r.Method == http.MethodHead }

func (h *handler) store(ctx context.Context, messages []topology.Message) *refusal {
	// A client that leaves must not cut short a write of several messages.
	err := h.task.Queue.Append(context.WithoutCancel(ctx), messages, int64(h.config.MaxBacklog))
	if was := h.refusing.Swap(err != nil); err != nil && !was {
		h.task.Log.Warn("answering requests with 503", zap.Error(err))
	} else if err == nil && was {
		h.task.Log.Info("accepting requests again")
	}
	switch {
	case errors.Is(err, topology.ErrQueueFull):
		return unavailable("the backlog has reached max_backlog")
	case err != nil:
		return unavailable("the store cannot be written")
	}
	return nil
}
