package http

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"html"
	"net/url"
	"regexp"
	"strings"
	"unicode/utf8"

	service "github.com/galestream/gale/integration/http"
	"github.com/galestream/gale/topology/expr"
	"github.com/galestream/gale/topology/value"
)

const (
	jsonType  = "application/json"
	formType  = "application/x-www-form-urlencoded"
	textType  = "text/plain; charset=utf-8"
	bytesType = "application/octet-stream"
)

// body is the body setting.
type body struct {
	value expr.Value
	// textType is set if the author wrote the body as text, and is its default type.
	textType string
}

// jsonStart tells {"id": ... and ["a", ... from "[alert] ..." and "{{ .a }} ...".
var jsonStart = regexp.MustCompile(`^\s*(\[\s*)*(\{\s*["}]|\[\s*["\]])`)

func newBody(v expr.Value) body {
	source, constant := v.Constant()
	if !constant {
		source = v.EncodeSetting()
	}
	text, isText := source.Text()
	switch {
	case !isText || v.IsExpression():
		return body{value: v}
	case jsonStart.MatchString(text):
		return body{v, jsonType}
	}
	return body{v, textType}
}

// fill gives r its body and content type. contentType is the user's, if any.
func (b body) fill(ctx context.Context, scope expr.Scope, r *service.Request, contentType string) error {
	if b.textType != "" {
		contentType = cmp.Or(contentType, b.textType)
		text, err := b.text(ctx, scope, contentType)
		r.Body = []byte(text)
		r.Header.Set("Content-Type", contentType)
		r.Secrets = appendSecrets(r.Secrets, b.value.EncodeSetting(), value.String(text))
		return err
	}
	v, err := b.value.Eval(ctx, scope)
	if err != nil {
		return err
	}
	text, natural := v.Plain(), jsonType
	switch {
	case v.IsNull():
		return errors.New("it is null for this tuple")
	case v.Kind() == value.KindString:
		natural = textType
	case v.IsBytes():
		natural = bytesType
	case mediaTypeOf(contentType) == formType:
		text, err = form(v)
	}
	r.Body = []byte(text)
	r.Header.Set("Content-Type", cmp.Or(contentType, natural))
	r.Secrets = appendSecrets(r.Secrets, b.value.EncodeSetting(), v)
	return err
}

func (b body) text(ctx context.Context, scope expr.Scope, contentType string) (string, error) {
	mediaType := mediaTypeOf(contentType)
	text, err := b.value.Text(ctx, scope, escaper(mediaType, boundaryOf(contentType)))
	if err == nil && isJSON(mediaType) {
		if _, err := value.Parse([]byte(text)); err != nil {
			return "", fmt.Errorf("%w; correct the template, write the body as a map, or set another Content-Type", err)
		}
	}
	return text, err
}

// A Content-Type is read as leniently as servers do. mime.ParseMediaType gives up on a
// slip such as a missing semicolon, which would leave the tuple's text unescaped.
var (
	mediaTypePattern = regexp.MustCompile(`[^\s;,]+`)
	boundaryPattern  = regexp.MustCompile(`(?i)\bboundary\s*=\s*(?:"([^"]*)"|([^\s;]*))`)
)

func mediaTypeOf(contentType string) string {
	return strings.ToLower(mediaTypePattern.FindString(contentType))
}

func boundaryOf(contentType string) string {
	if found := boundaryPattern.FindStringSubmatch(contentType); found != nil {
		return found[1] + found[2]
	}
	return ""
}

func isJSON(mediaType string) bool {
	return strings.HasSuffix(mediaType, "/json") || strings.HasSuffix(mediaType, "+json")
}

func escaper(mediaType, boundary string) expr.Escaper {
	return func(before, piece string) (string, error) {
		switch {
		case strings.Contains(mediaType, "json"): // JSON Lines too
			return escapeJSON(before, piece)
		case mediaType == formType:
			return url.QueryEscape(piece), nil
		case strings.HasSuffix(mediaType, "xml"), mediaType == "text/html":
			return html.EscapeString(piece), nil
		case boundary != "" && strings.Contains(before[max(0, len(before)-len(boundary)+1):]+piece, boundary):
			return "", errors.New("it holds the body's multipart boundary")
		}
		return piece, nil
	}
}

// escapeJSON keeps a piece within its string, or else to being one value.
func escapeJSON(before, piece string) (string, error) {
	if !utf8.ValidString(piece) {
		return "", errors.New("JSON cannot hold bytes that are not UTF-8")
	}
	inString := false
	for i := 0; i < len(before); i++ {
		switch before[i] {
		case '"':
			inString = !inString
		case '\\':
			i++
		}
	}
	if inString {
		quoted := value.String(piece).JSON()
		return quoted[1 : len(quoted)-1], nil
	}
	v, err := value.Parse([]byte(piece))
	if err != nil {
		return "", errors.New(`it is text, outside a JSON string; put the {{ }} in quotes, or end its query with "| tojson"`)
	}
	return v.JSON(), nil
}
