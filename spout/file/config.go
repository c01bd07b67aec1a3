// Package file is the spout that reads files, a named pipe or standard input,
// one tuple a line or CSV row. It owns how bytes become records, and how an
// interrupted run finds its place again.
package file

import (
	"context"
	_ "embed"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

// FormatCSV reads a header row, and then each row as an object.
const FormatCSV topology.Format = "csv"

// Quote says what a double quote means in a CSV file.
type Quote string

// The meanings of a quote.
const (
	QuoteDouble Quote = "double"
	QuoteNone   Quote = "none"
)

// Stdin is the path that means standard input.
const Stdin = "-"

//go:embed doc.md
var doc string

// Config is the settings of a file spout.
type Config struct {
	Path       string          `gale:"path,required,path" doc:"The file or named pipe to read, a pattern such as logs/*.gz, or - for standard input."`
	Follow     bool            `gale:"follow" doc:"Go on with new lines and new files, through rotation, instead of ending."`
	Format     topology.Format `gale:"format" default:"json" enum:"json,text,bytes,csv" doc:"How a line or row becomes the field body. json is JSON Lines."`
	Encoding   string          `gale:"encoding" doc:"The character encoding of a file that is not UTF-8 and has no byte-order mark, such as windows-1252, shift_jis or utf-16le."`
	Separator  string          `gale:"separator" doc:"For csv: the character between values, or the word tab. Without it, the header shows whether it is a comma, semicolon, tab or pipe."`
	HeaderLine int             `gale:"header_line" min:"1" doc:"For csv: the line that the header is on. Lines above it are skipped. Without it, the header is the first row that is not empty."`

	Header  []string              `gale:"header" doc:"For csv: the names of the columns of a file that has no header, such as [id, name]. With header_line, they replace the names on that line."`
	Quote   Quote                 `gale:"quote" enum:"double,none" doc:"For csv: none says that a quote is ordinary text, and double that quotes enclose values. Without it they enclose values, but the spout stops where they seem to join whole rows."`
	Columns map[string]ColumnType `gale:"columns" enum:"string,number,boolean" doc:"For csv: the types of columns, by name, such as {total: number, paid: boolean}. Any other column is a string."`
	Decimal Decimal               `gale:"decimal" enum:"point,comma" doc:"For csv: the decimal mark in the columns of numbers. It settles values such as 1,234."`
	Totals  Totals                `gale:"totals" enum:"skip,data" doc:"For csv: whether a last row of totals is left out or read as data. Without it, such a row is a dead letter."`

	WholeArrays bool `gale:"whole_arrays" doc:"For json: says that a line which is an array of objects is meant as one tuple. Without it, an input that begins with one is refused."`
}

// SpoutInfo implements topology.SpoutConfig.
func (Config) SpoutInfo() topology.SpoutInfo {
	return topology.SpoutInfo{Type: "file", OnHost: true, Doc: doc, Positional: true, Single: true, MaxPending: 16384, CatchesUp: true, TellsCaughtUp: true, Rewinds: true, StableIDs: true}
}

// Bookmark implements topology.Bookmarked. A place in a file is stored under the spout's name.
func (c Config) Bookmark(_, spout string) topology.Bookmark {
	if c.File() == "" {
		return topology.Bookmark{}
	}
	return topology.Bookmark{Name: fmt.Sprintf("name %q", spout), Reads: []string{c.Path}}
}

// Streams implements topology.SpoutConfig.
func (c Config) Streams() []topology.Stream {
	if isPattern(c.Path) {
		return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{"body", "path"}}}
	}
	return []topology.Stream{{Name: topology.DefaultStream, Fields: []string{"body"}}}
}

// File implements topology.FileUser.
func (c Config) File() string {
	if c.Path == Stdin {
		return ""
	}
	return c.Path
}

