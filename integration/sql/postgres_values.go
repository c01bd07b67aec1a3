package sql

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/galestream/gale/topology/value"
)

// postgresStatement is a statement with numbered parameters, and the types that the
// server inferred for them.
type postgresStatement struct {
	text  string
	holes []hole
	types []uint32
}

// A repeated name keeps its number, so that GROUP BY can match an expression. Where
// it is only tested for null it gets another, since that tells nothing of its type.
func newPostgresStatement(st *statement) *postgresStatement {
	d := &postgresStatement{}
	d.text = st.text(func(i int) string {
		h := st.holes[i]
		h.tested = h.tested && !operand(st.pieces[i])
		if !slices.Contains(d.holes, h) {
			d.holes = append(d.holes, h)
		}
		number := "$" + strconv.Itoa(slices.Index(d.holes, h)+1)
		if h.tested {
			return number + "::text"
		}
		return number
	})
	return d
}

// operand reports whether a parameter that follows this text belongs to an operator.
func operand(before string) bool {
	before = strings.TrimSpace(before)
	return before != "" && strings.ContainsAny(before[len(before)-1:], "+-*/<>=~!@#%^&|?")
}

func (d *postgresStatement) bind(known *postgresTypes, args []value.Value) (values [][]byte, types []uint32) {
	values, types = make([][]byte, len(d.holes)), slices.Clone(d.types)
	for i, h := range d.holes {
		v := args[h.arg]
		if v.IsNull() {
			continue
		}
		if h.tested {
			values[i] = []byte{}
			continue
		}
		// Text is also what the server falls back on, and 10 > 9 must not compare as that.
		if types[i] == pgtype.TextOID {
			switch v.Kind() {
			case value.KindNumber:
				types[i] = pgtype.NumericOID
			case value.KindBool:
				types[i] = pgtype.BoolOID
			}
		}
		values[i] = []byte(known.of(types[i]).encode(v))
	}
	return values, types
}

// postgresType is a type that is not a domain, or an array of one.
type postgresType struct {
	oid   uint32
	array bool
}

type postgresTypes struct {
	builtin *pgtype.Map
	known   map[uint32]postgresType
}

func (t *postgresTypes) of(oid uint32) postgresType {
	if builtin, ok := t.builtin.TypeForOID(oid); ok {
		// The elements of box[] are not separated by commas.
		if codec, ok := builtin.Codec.(*pgtype.ArrayCodec); ok && oid != pgtype.BoxArrayOID {
			return postgresType{codec.ElementType.OID, true}
		}
		return postgresType{oid: oid}
	}
	return t.known[oid]
}

// learn looks up a type that is not built in.
func (t *postgresTypes) learn(ctx context.Context, conn *pgconn.PgConn, oid uint32) error {
	if t.of(oid).oid != 0 {
		return nil
	}
	const query = `SELECT typbasetype, CASE WHEN typcategory = 'A' AND typdelim = ',' AND typlen = -1 THEN typelem ELSE 0 END
		FROM pg_catalog.pg_type WHERE oid = $1 AND typname NOT IN ('int2vector', 'oidvector')`
	result := conn.ExecParams(ctx, query, [][]byte{fmt.Append(nil, oid)}, nil, nil, nil).Read()
	if result.Err != nil {
		return result.Err
	}
	learned := postgresType{oid: oid}
	for _, row := range result.Rows {
		for column, text := range row {
			inner, _ := strconv.ParseUint(string(text), 10, 32) // 0 stands for none
			if inner == 0 {
				continue
			}
			if err := t.learn(ctx, conn, uint32(inner)); err != nil {
				return err
			}
			learned = t.of(uint32(inner))
			learned.array = learned.array || column == 1
			break
		}
	}
	t.known[oid] = learned
	return nil
}

var arrayEscaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// encode gives the text of a value that is not null. The server refuses what does not fit.
func (t postgresType) encode(v value.Value) string {
	isJSON := t.oid == pgtype.JSONOID || t.oid == pgtype.JSONBOID
	if t.array {
		if v.Kind() != value.KindArray {
			return v.Plain()
		}
		var elements []string
		for _, e := range v.Elements() {
			switch {
			case e.IsNull():
				elements = append(elements, "NULL")
			case e.Kind() == value.KindArray && !isJSON:
				elements = append(elements, t.encode(e))
			default:
				elements = append(elements, `"`+arrayEscaper.Replace(postgresType{oid: t.oid}.encode(e))+`"`)
			}
		}
		return "{" + strings.Join(elements, ",") + "}"
	}
	switch t.oid {
	case pgtype.JSONOID, pgtype.JSONBOID:
		return v.JSON()
	case pgtype.ByteaOID:
		return `\x` + hex.EncodeToString([]byte(v.Plain()))
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID:
		if n, ok := wholeNumber(v); ok {
			return n.String()
		}
	case pgtype.Float4OID, pgtype.Float8OID, pgtype.NumericOID:
		if f, ok := taggedFloat(v); ok {
			return fmt.Sprint(f)
		}
	case pgtype.TimestampOID: // which would drop an offset without applying it
		if text, ok := utcTime(v); ok {
			return text
		}
	}
	return v.Plain()
}

// decode appends the JSON of a column's text, which is nil for NULL.
func (t *postgresTypes) decode(dst []byte, typ postgresType, text []byte) ([]byte, error) {
	switch {
	case text == nil:
		return append(dst, "null"...), nil
	case typ.array:
		var array pgtype.Array[[]byte]
		if err := t.builtin.Scan(pgtype.TextArrayOID, pgtype.TextFormatCode, text, &array); err != nil {
			return nil, err
		}
		return t.decodeArray(dst, postgresType{oid: typ.oid}, array.Dims, array.Elements)
	}
	switch typ.oid {
	case pgtype.BoolOID:
		return strconv.AppendBool(dst, string(text) == "t"), nil
	case pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.OIDOID:
		return append(dst, text...), nil
	case pgtype.NumericOID, pgtype.Float4OID, pgtype.Float8OID:
		if typ.oid == pgtype.NumericOID && !bytes.ContainsAny(text, "NI") {
			return append(dst, text...), nil
		}
		f, err := strconv.ParseFloat(string(text), 64)
		return appendFloat(dst, f, 64), err
	case pgtype.JSONOID, pgtype.JSONBOID:
		return value.AppendParsed(dst, text)
	case pgtype.ByteaOID:
		data, err := hex.DecodeString(strings.Replace(string(text), `\x`, "", 1))
		return value.AppendBytes(dst, data), err
	case pgtype.TimestampOID, pgtype.TimestamptzOID:
		return appendUTC(dst, string(text)), nil
	case pgtype.TimetzOID:
		if sign := text[len(text)-len("+00")]; sign == '+' || sign == '-' {
			return value.AppendString(dst, string(text)+":00"), nil
		}
	}
	return value.AppendTextOrBytes(dst, text), nil
}

func (t *postgresTypes) decodeArray(dst []byte, element postgresType, dims []pgtype.ArrayDimension, elements [][]byte) (_ []byte, err error) {
	if len(elements) == 0 {
		return append(dst, "[]"...), nil
	}
	separator := byte('[')
	for part := range slices.Chunk(elements, len(elements)/int(dims[0].Length)) {
		dst, separator = append(dst, separator), ','
		if len(dims) > 1 {
			dst, err = t.decodeArray(dst, element, dims[1:], part)
		} else {
			dst, err = t.decode(dst, element, part[0])
		}
		if err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}
