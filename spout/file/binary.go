package file

import (
	"bytes"
	"fmt"
	"regexp"
)

// headBytes is how much of an input's start shows what kind of file it is.
const headBytes = 10

const unpack = "unpack it first, or set path: - and pipe it in from "

// signatures are the first bytes of files that people mistake for text.
var signatures = []struct{ start, kind, advice string }{
	{"\x1f\x8b", "compressed with gzip", "end its name in .gz, or " + unpack + "`gzip -dc`"},
	{"\x28\xb5\x2f\xfd", "compressed with zstd", "end its name in .zst, or " + unpack + "`zstd -dc`"},
	{"BZh91AY&SY", "compressed with bzip2", unpack + "`bzip2 -dc`"},
	{"\xfd7zXZ\x00", "compressed with xz", unpack + "`xz -dc`"},
	{"\x04\x22\x4d\x18", "compressed with lz4", unpack + "`lz4 -dc`"},
	{"7z\xbc\xaf\x27\x1c", "a 7z archive", "unpack it first"},
	{"PK\x03\x04", "a zip archive, or a spreadsheet such as xlsx", "unpack the archive, or save the sheet as CSV"},
	{"\xd0\xcf\x11\xe0", "an Office document such as xls", "save the sheet as CSV"},
	{"PAR1\x15", "a Parquet file", "export it as CSV or JSON Lines"},
	{"Obj\x01", "an Avro file", "export it as JSON Lines"},
}

// bzip2Level matches the digit in bzip2's signature, which varies.
var bzip2Level = regexp.MustCompile(`^BZh[1-8]`)

// refuseBinary returns an error that names the kind of file, if head is the start
// of one that is not text.
func refuseBinary(head []byte) error {
	head = bzip2Level.ReplaceAll(head, []byte("BZh9"))
	for _, s := range signatures {
		if bytes.HasPrefix(head, []byte(s.start)) {
			return fmt.Errorf("it is %s, and not text; %s", s.kind, s.advice)
		}
	}
	return nil
}