// Check implements setting.Checker.
func (c Config) Check() (problems setting.Problems) {
	if _, err := c.charset(); err != nil {
		problems.Addf("encoding", "%v", err)
	} else if c.Encoding != "" && c.Format == topology.FormatBytes {
		problems.Addf("encoding", "format: bytes decodes nothing; remove encoding, or use format: text")
	}
	for _, s := range []struct {
		name  string
		given bool
	}{
		{"separator", c.Separator != ""}, {"header_line", c.HeaderLine != 0}, {"header", len(c.Header) > 0},
		{"quote", c.Quote != ""}, {"columns", len(c.Columns) > 0}, {"decimal", c.Decimal != ""}, {"totals", c.Totals != ""},
	} {
		if s.given && c.Format != FormatCSV {
			problems.Addf(s.name, "this setting needs format: csv")
		}
	}
	if s := c.separator(); s != "" && !isSeparator(s) {
		problems.Addf("separator", "%q cannot be a separator; give one character other than a quote or a line break, or the word tab", s)
	}
	if len(c.Header) == 1 && (c.Header[0] == "true" || c.Header[0] == "false") {
		problems.Addf("header", "list the names of the columns, as in [id, name], or leave header out if the file has its own")
	} else if len(c.Header) > 0 {
		if err := newTable(c).setColumns(dialect{}, c.Header); err != nil {
			problems.Addf("header", "%v", err)
		}
	}
	if c.Decimal != "" && !slices.Contains(slices.Collect(maps.Values(c.Columns)), ColumnNumber) {
		problems.Addf("decimal", "no column is a number; name those that are, as in columns: {total: number}")
	}
	if c.Follow && c.Path == Stdin {
		problems.Addf("follow", "is for files; standard input is read until it ends")
	}
	if c.WholeArrays && c.Format != topology.FormatJSON {
		problems.Addf("whole_arrays", "whole arrays need format: json")
	}
	return problems
}

func (c Config) separator() string {
	if c.Separator == "tab" || c.Separator == `\t` {
		return "\t"
	}
	return c.Separator
}

func isSeparator(s string) bool {
	return utf8.RuneCountInString(s) == 1 && !strings.ContainsAny(s, "\"\r\n")
}

// charset returns nil for UTF-8, whose decoder would hide broken text behind U+FFFD.
func (c Config) charset() (transform.Transformer, error) {
	if c.Encoding == "" {
		return nil, nil
	}
	encoding, err := htmlindex.Get(c.Encoding)
	if err != nil {
		return nil, fmt.Errorf("%q is not a known encoding; give a name such as windows-1252, iso-8859-15, shift_jis or utf-16le", c.Encoding)
	}
	if encoding == unicode.UTF8 {
		return nil, nil
	}
	return encoding.NewDecoder(), nil
}

// Open implements topology.SpoutConfig.
func (c Config) Open(ctx context.Context, task *topology.Task) (topology.Spout, error) {
	if c.Path == Stdin {
		return newStream(c, task, "stdin", readPipe(task.Stdin))
	}
	info, err := os.Stat(c.Path)
	switch {
	case c.Follow, err != nil && isPattern(c.Path):
		return openFolder(ctx, c, task)
	case err != nil:
		return nil, fmt.Errorf("path: %w", err)
	case info.IsDir():
		return nil, fmt.Errorf("path: %s is a folder; name one file, or a pattern such as %s", c.Path, filepath.Join(c.Path, "*.csv"))
	case !info.Mode().IsRegular():
		return newStream(c, task, c.Path, openPipe(c.Path))
	}
	return openFile(ctx, c, task)
}

// TextAt implements topology.TextSource. A CSV column is text unless columns gives it another type.
func (c Config) TextAt(_ string, path []string) (topology.Text, bool) {
	if c.Format != FormatCSV || len(path) != 2 || path[0] != "body" {
		return topology.Text{}, c.Format.TextBody(path)
	}
	if given, typed := c.Columns[path[1]]; typed {
		return topology.Text{}, given == ColumnString
	}
	return topology.Text{TypedBy: "columns"}, true
}
