package topology

import (
	"context"
	"errors"
	"net/http"

	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology/value"
)

// Limits of a call.
const (
	DefaultRowLimit  = 50_000
	MaxRowLimit      = 100_000
	DefaultBatchSize = 1000
)

// CallMode says what a call may do, and how it answers.
type CallMode string

const (
	// CallExecute runs any bolt, and sends its rows on to its subscribers. It
	// answers as the bolt's response setting says.
	CallExecute CallMode = "execute"
	// CallList answers with all rows. It refuses a bolt that writes, and sends
	// nothing on.
	CallList CallMode = "list"
	// CallMono is CallList for the first row.
	CallMono CallMode = "mono"
	// CallRead is CallList or CallMono, as the bolt's response setting says.
	CallRead CallMode = "read"
)

// Call asks a bolt to run on one tuple, made of the parameters. Its JSON is the
// request that any NATS client can send.
type Call struct {
	// Bolt is a reference or a title in the caller's topology, or "topology/bolt".
	Bolt string `json:"-"`
	// Mode defaults to CallRead.
	Mode CallMode `json:"mode,omitempty"`
	// Parameters is an object, or null.
	Parameters value.Value `json:"parameters,omitzero"`
	// TextParameters are further ones as a command line or a URL gives them. Each
	// is read as the type that the bolt declares, or else as JSON if it is that.
	TextParameters map[string]string `json:"textParameters,omitempty"`
	// Integration replaces the bolt's own with another of its topology and type.
	Integration string `json:"integration,omitempty"`
	// RowLimit cuts the result. Without it, one above DefaultRowLimit fails the call.
	// BatchSize has its default if it is zero.
	RowLimit  int `json:"rowLimit,omitempty"`
	BatchSize int `json:"batchSize,omitempty"`
	// Traceparent continues a trace, as a [TraceHeader] does. [Batch.Call] sets it, and Watch with it.
	Traceparent string `json:"traceparent,omitempty"`
	Watch       ID     `json:"watch,omitzero"`

	// Executors are the bolts whose executed rows the caller's tuple descends from. [Batch.Call] sets it.
	Executors string `json:"executors,omitempty"`
	// ID is the id of the bolt's tuple. If it is zero, the tuple gets a fresh one.
	ID ID `json:"-"`
	// Join says that the caller will send the rows on within its own tree, if the
	// bolt is in its topology. [Batch.Call] sets it.
	Join bool `json:"-"`
	// Repeated says that an earlier call with this ID may have had its effect, and
	// becomes the [Tuple.MayHaveActed] of the bolt's tuple. [Batch.Call] sets it.
	Repeated bool `json:"repeated,omitempty"`
}

// Caller makes calls, by request and reply. It is safe for concurrent use.
type Caller interface {
	// Call never returns nil: a failure is a response. It gives up when ctx ends,
	// or after 30 seconds if that has no deadline.
	Call(ctx context.Context, call Call) *Response
}

// Response is the answer to a [Call].
type Response struct {
	// Status is an HTTP status, and OK says that it is 200.
	Status int      `json:"status"`
	OK     bool     `json:"ok"`
	Meta   CallMeta `json:"meta"`
	// Results has the rows of a list, and is otherwise nil.
	Results []value.Value `json:"results"`
	// Result is the first row of a mono call, and is otherwise null.
	Result value.Value `json:"result"`
	Error  *CallError  `json:"error"`

	// Onward is what a caller that joins must emit, with Component set.
	Onward []turn.Emission `json:"-"`
	// MayHaveActed says that the bolt ran, or may have had its effect though the call failed.
	MayHaveActed bool `json:"-"`
}

// CallMeta describes a call.
type CallMeta struct {
	Rows    int `json:"rows"`
	Batches int `json:"batches"`
	// Truncated says that the bolt had more rows than the limit.
	Truncated      bool    `json:"truncated"`
	DurationMillis float64 `json:"durationMillis"`
	// TraceID is the same for a call and all that it calls in turn.
	TraceID string `json:"traceId"`
}

