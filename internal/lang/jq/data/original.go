package data

import (
	"encoding/json"
	"math/big"
	"sync"

	"github.com/itchyny/gojq"

	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

// Original is one operation as gojq does it. It serves for the built-in functions that are rare,
// and words the errors of the others. It converts only its own operands.
type Original struct {
	query string
	code  func() (*gojq.Code, error)
}

// NewOriginal takes a query of one result, whose arguments are $a, $b and $c. The query is
// compiled when it is first used.
func NewOriginal(query string) *Original {
	return &Original{query, sync.OnceValues(func() (*gojq.Code, error) {
		tree, err := gojq.Parse(query)
		if err != nil {
			return nil, err
		}
		return gojq.Compile(tree, gojq.WithVariables([]string{"$a", "$b", "$c"}))
	})}
}

// Exists reports whether gojq can compile the operation.
func (o *Original) Exists() bool {
	_, err := o.code()
	return err == nil
}

// Apply runs the operation, which nothing can interrupt.
func (o *Original) Apply(r *Run, in Value, args ...Value) Value {
	r.Guard()
	return o.apply(r, in, args)
}

func (o *Original) apply(r *Run, in Value, args []Value) Value {
	code, err := o.code()
	if err != nil {
		return r.Fail(err)
	}
	var variables [3]any
	for i, arg := range args {
		variables[i] = ToGojq(r, arg)
	}
	result, _ := code.Run(ToGojq(r, in), variables[:]...).Next()
	return FromGojq(r, result)
}

// ToGojq converts a value to gojq's types.
func ToGojq(r *Run, v Value) any {
	r.Descend(1)
	defer r.Ascend(1)
	switch v.form() {
	case formFalse, formTrue:
		return v.Truthy()
	case formInt:
		return int(v.n)
	case formFloat:
		return v.float()
	case formBig:
		return v.Big(r)
	case formRawNumber:
		if v.n > limits.Digits {
			r.Abort(limits.ErrTooLong)
		}
		return json.Number(v.text())
	case formString, formRawString:
		text, _ := v.Text(r)
		return text
	case formArray, formRawArray:
		elements := v.Elements(r)
		array := make([]any, len(elements))
		for i, element := range elements {
			array[i] = ToGojq(r, element)
		}
		return array
	case formObject, formRawObject:
		object := map[string]any{}
		for _, m := range v.Members(r) {
			object[m.Name] = ToGojq(r, m.Value)
		}
		return object
	}
	return nil
}

// FromGojq converts one of gojq's results, which may be an error.
func FromGojq(r *Run, x any) Value {
	switch x := x.(type) {
	case error:
		return r.Fail(x)
	case bool:
		return Bool(x)
	case int:
		return Int(x)
	case float64:
		return Float(x)
	case *big.Int:
		return Big(x)
	case json.Number:
		return Raw(value.Part{Text: string(x)})
	case string:
		return String(x)
	case []any:
		elements := r.NewValues(len(x))
		for i, element := range x {
			elements[i] = FromGojq(r, element)
		}
		return Array(elements)
	case map[string]any:
		members := r.NewMembers(len(x))[:0]
		for name, member := range x {
			members = append(members, Member{name, FromGojq(r, member)})
		}
		return Object(SortMembers(members))
	}
	return Null
}
