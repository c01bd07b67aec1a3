package setting

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

var variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// These messages quote nothing, since the text may be a password.
var (
	errVariableSyntax = errors.New("has a ${ that starts no variable; write ${NAME} or ${NAME:-default}, or $${ for a literal ${")
	errVariableDepth  = fmt.Errorf("has variables nested more than %d deep", maxVariableDepth)
)

const maxVariableDepth = 8

// expansion is one text with its variables replaced.
type expansion struct {
	text string
	// names are the variables that were looked up, and values what was found.
	names, values []string
	unset         []string
	// secrets are the values that came from files.
	secrets []string
}

// HasVariable reports whether text has a ${VAR} in it.
func HasVariable(text string) bool {
	e, _ := expand(text, nil)
	return len(e.names) > 0
}

// expand replaces the variables in text. With a nil env, a text that has any is
// only checked. What a variable holds is never expanded in turn.
func expand(text string, env Env) (e expansion, err error) {
	if e.text, err = e.replace(text, env, 0); err != nil {
		return e, err
	}
	switch {
	case env == nil && len(e.names) > 0:
		e.text = text
	case len(e.unset) > 0:
		return e, errors.New(variablesAre(e.unset) + " not set")
	}
	return e, nil
}

func (e *expansion) replace(text string, env Env, depth int) (string, error) {
	if depth > maxVariableDepth {
		return "", errVariableDepth
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		out.WriteString(before)
		if !found {
			return out.String(), nil
		}
		if strings.HasSuffix(before, "$") {
			out.WriteByte('{')
			text = after
			continue
		}
		end := closingBrace(after)
		if end < 0 {
			return "", errVariableSyntax
		}
		replacement, err := e.variable(after[:end], env, depth)
		if err != nil {
			return "", err
		}
		out.WriteString(replacement)
		text = after[end+1:]
	}
}

// variable resolves NAME or NAME:-default. As in a shell, the default also
// stands in for a variable that is empty.
func (e *expansion) variable(inner string, env Env, depth int) (string, error) {
	name, fallback, hasFallback := strings.Cut(inner, ":-")
	path, isFile := strings.CutPrefix(name, FilePrefix)
	switch {
	case isFile && !filepath.IsAbs(path) && !strings.HasPrefix(path, "/"):
		return "", errors.New("has a ${file:…} whose path is not absolute; write it as in ${file:/run/secrets/db}")
	case strings.HasPrefix(name, "vars."):
		return "", errors.New("uses ${vars.…}, but the topology declares no vars; add them at its top, as in vars: {tasks: 1}")
	case !isFile && !variableName.MatchString(name):
		return "", errVariableSyntax
	}
	e.names = append(e.names, name)
	found, set := "", false
	if env != nil {
		found, set = env(name)
	}
	switch {
	case found != "" && (set || !isFile):
		if e.values = append(e.values, found); isFile {
			e.secrets = append(e.secrets, found)
		}
	case hasFallback:
		return e.replace(fallback, env, depth+1)
	case !set && isFile && env != nil:
		return "", fmt.Errorf("needs the file %s: %s", path, cmp.Or(found, "it is not there"))
	case !set:
		e.unset = append(e.unset, name)
	}
	return found, nil
}

func closingBrace(text string) int {
	open := 1
	for i := range len(text) {
		switch text[i] {
		case '{':
			open++
		case '}':
			open--
			if open == 0 {
				return i
			}
		}
	}
	return -1
}

func variablesAre(names []string) string {
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if path, isFile := strings.CutPrefix(names[0], FilePrefix); isFile && len(names) == 1 {
		return "the file " + path + " is"
	}
	return fmt.Sprintf(english.PluralWord(len(names), "the environment variable %s is", "the environment variables %s are"), english.WordSeries(names, "and"))
}
