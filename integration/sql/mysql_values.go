package sql

import (
	"database/sql/driver"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/go-sql-driver/mysql"

	"github.com/galestream/gale/topology/value"
)

// bindError is a value that a database has no way to take.
type bindError struct{ name, problem string }

func (e *bindError) Error() string { return fmt.Sprintf(":%s is %s", e.name, e.problem) }

// mysqlBinding is a statement with the values of one run.
type mysqlBinding struct {
	text   string
	values []driver.NamedValue
	types  string // those of the values
}

// bindMySQL respells the times in the holes that are marked as temporal.
func bindMySQL(q *Query, st *statement, args []value.Value, temporal []bool) (b mysqlBinding, err error) {
	b.text = st.text(func(i int) string {
		arg := st.holes[i].arg
		bound, placeholder, problem := mysqlValue(args[arg])
		if problem != "" {
			err = &bindError{q.Names[arg], problem}
		}
		if temporal[i] {
			if text, ok := utcTime(args[arg]); ok {
				bound = text
			}
		}
		b.values = append(b.values, driver.NamedValue{Ordinal: i + 1, Value: bound})
		b.types += fmt.Sprintf("%T,", bound)
		return placeholder
	})
	return b, err
}

// The limits of DECIMAL.
const maxDigits, maxScale = 65, 30

func mysqlValue(v value.Value) (bound driver.Value, placeholder, problem string) {
	if _, ok := taggedFloat(v); ok {
		return nil, "?", "NaN or infinite, which MySQL cannot hold"
	}
	switch {
	case v.IsNull():
		return nil, "?", ""
	case v.Kind() == value.KindBool:
		return v.Truthy(), "?", ""
	case v.IsBytes():
		return []byte(v.Plain()), "CAST(? AS BINARY)", ""
	case v.Kind() != value.KindNumber:
		return v.Plain(), "?", ""
	}
	text := v.JSON()
	n, whole := wholeNumber(v)
	integer, fraction, _ := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	switch {
	case whole && n.IsInt64():
		return n.Int64(), "?", ""
	case whole && n.IsUint64():
		return n.Uint64(), "?", ""
	case !strings.ContainsAny(text, "eE") && len(fraction) <= maxScale && len(integer)+len(fraction) <= maxDigits:
		// The driver has no decimals, and as text or a float it would be computed with as a float.
		return text, fmt.Sprintf("CAST(? AS DECIMAL(%d,%d))", maxDigits, len(fraction)), ""
	}
	if f, ok := exactFloat(v); ok {
		return f, "?", ""
	}
	return text, "?", ""
}

// exactFloat returns the float that reads back as this number, if there is one.
func exactFloat(v value.Value) (float64, bool) {
	f, ok := v.Float()
	return f, ok && value.Equal(v, value.Trusted(strconv.FormatFloat(f, 'e', -1, 64)))
}

func (s *mysqlSession) yieldRows(rows driver.Rows, yield func(value.Value) error) error {
	// The driver tells BOOLEAN from TINYINT only with this option, which would also
	// turn a 2 in such a column into true.
	_ = s.live.Apply(mysql.TinyInt1IsBool(true)) // it cannot fail
	types := columnTypes(rows)
	_ = s.live.Apply(mysql.TinyInt1IsBool(false))
	return yieldRows(rows, func(dst []byte, i int, v driver.Value) ([]byte, error) { return appendMySQL(dst, types[i], v) }, s.classify, yield)
}

func appendMySQL(dst []byte, typ string, v driver.Value) ([]byte, error) {
	switch v := v.(type) {
	case nil:
		return append(dst, "null"...), nil
	case int64:
		return appendInteger(dst, v, typ == "BOOLEAN"), nil
	case uint64:
		return strconv.AppendUint(dst, v, 10), nil
	case float32:
		return appendFloat(dst, float64(v), 32), nil
	case float64:
		return appendFloat(dst, v, 64), nil
	case []byte:
		return appendMySQLText(dst, typ, v)
	}
	return nil, fmt.Errorf("the driver gave a %T", v)
}

func appendMySQLText(dst []byte, typ string, text []byte) ([]byte, error) {
	switch typ {
	case "DECIMAL", "UNSIGNED BIGINT":
		for len(text) > 1 && text[0] == '0' && text[1] != '.' { // ZEROFILL
			text = text[1:]
		}
		return append(dst, text...), nil
	case "JSON":
		return value.AppendParsed(dst, text)
	case "BIT":
		return new(big.Int).SetBytes(text).Append(dst, 10), nil
	case "DATETIME", "TIMESTAMP":
		return appendUTC(dst, string(text)), nil
	case "TIME":
		if slices.Contains(text, '.') {
			return value.AppendString(dst, strings.TrimSuffix(strings.TrimRight(string(text), "0"), ".")), nil
		}
	case "BINARY", "VARBINARY", "TINYBLOB", "BLOB", "MEDIUMBLOB", "LONGBLOB", "GEOMETRY", "VECTOR":
		return value.AppendBytes(dst, text), nil
	}
	return value.AppendTextOrBytes(dst, text), nil
}
