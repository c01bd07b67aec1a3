package http

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/zeebo/xxh3"

	service "github.com/galestream/gale/integration/http"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

// walk emits the rows of every page.
func (b *bolt) walk(ctx context.Context, request service.Request, out output) error {
	p := &pager{bolt: b, first: request, request: request, number: 1, seen: map[xxh3.Uint128]int{}}
	for {
		r, err := b.page(ctx, p, out)
		if err != nil && p.number == 1 {
			return err
		}
		more := false
		if err == nil {
			more, err = b.take(ctx, p, r, out)
		}
		switch {
		case err == nil && more:
			out.batch.Alive()
		case err == nil && p.total == 0:
			return out.none()
		case err == nil:
			return nil
		case request.Safe(), errors.Is(err, topology.ErrStopping):
			return p.at(err)
		case !b.config.Next.IsSet():
			out.reject(r, err)
			return nil
		default:
			// Some pages must not pass for all, so here the tuple itself fails.
			err = fmt.Errorf("%w; the tuple is not run again, as that would repeat a %s that was accepted, and a replay will do so with the same keys", p.at(err), request.Method)
			return &topology.Failure{Kind: topology.KindPermanent, Err: err, MayHaveActed: true}
		}
	}
}

// page fetches the pager's page. A later one is a step, which is retried by itself:
// under a rate limit, starting over might never get as far as the last page.
func (b *bolt) page(ctx context.Context, p *pager, out output) (r response, err error) {
	if p.number == 1 {
		return b.cachedFetch(ctx, out, p.request)
	}
	err = out.batch.Step(ctx, func(ctx context.Context) (err error) {
		if r, err = b.cachedFetch(ctx, out, p.request); err == nil && p.request.Safe() && !r.absent() {
			return r.BodyErr
		}
		p.request.Repeated = p.request.Repeated || err != nil && topology.Classify(err).MayHaveActed
		return err
	})
	return r, err
}

// take emits a page's rows, and turns to the next page if there is one.
func (b *bolt) take(ctx context.Context, p *pager, r response, out output) (more bool, _ error) {
	switch {
	case r.absent(), r.Code == http.StatusNoContent && p.request.Method == http.MethodGet:
		return false, nil
	case r.fault != nil:
		return false, r.fault
	case !p.request.Safe():
		// What is done at the service cannot be tried again. Expressions have limits of their own.
		ctx = context.WithoutCancel(ctx)
	}
	scope := out.tuple.Scope().With(value.Object(value.Field(responseField, r.whole()), value.Field("links", links(r.Header))))
	rows, found, err := b.rows(ctx, scope, out)
	// In text that could not be decoded, only what did not come from the body can be found.
	garbled := r.body.IsBytes() && service.Textual(r.mediaType())
	if why := r.suspect(); why != nil && b.config.Format == "" && (!found || garbled) {
		if err == nil {
			return false, fmt.Errorf("rows: %w", why)
		}
		return false, fmt.Errorf("rows: %w; %w", err, why)
	}
	if err != nil {
		return false, fmt.Errorf("rows: %w", err)
	}
	for _, row := range rows {
		if err := ctx.Err(); err != nil {
			return false, err
		}
		out.emit(row)
	}
	p.total += len(rows)
	if !b.config.Next.IsSet() || out.into != "" && len(rows) > 0 {
		return false, nil
	}
	if more, err = p.turn(ctx, r, scope, len(rows)); err != nil {
		return false, fmt.Errorf("next: %w", err)
	}
	return more, nil
}

var errEnough = errors.New("no more rows are needed")

// rows returns all the tuples that a page makes, or none. found says that a row has a member that is not null.
func (b *bolt) rows(ctx context.Context, scope expr.Scope, out output) (rows []value.Value, found bool, _ error) {
	err := b.config.Rows.Each(ctx, scope, func(row value.Value) error {
		switch kind := row.Kind(); {
		case kind == value.KindNull && out.into != "":
			return nil
		case kind == value.KindNull:
			return errors.New("it gave null, but a row is an object; check its path, or end it with // empty to allow for no row")
		case kind == value.KindArray:
			return errors.New("it gave an array, but a row is an object; end it with [] for one row an element")
		case kind != value.KindObject:
			return fmt.Errorf("it gave a %v, but a row is an object; end it with | {value: .} to name the value", kind)
		}
		found = found || anyMember(row, func(_ string, v value.Value) bool { return !v.IsNull() })
		fields, err := out.shape(row)
		rows = append(rows, fields)
		if err == nil && out.into != "" {
			return errEnough
		}
		return err
	})
	if err != nil && !errors.Is(err, errEnough) {
		return nil, found, err
	}
	return rows, found, nil
}
