package file

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/expr"
)

// pathTemplate is a path that tuples complete. The zero pathTemplate is for a path that is fixed.
type pathTemplate struct {
	// folder is the literal folder, with its last separator. No tuple can leave it.
	folder string
	rest   expr.Value
}

func parsePath(path string) pathTemplate {
	literal, _, isTemplate := strings.Cut(path, "{{")
	if !isTemplate {
		return pathTemplate{}
	}
	folder, _ := filepath.Split(literal)
	return pathTemplate{folder, expr.Template(path[len(folder):])}
}

func (p pathTemplate) isSet() bool { return p.rest.IsSet() }

// of returns the path of a tuple's file.
func (p pathTemplate) of(ctx context.Context, t *topology.Tuple) (string, error) {
	rest, err := p.rest.Text(ctx, t.Scope(), withinSegment)
	if err == nil && !filepath.IsLocal(rest) {
		err = fmt.Errorf("%q is not a file in the folder %s", rest, p.folder)
	}
	if err != nil {
		return "", fmt.Errorf("path: %w", err)
	}
	return p.folder + rest, nil
}

// withinSegment percent-encodes what could end a name or lead elsewhere, so that different values never share a file.
func withinSegment(before, piece string) (string, error) {
	if piece == "" {
		return "", errors.New(`it is empty, and a name is needed; give a default, as in if . == "" then "none" else . end`)
	}
	special := `/\%`
	if runtime.GOOS == "windows" {
		special += `:*?"<>|`
	}
	startsName := before == "" || strings.ContainsAny(before[len(before)-1:], `/\.`)
	var out strings.Builder
	for i, c := range []byte(piece) {
		if c < ' ' || c == 0x7f || strings.IndexByte(special, c) >= 0 || c == '.' && i == 0 && startsName {
			fmt.Fprintf(&out, "%%%02X", c)
		} else {
			out.WriteByte(c)
		}
	}
	return out.String(), nil
}
