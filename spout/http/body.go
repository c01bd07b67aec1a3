package http

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/charset"
)

const firstReadBytes = 4 << 10

// readBody returns the body, authenticated and unzipped, and as UTF-8 unless the format is bytes.
func (h *handler) readBody(w http.ResponseWriter, r *http.Request, checkBody bodyCheck, lease *lease) ([]byte, *refusal) {
	body, no := h.receive(w, r, checkBody, lease)
	if no != nil || h.config.Format == topology.FormatBytes {
		return body, no
	}
	contentType := r.Header.Get("Content-Type")
	if h.config.Format == FormatForm {
		text, no := formAsJSON(contentType, body)
		if no != nil {
			return nil, no
		}
		return text, lease.takeForBody(r.Context(), int64(len(text)))
	}
	if h.config.Format == topology.FormatJSON {
		if body, no = unwrapPayload(contentType, body); no != nil {
			return nil, no
		}
	}
	text, err := charset.Decode(contentType, body)
	switch {
	case errors.Is(err, charset.ErrUnsupported):
		return nil, refuse(http.StatusUnsupportedMediaType, "%v", err)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "%v", err)
	case len(text) > len(body):
		return text, lease.takeForBody(r.Context(), int64(len(text)-len(body)))
	}
	return text, nil
}

// unwrapPayload returns the JSON in a form's one field payload, which is how GitHub sends a
// webhook by default. Any other body is left alone, since curl -d calls JSON a form too.
func unwrapPayload(contentType string, body []byte) ([]byte, *refusal) {
	field, wrapped := bytes.CutPrefix(body, []byte("payload="))
	if !wrapped || !isForm(contentType) {
		return body, nil
	}
	if bytes.IndexByte(field, '&') >= 0 {
		return nil, refuse(http.StatusBadRequest, "the form has other fields than payload; send that field alone, or its JSON as the body")
	}
	payload, err := url.QueryUnescape(string(field))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the form cannot be read: %v; percent-encode its payload", err)
	}
	return append(body[:0], payload...), nil // in the memory that is leased
}

// receive returns the body's bytes, authenticated and unzipped.
func (h *handler) receive(w http.ResponseWriter, r *http.Request, checkBody bodyCheck, lease *lease) ([]byte, *refusal) {
	encoding := strings.ToLower(strings.Join(r.Header.Values("Content-Encoding"), ","))
	zipped := encoding == "gzip" || encoding == "x-gzip"
	if !zipped && encoding != "" && encoding != "identity" {
		return nil, refuse(http.StatusUnsupportedMediaType, "the only Content-Encoding that is understood is gzip").with("Accept-Encoding", "gzip")
	}
	size := int64(h.config.MaxBody)
	if r.ContentLength > size {
		return nil, h.tooLarge()
	} else if r.ContentLength >= 0 {
		size = r.ContentLength
	}
	body, no := h.readAll(r.Context(), h.client(w, r.Body), size, lease)
	if no == nil && checkBody != nil {
		no = checkBody(body)
	}
	if no != nil || !zipped {
		return body, no
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body is not gzip, although Content-Encoding says so")
	}
	return h.readAll(r.Context(), unzipped, int64(h.config.MaxBody), lease)
}

// readAll reads up to most bytes, and refuses more.
func (h *handler) readAll(ctx context.Context, r io.Reader, most int64, lease *lease) ([]byte, *refusal) {
	var body []byte
	for {
		if held := int64(len(body)); len(body) == cap(body) {
			room := min(max(2*held, firstReadBytes), most+1)
			if no := lease.takeForBody(ctx, room-held); no != nil {
				return nil, no
			}
			body = append(make([]byte, 0, room), body...)
		}
		n, err := r.Read(body[len(body):cap(body)])
		switch body = body[:len(body)+n]; {
		case int64(len(body)) > most:
			return nil, h.tooLarge()
		case errors.Is(err, io.EOF):
			return body, nil
		case errors.Is(err, os.ErrDeadlineExceeded):
			return nil, refuse(http.StatusRequestTimeout, "the body arrived too slowly")
		case err != nil:
			return nil, refuse(http.StatusBadRequest, "the body is incomplete or damaged: %v", err)
		}
	}
}

func (h *handler) tooLarge() *refusal {
	return refuse(http.StatusRequestEntityTooLarge, "the body is above max_body, which is %s; send it in parts", humanize.IBytes(uint64(h.config.MaxBody)))
}

// client reads a request's body or writes its answer, and gives up on a stall or at a
// deadline. So a sender or a reader that is slow cannot keep its data in memory.
type client struct {
	w        http.ResponseWriter
	body     io.Reader
	stall    time.Duration
	deadline time.Time
}

func (h *handler) client(w http.ResponseWriter, body io.Reader) *client {
	return &client{w, body, h.stall, time.Now().Add(requestTimeout)}
}

func (c *client) nextDeadline() time.Time {
	return time.Now().Add(min(c.stall, time.Until(c.deadline)))
}

func (c *client) Read(p []byte) (int, error) {
	control := http.NewResponseController(c.w)
	if err := control.SetReadDeadline(c.nextDeadline()); err != nil {
		return 0, err
	}
	n, err := c.body.Read(p)
	if errors.Is(err, io.EOF) {
		// A deadline that passed later would end the request's context.
		_ = control.SetReadDeadline(time.Time{})
	}
	return n, err
}

func (c *client) Write(p []byte) (int, error) {
	if err := http.NewResponseController(c.w).SetWriteDeadline(c.nextDeadline()); err != nil {
		return 0, err
	}
	return c.w.Write(p)
}
