package js

import (
	"fmt"
	"strings"

	"github.com/dop251/goja"
)

// Error is a failure of JavaScript.
type Error struct {
	File    string
	Line    int
	Message string
	Cause   error
}

func (e *Error) Error() string {
	if e.File == "" {
		return e.Message
	}
	return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Message)
}

func (e *Error) Unwrap() error { return e.Cause }

// errorAt takes a line of the code that runs, which need not be where that was written.
func (r *Runtime) errorAt(line int, message string, cause error) *Error {
	e := &Error{File: r.file, Line: line, Message: message, Cause: cause}
	if r.Origins != nil {
		e.File, e.Line = r.Origins.Locate(line)
	}
	return e
}

func (r *Runtime) thrown(line int, exception *goja.Exception) error {
	thrown := exception.Value()
	e := r.errorAt(r.lineOf(exception.Stack(), line), "it threw a value that cannot be shown", nil)
	// Looking at the value may throw in turn, which leaves the message above.
	_ = r.VM.Try(func() {
		if r.Cause != nil {
			e.Cause = r.Cause(thrown)
		}
		o, isObject := thrown.(*goja.Object)
		isError := isObject && o.ClassName() == "Error"
		switch {
		case isError && e.Cause != nil:
			e.Message = r.Show(thrown) + ": " + e.Cause.Error()
		case e.Cause != nil:
			e.Message = e.Cause.Error()
		case isError:
			e.Message = r.Show(thrown)
		default:
			e.Message = "it threw " + r.Show(thrown)
		}
	})
	// The library's message quotes all of the text.
	if limit, ok := strings.CutPrefix(e.Message, "RangeError: match timeout after "); ok {
		limit, _, _ = strings.Cut(limit, " ")
		e.Message = "a regular expression ran for more than " + limit + "; look for nested repeats, such as (a+)+"
	}
	if e.Message == "ReferenceError: Intl is not defined" {
		e.Message += missingIntl
	}
	e.Message = cut(e.Message)
	return e
}

// lineOf returns the innermost line of the script's own in a stack.
func (r *Runtime) lineOf(stack []goja.StackFrame, otherwise int) int {
	for i := range stack {
		if stack[i].SrcName() == r.file {
			return stack[i].Position().Line
		}
	}
	return otherwise
}

// cut shortens a message, which may quote a tuple.
func cut(text string) string { return shorten(text, 1000) }

func shorten(text string, longest int) string {
	if len(text) <= longest {
		return text
	}
	return strings.ToValidUTF8(text[:longest], "") + "..."
}
