package jq

import (
	"math/rand/v2"
	"regexp"
	"strings"
)

// generator draws queries and inputs. Their names and values are few, so that they often meet.
type generator struct{ *rand.Rand }

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

var (
	someNames   = []string{`"a"`, `"b"`, `"a"`, `"b"`, `"c"`, `"\u0061"`, `"0"`, `""`, `"a\"b"`, `"é"`, `"\u00e9"`, `"a\\"`, `"key"`, `"value"`}
	someStrings = append([]string{
		`"ab"`, `"Ab\n"`, `"a\u0062"`, `"}]\\"`, `"\ud83d\ude00"`, `"😀"`, `"\ud800"`, `"\/"`, `"/"`, `"null"`, `" a,b, éa<'&\t"`, `"abab aab"`,
		`"12"`, `"-1.50"`, `"1e3"`, `"true"`, `"[1.0, {\"b\":1,\"a\":\"\\u0061\"}]"`, `"a longer text\u007f"`,
	}, someNames...)
	smallNumbers = []string{"0", "1", "-1", "2", "3", "1.5", "-0.5", "-2"}
	someNumbers  = append([]string{
		"0", "-0", "1", "2", "1.0", "1e0", "1.10", "1.1", "-2.5", "1E2", "100", "1e400", "-1e400", "1e-400", "0.0", "1e-7", "1e21", "0.1",
		"2147483648", "4294967296", "999999999999999999", "9007199254740992", "9007199254740993", "9007199254740992.0", "9223372036854775807",
		"-9223372036854775808", "9223372036854775808", "18446744073709551615", "18446744073709551614", "1" + strings.Repeat("0", 320),
	}, smallNumbers...)
)

func (g generator) json(depth int, kinds ...string) string {
	if depth == 0 {
		kinds = []string{"word", "number", "small", "string", "string"}
	} else if kinds == nil {
		kinds = []string{"object", "object", "string", "number", "small", "array", "array", "word"}
	}
	space := func() string { return g.pick("", "", " ") }
	kind := g.pick(kinds...)
	switch kind {
	case "word":
		return g.pick("null", "true", "false")
	case "number":
		return g.pick(someNumbers...)
	case "small":
		return g.pick(smallNumbers...)
	case "string":
		return g.pick(someStrings...)
	}
	parts, alike := make([]string, g.IntN(6)), []string{g.pick("small", "string", "object", "array")}
	if g.IntN(2) == 0 || kind == "object" {
		alike = nil
	}
	for i := range parts {
		if parts[i] = space() + g.json(depth-1, alike...) + space(); kind == "object" {
			parts[i] = space() + g.pick(someNames...) + space() + ":" + parts[i]
		}
	}
	if kind == "object" {
		return "{" + strings.Join(parts, ",") + space() + "}"
	}
	return "[" + strings.Join(parts, ",") + space() + "]"
}

// definitions come before each query. They steer it around the differences that are documented: short
// leaves out the numbers whose digits Gale keeps, and caught lets no try hide one of Gale's own errors.
const definitions = `1 as $x | [2] as $y |
	def short: select(type != "number" and type != "string" or (isinfinite or isnan | not) and (tostring | length) < 16);
	def caught: if type == "string" and test("` + ownErrors + `") then error end;
	def twice(f): f | f; def both($x; f): [$x, x, f]; def id: .;
`

// ownErrors matches the errors that gojq does not have.
const ownErrors = `convert (it|them)|give a default|cannot be ordered|NaN or an infinity|would (be larger|make more)`

