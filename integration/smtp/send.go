package smtp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/textproto"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/wneessen/go-mail"

	"github.com/galestream/gale/topology"
)

const (
	// staleTimeout is how long a pooled connection has for its first reply. One
	// that a firewall has forgotten would otherwise use up the tuple's timeout.
	staleTimeout = 5 * time.Second
	codeClosing  = 421
	// maxRefusals is the most refused recipients that a reason lists.
	maxRefusals = 10
)

// errStale says that a pooled connection ended before any content was sent.
var errStale = errors.New("the pooled connection has ended")

// envelope is a mail as the server is given it. Addresses are in angle brackets.
type envelope struct {
	from       string
	recipients []string
	content    bytes.Buffer
}

// Check says why no server would be given this mail. It writes the mail out to find that.
func Check(message *mail.Msg) error {
	_, err := newEnvelope(message)
	return err
}

func newEnvelope(message *mail.Msg) (e *envelope, err error) {
	e = &envelope{}
	if e.from, err = message.GetSender(false); err != nil {
		return nil, err
	}
	recipients, err := message.GetRecipients()
	if err != nil {
		return nil, err
	}
	seen := map[string]bool{}
	for _, address := range recipients {
		at := strings.LastIndexByte(address, '@') + 1
		if key := address[:at] + strings.ToLower(address[at:]); !seen[key] {
			seen[key] = true
			e.recipients = append(e.recipients, address)
		}
	}
	_, err = message.WriteTo(&e.content)
	return e, err
}

// send makes one mail transaction. Once the server has accepted the content
// nothing more is said, so nothing that fails later can get the mail repeated.
func (c *conn) send(ctx context.Context, e *envelope) error {
	if err := c.fit(e); err != nil {
		return topology.Permanent(err)
	}
	stop := context.AfterFunc(ctx, c.drop)
	defer func() { c.broken = !stop() || c.broken }()

	if err := c.address(ctx, e); err != nil {
		if !c.broken {
			_ = c.socket.SetDeadline(time.Now().Add(quitTimeout)) // a closed socket fails the next step
			c.broken = c.client.Reset() != nil
			_ = c.socket.SetDeadline(time.Time{})
		}
		return err
	}
	content, err := c.client.Data()
	if err != nil {
		defer func() { c.broken = true }()
		return c.failedEarly(ctx, "DATA", err)
	}
	if _, err = content.Write(e.content.Bytes()); err == nil {
		err = content.Close()
	}
	if err != nil {
		return c.failed(ctx, "the content", err)
	}
	return nil
}

// fit refuses a mail that the server has said it cannot take.
func (c *conn) fit(e *envelope) error {
	_, size := c.client.Extension("SIZE")
	if limit, _ := strconv.Atoi(size); limit > 0 && e.content.Len() > limit {
		return fmt.Errorf("the mail has %d bytes, and the server's limit is %d", e.content.Len(), limit)
	}
	addresses := append([]string{e.from}, e.recipients...)
	at := slices.IndexFunc(addresses, func(address string) bool {
		return strings.ContainsFunc(address, func(r rune) bool { return r > unicode.MaxASCII })
	})
	if offered, _ := c.client.Extension("SMTPUTF8"); at >= 0 && !offered {
		return fmt.Errorf("the address %s is not ASCII, and the server does not offer SMTPUTF8", addresses[at])
	}
	c.client.SkipSMTPUTF8(at < 0)
	return nil
}

// address names the sender and every recipient. A refusal of one stops the mail
// for all, since a retry or a replay runs the whole tuple again.
func (c *conn) address(ctx context.Context, e *envelope) error {
	if c.reused {
		_ = c.socket.SetDeadline(time.Now().Add(staleTimeout)) // a closed socket fails the next step
	}
	err := c.client.Mail(e.from)
	_ = c.socket.SetDeadline(time.Time{})
	if err != nil {
		return c.failedEarly(ctx, "the sender "+e.from, err)
	}
	var refusals []string
	kind := topology.KindRetry
	for _, recipient := range e.recipients {
		refusal := c.client.Rcpt(recipient)
		if refusal == nil {
			continue
		}
		if err := c.failedEarly(ctx, "the recipient "+recipient, refusal); c.broken {
			return err
		} else if topology.Classify(err).Kind == topology.KindPermanent {
			kind = topology.KindPermanent
		}
		refusals = append(refusals, recipient+": "+describe(refusal))
	}
	if len(refusals) == 0 {
		return nil
	}
	return &topology.Failure{Kind: kind, Err: fmt.Errorf("refused %d of %d recipients, so the mail went to nobody: %s",
		len(refusals), len(e.recipients), strings.Join(refusals[:min(len(refusals), maxRefusals)], "; "))}
}

// failedEarly is failed for a step before the content, after which a new
// connection can take the mail without any risk of a repeat.
func (c *conn) failedEarly(ctx context.Context, step string, err error) error {
	failure := c.failed(ctx, step, err)
	if c.broken && c.reused && ctx.Err() == nil {
		return errStale
	}
	return failure
}

// failed classifies a step's error, and notes whether the connection is still of use.
func (c *conn) failed(ctx context.Context, step string, err error) error {
	reply, replied := errors.AsType[*textproto.Error](err)
	if !replied {
		c.broken = true
		if ctx.Err() != nil {
			err = ctx.Err()
		}
		return topology.Retry(fmt.Errorf("no answer to %s: %w", step, err))
	}
	refusal := fmt.Errorf("refused %s: %s", step, describe(reply))
	switch code := reply.Code; {
	case code == codeClosing, code == 530, code == 534, code == 535, code == 538: // the others ask for a login or TLS
		c.broken = true
		return topology.Unavailable(refusal)
	case code/100 == 4:
		return topology.Retry(refusal)
	case code/100 != 5:
		c.broken = true // client and server no longer agree on the step
	}
	return topology.Permanent(refusal)
}

// describe gives a server's reply, or any other error, as one short line.
func describe(err error) string {
	text := err.Error()
	if reply, ok := errors.AsType[*textproto.Error](err); ok {
		text = strconv.Itoa(reply.Code) + " " + reply.Msg
	}
	return fmt.Sprintf("%.1000s", strings.Join(strings.FieldsFunc(text, unicode.IsControl), " "))
}
