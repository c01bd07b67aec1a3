package builtin

import (
	"unicode/utf8"

	"github.com/galestream/gale/internal/lang/jq/data"
)

// search is the matches of a pattern in a text, one after another.
type search struct {
	r       *data.Run
	pattern *pattern
	text    string
	from    int // where the next may start
	// bounds has the start and end of each group of the latest match.
	bounds []int
}

// searches has the functions of a pattern and its flags. All but _test give an array, with an element
// for each match.
var searches = map[string]func(search) data.Value{
	"_test":    func(s search) data.Value { return data.Bool(s.next()) },
	"_match":   func(s search) data.Value { return s.collect(search.description) },
	"_capture": func(s search) data.Value { return s.collect(search.namedGroups) },
	"_scan":    func(s search) data.Value { return s.collect(search.groups) },
	"_cut":     search.cut,
}

func searching(name string) (FuncN, *data.Original) {
	original, find := "match($a; $b)", searches[name]
	if name == "_test" {
		original = "test($a; $b)"
	}
	var last lastPattern
	return func(r *data.Run, in data.Value, args []data.Value) data.Value {
		text, source, ok := texts(r, in, args[0])
		flags, hasFlags := args[1].Text(r)
		if !ok || !hasFlags && !args[1].IsNull() {
			return data.Refused
		}
		p, err := last.of(r, patternText{source, flags})
		if err != nil {
			return data.Refused
		}
		return find(search{r: r, pattern: p, text: text, bounds: r.Numbers(2 * len(p.Names()))})
	}, data.NewOriginal(original)
}

// next finds the next match. As in jq, one may be empty where the last has ended.
func (s *search) next() bool {
	if s.r.Spend(1); s.from > len(s.text) || !s.pattern.Find(s.r, s.text, s.from, s.bounds) {
		return false
	}
	if s.from = s.bounds[1]; !s.pattern.global {
		s.from = len(s.text) + 1
	} else if s.bounds[0] == s.bounds[1] {
		_, width := utf8.DecodeRuneInString(s.text[s.from:])
		s.from += max(width, 1)
	}
	return true
}

func (s search) collect(each func(search) data.Value) data.Value {
	mark := s.r.Mark()
	for s.next() {
		s.r.Push(each(s))
	}
	return data.Array(s.r.Collect(mark))
}

// group returns the text of a group, or null if it took no part in the match.
func (s search) group(i int) data.Value {
	if s.bounds[2*i] < 0 {
		return data.Null
	}
	return data.String(s.text[s.bounds[2*i]:s.bounds[2*i+1]])
}

// groups is a result of scan.
func (s search) groups() data.Value {
	if len(s.bounds) == 2 {
		return s.group(0)
	}
	groups := s.r.NewValues(len(s.bounds)/2 - 1)
	for i := range groups {
		groups[i] = s.group(i + 1)
	}
	return data.Array(groups)
}

// namedGroups is a result of capture.
func (s search) namedGroups() data.Value {
	names := s.pattern.Names()
	members := s.r.NewMembers(len(names) - 1)[:0]
	for i, name := range names {
		if name != "" {
			members = append(members, data.Member{Name: name, Value: s.group(i)})
		}
	}
	return data.Object(data.SortMembers(members))
}

// description is a result of match. It counts characters, and not bytes.
func (s search) description() data.Value {
	s.r.SpendBytes(s.bounds[1])
	names, start := s.pattern.Names(), s.bounds[0]
	before := utf8.RuneCountInString(s.text[:start])
	describe := func(i int, extra data.Member) data.Value {
		offset, length := -1, 0
		if from, to := s.bounds[2*i], s.bounds[2*i+1]; from >= 0 {
			offset, length = before+utf8.RuneCountInString(s.text[start:from]), utf8.RuneCountInString(s.text[from:to])
		}
		return data.Object(data.SortMembers(append(s.r.NewMembers(4)[:0], extra,
			data.Member{Name: "length", Value: data.Int(length)}, data.Member{Name: "offset", Value: data.Int(offset)},
			data.Member{Name: "string", Value: s.group(i)})))
	}
	groups := s.r.NewValues(len(names) - 1)
	for i, name := range names[1:] {
		label := data.Member{Name: "name"}
		if name != "" {
			label.Value = data.String(name)
		}
		groups[i] = describe(i+1, label)
	}
	return describe(0, data.Member{Name: "captures", Value: data.Array(groups)})
}

// cut gives two arrays: the texts before, between and after the matches, and each match's named groups.
func (s search) cut() data.Value {
	mark, end := s.r.Mark(), 0
	for s.next() {
		s.r.Push(data.String(s.text[end:s.bounds[0]]))
		s.r.Push(s.namedGroups())
		end = s.bounds[1]
	}
	s.r.Push(data.String(s.text[end:]))
	both := s.r.Collect(mark)
	gaps, groups := s.r.NewValues(len(both)/2+1), s.r.NewValues(len(both)/2)
	for i := range groups {
		gaps[i], groups[i] = both[2*i], both[2*i+1]
	}
	gaps[len(groups)] = both[len(both)-1]
	return s.r.NewArray(data.Array(gaps), data.Array(groups))
}

// splice gives the results of sub as an array. It takes the gaps that cut gave, and an array of
// replacements for each match. The nth result has the nth replacement of each.
func splice(r *data.Run, in data.Value, args []data.Value) data.Value {
	gaps, replacements, results := args[0].Elements(r), args[1].Elements(r), 0
	for _, choices := range replacements {
		results = max(results, len(choices.Elements(r)))
	}
	if results == 0 || len(gaps) != len(replacements)+1 {
		return r.NewArray(in)
	}
	all := r.NewValues(results)
	for n := range all {
		joined := r.Scratch()
		for i, choices := range replacements {
			if choices := choices.Elements(r); n < len(choices) {
				gap, text, ok := texts(r, gaps[i], choices[n])
				if !ok && !choices[n].IsNull() {
					return r.Refuse(adding, gaps[i], choices[n])
				}
				joined = append(append(joined, gap...), text...)
			}
		}
		last, _ := gaps[len(gaps)-1].Text(r)
		all[n] = r.KeepText(append(joined, last...))
	}
	return data.Array(all)
}