// In a form, #Q is a query, #P a path, #L any selection that has paths, #S a string, #N a number, #I a
// small one, #K a name and #R a regular expression. #A, #O and #T give some array, object and text of the input.
var forms = map[string][]string{
	"leaf": {"#P", "#P", "#P", ".", ".", "#S", "#N", "#I", "null", "true", "false", "{}", "[]", "empty", "type", "length", "$x", "$y", ".[]?", "#A", "#O", "#T"},
	"A":    {"first(.. | arrays)", "last(.. | arrays)", "[.[]?]", "[.. | numbers]", "[.. | strings]", "[.. | objects]"},
	"O":    {"first(.. | objects)", "last(.. | objects)"},
	"T":    {"first(.. | strings)", "last(.. | strings)", "#S"},
	"R":    {`"a"`, `"^a|b$"`, `"(?<a>a)(?<b>b)?"`, `""`, `"a*"`, `"\\b"`, `"[^a]+"`, `"(.)é?"`, `"("`, `["A", "gi"]`},
	"P": {
		".a", ".b", ".c", ".a.b", ".a.a", ".b.a.b", ".#K", ".[#K]", ".a[#K]", ".a[0]", ".b[1].a", ".a[-1]", ".[0]", ".[#I]", ".a[#I]",
		".a?", ".a.b?", ".a?.b", `.a."0"`, ".[1:]", ".a[#I:#I]", ".[:#I][0]",
	},
	"L": {
		"#P", "#P", "#P", ".", ".[]", ".[]?", ".a[]?", "..", "(#P, #P)", "(#L | #L)", "(#L, #L)", "(#L | select(#Q))", "(#P // #P)", "first(#L)",
		"limit(#I; #L)", "skip(#I; #L)", "if #Q then #L else #L end", "getpath([#K, #I])", "(.. | arrays | .[#I])", "(.. | arrays | .[#I:#I])", "(.. | objects | .#K)",
		"(.. | numbers)", "twice(#L)", "(#K as $x | .[$x])", "(label $out | #L, break $out, #L)", "empty",
	},
	"Q": {
		"#Q | #Q", "#Q | #Q", "#P | #Q", "#Q, #Q", "#Q == #Q", "#Q != #Q", "#Q < #Q", "#Q <= #Q", "#P > #N", "#T >= #S", "#A < #A", "#O > #O",
		"#Q and #Q", "#Q or #Q", "#Q | not", "#Q // (#Q | id)", "#Q + #Q", "#O + #O", "#O * #O", "#A + #A", "#A - #A", "#T + #T", "#T * #I", "#T / #S",
		"#Q - #N", "#N * #N", "#Q * 3", "#Q % #N", "(#Q | short) / #I", "-#Q", "+#Q",
		"if #Q then #Q else #Q end", "if #Q then #Q end", "if #Q then #Q elif #Q then #Q else #Q end", "select(#Q)",
		"try #Q catch caught", "try #Q catch (caught | empty)", "try (#Q, error(#Q), 1) catch (caught | [.])", "#Q | error", "(.[]?.a)?",
		`"<\(#Q)\n\(#P)"`, `@json "a\(#Q)"`, `@uri "a \(#T)"`, "[#Q]", "[#Q, #Q]", "{b: #Q, a: #Q}", "{#K: #Q, #K: #P}", "{a, #K, $x}", "{(#T): #Q, (#Q): 1}", `{"\(#T)"}`,
		"#Q.a", "#Q[#Q]", ".[#Q]", "#A[#I]", "#A[#Q:]", "#T[#I:#I]", "#T[#I]", "#A[#A]", ".a[#P]?", `."\(#P)"`, "#Q[]", "#A[]", "#O[]", "#P[]?.a?", "[..]",
		"#Q as $x | #Q", "#Q as $x | #Q as $y | [$x, $y, #Q]", "#A as [$x, $y] | #Q", "#O as {a: $x, $b, #K: [$y]} | [$b, #Q]", "#O as {$a: [$x], (#K, #K): $y} | [$a, $x, $y]",
		"[#Q as [$x] ?// {a: $y} ?// $z | [$x, $y, $z]]", "[.[]? as [$x] ?// $y | $x.a, $y]",
		"reduce #Q as $x (#Q; #Q)", "reduce #A[] as [$x, $y] (0; . + $x)", "reduce #A[] as $x ({}; .[$x | tostring] += 1)", "foreach #Q as $x (#Q; #Q; #Q)", "foreach #A[] as $x (0; . + 1)",
		"label $out | #Q, break $out, 1", "[label $a | label $b | try (#Q, break $a) catch caught, 2]", "twice(#Q)", "both(#Q; #Q)", "def id: #Q | 1; 2", "def f: #Q; 3 as $x | f, f",
		"def f(g; $n): if $n > 0 then g as $x | f([g, $x]; $n - 1) else g end; f(#Q; 2)", "def f($n): if $n > 0 then $n, (#Q | f($n - 1)) end; f(2)",
		"def f($n): def g: f($n - 1); if $n > 0 then [g, #Q] end; f(2)", "def tostring: 1 | tojson; \"\\(#Q)\"",
		"[path(#L)]", "#L = #Q", "#L |= #Q", "#L |= [., .]", "#L += #Q", "#L -= 1", "#L *= 2", "#L %= 2", "#L //= (#Q | id)", "del(#L)", "pick(#L)", "[paths]", "[paths(#Q)]",
		"getpath(#A)", "setpath([#K, #I]; #Q)", "setpath([#Q]; 1)", "delpaths([[#K], [#I]])", "delpaths([#A])", "[tostream]", "fromstream(tostream)", "[1 | truncate_stream([[0, 1], 2], [[0]])]",
		"#A | map(#Q)", "#O | map_values(#Q)", "#Q | to_entries", "#O | with_entries(.value |= #Q)", "#A | from_entries", "walk(#Q)", "#Q | keys", "#Q | length",
		"#A | add", "#Q | add", "add(#Q)", "#A | any, all", "any(#Q; #Q)", "#A | all(#Q)", "isempty(#Q)", "IN(#Q)", "IN(#Q; #Q)", "#Q | has(#Q)", "#K | in({a: 1})",
		"#Q | contains(#Q)", "#A | contains(#A)", "#O | inside(#O)", "#Q | indices(#Q)", "#T | indices(#S), index(#S), rindex(#S)", "#A | index(#Q)",
		"#A | sort", "#A | unique", "#A | sort_by(#Q)", "#A | group_by(#Q)", "#A | unique_by(#Q)", "#A | max_by(#Q)", "#A | min_by(#Q | tojson)", "#A | max", "#A | map(values) | min",
		"#Q | reverse", "#A | flatten", "#Q | flatten(#I)", "[#A, #A] | transpose", "#A | INDEX(#Q)", "#A | JOIN({a: 1}; tostring)", "[[1, 2], #A] | combinations", "#A | bsearch(1)",
		"first(#Q)", "last(#Q)", "[limit(#I; #Q)]", "[skip(#I; #Q)]", "nth(#I; #Q)", "#A | first, last, nth(1)", "[limit(5; range(#Q))]", "[limit(5; range(#I, #I; #I, 4; #I))]",
		"[limit(3; repeat(#Q, 1))]", "[0 | while(. < 3; . + 1)]", "0 | until(. > 2; . + (1, 2))", "[recurse(.[]?; #Q)]", "#Q | values, scalars, iterables, nulls, booleans, finites, normals",
		"#Q | tostring", "#Q | tojson", "#T | fromjson", "#Q | tojson | fromjson", "#T | short | tonumber", "#Q | toboolean", "#Q | ascii_downcase", "#T | ascii_upcase",
		"#T | startswith(#S), endswith(#S), ltrimstr(#S), rtrimstr(#S), trimstr(#S)", "#Q | startswith(#Q)", "#T | trim, ltrim, rtrim, utf8bytelength", "#T | explode | implode", "#A | implode",
		"#T | split(#S)", "#Q | split(#Q)", "#A | join(#S)", "#Q | join(#Q)", "#A | @csv, @tsv, @sh", "#Q | @html, @uri, @text, @base64, (@base64 | @base64d)", "#Q | format(#S)",
		"#T | test(#R)", "#Q | test(#R; #S)", "#T | match(#R)", `#T | match(#R; "g")`, "#T | capture(#R)", "#T | scan(#R)", "#T | splits(#R)", "#T | split(#R; null)",
		"#T | sub(#R; #T)", "#T | gsub(#R; .a, #S)", `#T | gsub(#R; "<\(.b)>"; "i")`, "#T | sub(#R; #Q)",
		"#Q | short | floor, ceil, round, trunc", "#Q | sqrt | isnan", "pow(#Q; #I)", "#N | abs, isinfinite", "#Q | significand", "[2026, #I, #I, 1, 2, #I] | mktime", "#A | mktime",
	},
}

var placeholder = regexp.MustCompile(`#[A-Z]`)

func (g generator) query(form string, depth int) string {
	return placeholder.ReplaceAllStringFunc(form, func(mark string) string {
		kind := mark[1:]
		switch {
		case kind == "S":
			return g.pick(someStrings...)
		case kind == "K":
			return g.pick(someNames...)
		case kind == "N":
			return "(" + g.pick(someNumbers...) + ")"
		case kind == "I":
			return g.pick(smallNumbers...)
		case kind == "Q" && (depth <= 0 || g.IntN(4) == 0):
			kind = "leaf"
		case kind == "L" && depth < -1:
			kind = "P"
		}
		return "(" + g.query(g.pick(forms[kind]...), depth-1) + ")"
	})
}
