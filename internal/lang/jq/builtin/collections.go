package builtin

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"github.com/galestream/gale/internal/lang/jq/data"
	"github.com/galestream/gale/internal/lang/limits"
	"github.com/galestream/gale/topology/value"
)

var (
	errTranspose = fmt.Errorf("transpose would make more than %d elements", limits.Length)
	errJoin      = fmt.Errorf("the parts together would be larger than %d MiB", limits.TextBytes>>20)
)

func length(r *data.Run, in data.Value) data.Value {
	switch in.Kind() {
	case value.KindNull, value.KindArray:
		return data.Int(len(in.Elements(r)))
	case value.KindString:
		text, _ := in.Text(r)
		return data.Int(utf8.RuneCountInString(text))
	case value.KindObject:
		return data.Int(len(in.Members(r)))
	}
	return absolute(r, in)
}

// opened spares the steps after it from each scanning a raw array.
func opened(r *data.Run, in data.Value) data.Value {
	if in.Kind() == value.KindArray {
		return data.Array(in.Elements(r))
	}
	return in
}

// only is .[] for an array of at most one element.
func only(r *data.Run, in data.Value) data.Value {
	if elements := in.Elements(r); len(elements) > 0 {
		return elements[0]
	}
	return data.None
}

func keys(r *data.Run, in data.Value) data.Value {
	if in.Kind() < value.KindArray {
		return data.Refused
	}
	members := in.Members(r)
	all := r.NewValues(len(members) + len(in.Elements(r)))
	for i := range all {
		if all[i] = data.Int(i); in.Kind() == value.KindObject {
			all[i] = data.String(members[i].Name)
		}
	}
	return data.Array(all)
}

func has(r *data.Run, in, key data.Value) data.Value {
	if name, isText := key.Text(r); isText && in.Kind() == value.KindObject {
		_, found := in.Member(r, name)
		return data.Bool(found)
	} else if at, isNumber := key.Whole(r); isNumber && in.Kind() == value.KindArray || in.IsNull() {
		return data.Bool(at >= 0 && at < len(in.Elements(r)))
	}
	return data.Refused
}

func toEntries(r *data.Run, in data.Value) data.Value {
	values, ok := in.Values(r)
	if !ok {
		return data.Refused
	}
	entries, members := keys(r, in).Elements(r), r.NewMembers(2*len(values))
	for i, key := range entries {
		members[2*i], members[2*i+1] = data.Member{Name: "key", Value: key}, data.Member{Name: "value", Value: values[i]}
		entries[i] = data.Object(members[2*i : 2*i+2])
	}
	return data.Array(entries)
}

func fromEntries(r *data.Run, in data.Value) data.Value {
	entries, ok := in.Values(r)
	if !ok {
		return data.Refused
	}
	members := r.NewMembers(len(entries))
	for i, entry := range entries {
		var key data.Value
		for _, spelling := range [...]string{"key", "Key", "name", "Name"} {
			if !key.Truthy() && entry.Kind() == value.KindObject {
				key, _ = entry.Member(r, spelling)
			}
		}
		if members[i].Name, ok = key.Text(r); !ok {
			return data.Refused
		}
		if members[i].Value, ok = entry.Member(r, "value"); !ok {
			members[i].Value, _ = entry.Member(r, "Value")
		}
	}
	return data.Object(data.SortMembers(members))
}

// addAll is add. Strings, arrays and objects are put together in one step.
func addAll(r *data.Run, in data.Value) data.Value {
	parts, ok := in.Values(r)
	if !ok {
		return data.Refused
	} else if joinsNumbers(r, parts) {
		return r.Fail(errJoinsNumbers)
	}
	kind := value.KindNull
	for _, part := range parts {
		if !part.IsNull() && kind != value.KindNull && kind != part.Kind() {
			return data.Refused
		}
		kind = max(kind, part.Kind())
	}
	switch kind {
	case value.KindString:
		return join(r, data.Array(parts), data.Null)
	case value.KindArray:
		return addArrays(r, parts)
	case value.KindObject:
		return addObjects(r, parts)
	}
	sum := data.Null
	for _, part := range parts {
		if r.Spend(1); !part.IsNull() {
			if sum = Add(r, sum, part); sum.Absent() {
				break
			}
		}
	}
	return sum
}

func addArrays(r *data.Run, parts []data.Value) data.Value {
	arrays, size := make([][]data.Value, len(parts)), 0
	for i, part := range parts {
		arrays[i] = part.Elements(r)
		if size += len(arrays[i]) * len(`null`); size > limits.TextBytes {
			return r.Fail(errJoin)
		}
	}
	return data.Concat(r, arrays...)
}

func addObjects(r *data.Run, parts []data.Value) data.Value {
	all, sortAt := r.NewMembers(2 * len(parts))[:0], 1024
	for _, part := range parts {
		// Sorting drops the names that repeat, which would otherwise fill the memory.
		if all = append(all, part.Members(r)...); len(all) > sortAt {
			all = data.SortMembers(all)
			sortAt += 2 * len(all)
		}
	}
	return data.Object(data.SortMembers(all))
}

func reverse(r *data.Run, in data.Value) data.Value {
	if in.Kind() != value.KindArray {
		return data.Refused
	}
	reversed := r.NewArray(in.Elements(r)...)
	slices.Reverse(reversed.Elements(r))
	return reversed
}

func flattenAll(r *data.Run, in data.Value) data.Value {
	return flatten(r, in, data.Int(limits.Length))
}

func flatten(r *data.Run, in, depth data.Value) data.Value {
	if err := data.CheckWhole(r, in); err != nil {
		return r.Fail(err)
	}
	parts, ok := in.Values(r)
	levels, isNumber := depth.Float(r)
	if !ok || !isNumber || !(levels >= 0) {
		return data.Refused
	}
	mark := r.Mark()
	pushFlat(r, parts, levels)
	return data.Array(r.Collect(mark))
}

func pushFlat(r *data.Run, parts []data.Value, levels float64) {
	for _, part := range parts {
		if part.Kind() == value.KindArray && levels != 0 {
			pushFlat(r, part.Elements(r), levels-1)
		} else {
			r.Push(part)
		}
	}
}

func transpose(r *data.Run, in data.Value) data.Value {
	rows, width := in.Elements(r), 0
	for _, row := range rows {
		width = max(width, len(row.Elements(r)))
	}
	if len(rows)*width > limits.Length {
		return r.Fail(errTranspose)
	} else if in.Kind() != value.KindArray || slices.ContainsFunc(rows, func(row data.Value) bool { return row.Kind() != value.KindArray }) {
		return data.Refused
	}
	columns, cells := r.NewValues(width), r.NewValues(width*len(rows))
	for i, row := range rows {
		for j, cell := range row.Elements(r) {
			cells[j*len(rows)+i] = cell
		}
	}
	for j := range columns {
		columns[j] = data.Array(cells[j*len(rows):][:len(rows)])
	}
	return data.Array(columns)
}

func setPath(r *data.Run, in data.Value, args []data.Value) data.Value {
	if edit := data.NewEdit(r, in); edit.Set(args[0], args[1]) {
		return edit.Value
	}
	return data.Failed
}