// CallError says why a call failed.
type CallError struct {
	Reason   string   `json:"reason"`
	AppError AppError `json:"app_error"`
}

// AppError is the kind of a failed call, its cause, and where it happened.
type AppError struct {
	Type         ErrorType `json:"type"`
	Message      string    `json:"message"`
	DebugMessage string    `json:"debug_message"`
}

// ErrorType is the kind of a failed call.
type ErrorType string

// The kinds of failed call. Those from ErrorRetry on may pass.
const (
	ErrorBad         ErrorType = "BAD"
	ErrorNotFound    ErrorType = "NOT_FOUND"
	ErrorCycle       ErrorType = "CYCLE"
	ErrorFailed      ErrorType = "FAILED"
	ErrorRetry       ErrorType = "RETRY"
	ErrorTimeout     ErrorType = "TIMEOUT"
	ErrorUnavailable ErrorType = "UNAVAILABLE"
	ErrorDoubtful    ErrorType = "DOUBTFUL"
)

// Status returns the HTTP status of a kind, or zero if there is no such kind.
func (t ErrorType) Status() int {
	return map[ErrorType]int{
		ErrorBad: http.StatusBadRequest, ErrorNotFound: http.StatusNotFound, ErrorCycle: http.StatusLoopDetected,
		ErrorFailed: http.StatusInternalServerError, ErrorRetry: http.StatusBadGateway, ErrorTimeout: http.StatusGatewayTimeout,
		ErrorUnavailable: http.StatusServiceUnavailable, ErrorDoubtful: http.StatusServiceUnavailable,
	}[t]
}

func (e *CallError) Error() string { return e.Reason }

// Failure classifies the error, for a bolt that fails its own tuple with it.
func (e *CallError) Failure() error {
	switch t := e.AppError.Type; t {
	case ErrorRetry, ErrorTimeout:
		return Retry(e)
	case ErrorUnavailable, ErrorDoubtful:
		return &Failure{Kind: KindUnavailable, Doubtful: t == ErrorDoubtful, Err: e}
	}
	return Permanent(e)
}

// Err returns nil, or the failure of the call as [CallError.Failure] does.
func (r *Response) Err() error {
	if r.Error == nil {
		return nil
	}
	return r.Error.Failure()
}

// TypeOf returns the kind of failed call that a bolt's error makes.
func TypeOf(err error) ErrorType {
	inner, _ := errors.AsType[*CallError](err)
	switch failure := Classify(err); {
	case failure.Kind == KindUnavailable && failure.Doubtful:
		return ErrorDoubtful
	case failure.Kind == KindUnavailable:
		return ErrorUnavailable
	case errors.Is(err, context.DeadlineExceeded):
		return ErrorTimeout
	case inner != nil && (inner.AppError.Type == ErrorCycle || inner.AppError.Type == ErrorTimeout):
		return inner.AppError.Type
	case failure.Kind == KindRetry:
		return ErrorRetry
	}
	return ErrorFailed
}

// Failed returns the response of a call to bolt that failed.
func Failed(bolt string, kind ErrorType, message string) *Response {
	return &Response{Status: kind.Status(), Error: &CallError{
		Reason: "calling " + bolt + ": " + message, AppError: AppError{Type: kind, Message: message},
	}}
}

// Parameter declares one parameter of a bolt.
type Parameter struct {
	Type     string      `gale:"type" enum:"string,number,integer,boolean,array,object,null" doc:"Its type, as in JSON Schema. Without it, any."`
	Default  value.Value `gale:"default" doc:"Its value in a call that does not give it."`
	Required bool        `gale:"required" doc:"Whether a call must give it."`
}

// Admits reports whether a value is of the parameter's type.
func (p Parameter) Admits(v value.Value) bool {
	if p.Type == "integer" && v.Kind() == value.KindNumber {
		return v.IsInteger()
	}
	return p.Type == "" || p.Type == v.Kind().String()
}
