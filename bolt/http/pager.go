package http

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	service "github.com/galestream/gale/integration/http"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

// pager is one tuple's way through the pages. It makes sure that the way ends.
type pager struct {
	bolt           *bolt
	first, request service.Request
	// number counts the pages from 1, and total their rows.
	number, total int
	// seen has the hash of each page's address, and the page's number.
	seen map[xxh3.Uint128]int
	// guessed says that the request is made of parameters, which the service may
	// not know. It then sends the body whose hash is in last again.
	guessed bool
	last    xxh3.Uint128
}

// at names the page in an error, unless it is the first.
func (p *pager) at(err error) error {
	if p.number == 1 {
		return err
	}
	return fmt.Errorf("page %d: %w", p.number, err)
}

// turn makes the request for the page after r, or reports that r was the last.
func (p *pager) turn(ctx context.Context, r response, scope expr.Scope, rows int) (more bool, _ error) {
	body := xxh3.Hash128(r.Body)
	if p.guessed && rows > 0 && body == p.last {
		return false, errors.New("this page is the same as the one before; check that the service knows the parameters that next gives")
	}
	p.last, p.seen[fingerprint(r.URL, p.request.Body)] = body, p.number

	scope.Fields = scope.Fields.With("page", value.Object(
		value.Field("number", value.Int(int64(p.number))),
		value.Field("rows", value.Int(int64(rows))),
		value.Field("total", value.Int(int64(p.total))),
	))
	next, err := p.bolt.config.Next.One(ctx, scope)
	if err != nil || isEnd(next) {
		return false, err
	}
	request := p.first
	if p.bolt.config.NextIn == "body" {
		request.Body, err = withCursor(request.Body, next)
	} else {
		request.URL, err = p.address(r, next)
	}
	if err != nil {
		return false, err
	}
	target, err := p.bolt.client.Locate(request)
	switch {
	case err != nil:
		return false, err
	case p.seen[fingerprint(target, request.Body)] > 0:
		return false, fmt.Errorf("it leads back to page %d; it must give null after the last page", p.seen[fingerprint(target, request.Body)])
	case p.number >= p.bolt.config.MaxPages:
		return false, fmt.Errorf("there are more pages than max_pages, which is %d; raise that, or ask for larger pages", p.bolt.config.MaxPages)
	}
	p.number++
	// Under the first page's key, a service would answer with the first page.
	if key := request.Header.Get("Idempotency-Key"); key != "" {
		request.Header = request.Header.Clone()
		request.Header.Set("Idempotency-Key", key+"-"+strconv.Itoa(p.number))
	}
	p.request, p.guessed, p.seen[fingerprint(target, request.Body)] = request, next.Kind() == value.KindObject, p.number
	return true, nil
}

// address returns where a result of next leads. Its errors do not quote that
// result, which may hold a key.
func (p *pager) address(r response, next value.Value) (*url.URL, error) {
	if text, isText := next.Text(); isText {
		target, err := r.URL.Parse(text)
		if err != nil {
			return nil, errors.New("it gave text that is not a URL or a path; give a cursor as a map, such as {cursor: .httpResponse.body.next}")
		}
		target.RawQuery = strings.ReplaceAll(target.RawQuery, " ", "%20") // which Parse lets through
		return target, nil
	}
	if next.Kind() != value.KindObject {
		return nil, fmt.Errorf("got a value of type %v, and need a URL, a path, null, or a map of query parameters such as {page: .httpResponse.body.next}", next.Kind())
	}
	for name, member := range next.Members() {
		if member.IsNull() {
			return nil, fmt.Errorf(`%.60q is null and other parameters are not; give null after the last page, and put those that never change in "query"`, name)
		}
	}
	query, err := form(next, "")
	if err != nil {
		return nil, err
	}
	target, err := p.bolt.client.Locate(p.first)
	if err == nil {
		target.RawQuery = service.MergeQuery(target.RawQuery, query)
	}
	return target, err
}

// withCursor returns the first request's body, which is a JSON object or a form, with a result of next put in.
func withCursor(body []byte, next value.Value) ([]byte, error) {
	if next.Kind() != value.KindObject {
		return nil, fmt.Errorf("got a value of type %v, and with next_in: body need null or a map, such as {cursor: .httpResponse.body.next}", next.Kind())
	}
	if object, err := value.Parse(body); err == nil && object.Kind() == value.KindObject {
		return []byte(merged(object, next).JSON()), nil
	}
	if _, err := url.ParseQuery(string(body)); err != nil || !bytes.ContainsRune(body, '=') {
		return nil, errors.New("with next_in: body, the body must be a JSON object or a form")
	}
	fields, err := form(next, "")
	return []byte(service.MergeQuery(string(body), fields)), err
}

// merged replaces an object's members with those of another, and merges the objects within, as jq's * does.
func merged(base, over value.Value) value.Value {
	if base.Kind() != value.KindObject || over.Kind() != value.KindObject {
		return over
	}
	for name, member := range over.Members() {
		base = base.With(name, merged(base.Get(name), member))
	}
	return base
}

// isEnd reports whether next is blank, or a map of nothing else at any depth.
func isEnd(next value.Value) bool {
	return isBlank(next) || next.Kind() == value.KindObject && !anyMember(next, func(_ string, v value.Value) bool { return !isEnd(v) })
}

func isBlank(v value.Value) bool { return !v.Truthy() || v.JSON() == `""` }

// fingerprint is the same for requests that differ only in the order of their query's parameters.
func fingerprint(u *url.URL, body []byte) xxh3.Uint128 {
	pairs := slices.Sorted(strings.SplitSeq(u.RawQuery, "&"))
	return xxh3.HashString128(u.EscapedPath() + "?" + strings.Join(pairs, "&") + " " + string(body))
}

// The grammar of RFC 8288. Commas and semicolons may be in a target or in quotes,
// so splitting at them would cut a link short.
const parameterPattern = `\s*;\s*([^\s;,="]*)(?:\s*=\s*("(?:\\.|[^"\\])*"|[^\s;,]*))?`

var (
	linkParameter = regexp.MustCompile(parameterPattern)
	link          = regexp.MustCompile(`<([^>]*)>((?:` + parameterPattern + `)*)`)
)

// links returns the first target of each relation in the Link headers.
func links(header http.Header) value.Value {
	var members []value.Member
	seen := map[string]bool{}
	for _, found := range link.FindAllStringSubmatch(strings.Join(header.Values("Link"), ","), -1) {
		for _, relation := range relations(found[2]) {
			if !seen[relation] {
				seen[relation] = true
				members = append(members, value.Field(relation, value.String(found[1])))
			}
		}
	}
	return value.Object(members...)
}

func relations(parameters string) []string {
	for _, p := range linkParameter.FindAllStringSubmatch(parameters, -1) {
		if strings.EqualFold(p[1], "rel") {
			return strings.Fields(strings.ToLower(strings.Trim(p[2], `"'`)))
		}
	}
	return nil
}
