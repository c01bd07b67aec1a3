package js

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dop251/goja"

	"github.com/galestream/gale/internal/lang/jscode"
	"github.com/galestream/gale/internal/lang/numeral"
)

// defineNumberChecks defines those that package jscode puts where a row may hold a number as text.
func (r *Runtime) defineNumberChecks() {
	const advice = "convert it with Number(), or give a CSV file's columns types with columns"
	r.defineCheck(jscode.CheckOrder, func(operands []goja.Value) {
		if a, b := operands[0], operands[1]; goja.IsString(a) && goja.IsString(b) && numeral.Misordered(a.String(), b.String()) {
			r.Throw(`numbers that are text would be ordered as text, with "9" above "10"; for each, %s; for the order of text, use localeCompare`, advice)
		}
		if text := textBesideNumber(operands); text != nil && math.IsNaN(text.ToFloat()) {
			r.Throw(`a number is compared with text that JavaScript cannot read as one, such as "1,200"; remove its separators first`)
		}
	})
	r.defineCheck(jscode.CheckSum, func(operands []goja.Value) {
		if text := textBesideNumber(operands); text != nil && numeral.IsAddend(text.String()) {
			r.Throw("+ would join a number to one that is text; %s; to join them, use a template literal", advice)
		}
	})
	r.defineCheck(jscode.CheckInteger, func(arguments []goja.Value) {
		if v := arguments[0]; (goja.IsString(v) || goja.IsBigInt(v)) && isUnsafeInteger(v.String()) {
			r.outOfRange("the integer is too large for a number, which would change its last digits; use BigInt() to keep them, or parseFloat() to round")
		}
	})
}

// textBesideNumber returns the operand that is a number held as text if the other is a number, or else nil.
func textBesideNumber(operands []goja.Value) goja.Value {
	i := slices.IndexFunc(operands, goja.IsString)
	if i < 0 || !goja.IsNumber(operands[1-i]) && !goja.IsBigInt(operands[1-i]) || !numeral.Resembles(operands[i].String()) {
		return nil
	}
	return operands[i]
}

func isUnsafeInteger(text string) bool {
	digits := strings.TrimLeft(strings.TrimSpace(text), "+-")
	n, err := strconv.ParseUint(digits, 10, 64)
	return err == nil && n > maxSafeInteger || errors.Is(err, strconv.ErrRange) && strings.Trim(digits, "0123456789") == ""
}
