//go:build linux

package wide

import (
	"encoding/base64"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// jq is a trial of a query with one result for an order.
func jq[T any](family, query string, f func(*order) T) trial {
	return computing("jq: "+family, "it: {type: jq, inputs: [in], query: '.<order> | {v: ("+query+")}'}", f)
}

// jqUpdate is a trial of a query that changes the order within its tuple.
func jqUpdate(family, query string, change func(map[string]any)) trial {
	return rewriting("jq: "+family, "it: {type: jq, inputs: [in], query: '"+query+"'}", change)
}

func jqTrials() []trial {
	digits, address := regexp.MustCompile(`[0-9]+`), regexp.MustCompile(`(.+)@(.+)`)
	sorted := func(list []int) []int { return slices.Sorted(slices.Values(list)) }
	sum := func(list []int) (total int) {
		for _, n := range list {
			total += n
		}
		return total
	}
	return []trial{
		jq("paths", "{id, user, tag: .tags[0], rest: .counts[3:]}", func(o *order) any {
			return map[string]any{"id": o.ID, "user": o.User, "tag": o.Tags[0], "rest": o.Counts[3:]}
		}).on(everyShape),
		jq("arithmetic", ".price * 0.908 / .qty", func(o *order) float64 { return o.Price * 0.908 / float64(o.Qty) }),
		jq("math", "[(.price | floor, sqrt), pow(.qty; 2)]", func(o *order) []float64 {
			return []float64{math.Floor(o.Price), math.Sqrt(o.Price), math.Pow(float64(o.Qty), 2)}
		}),
		jq("conditions", `if .qty > 5 and .price < 500 then .gift // "none" else .user end`, func(o *order) string {
			if o.Qty > 5 && o.Price < 500 {
				return "none"
			}
			return o.User
		}),
		jq("variables and def", "def twice(f): f + f; . as {qty: $q, counts: [$c]} | twice($q) + $c", func(o *order) int { return 2*o.Qty + o.Counts[0] }),
		jq("try", `try (.user | tonumber) catch "no"`, func(o *order) any {
			if n, err := strconv.ParseFloat(o.User, 64); err == nil {
				return n
			}
			return "no"
		}),
		jq("types", "[(.qty | tostring | tonumber), (.tags | type, length), has(\"id\")]", func(o *order) []any {
			return []any{must(strconv.Atoi(strconv.Itoa(o.Qty))), "array", len(o.Tags), true}
		}),
		jq("interpolation", `"\(.user) has \(.qty)"`, func(o *order) string { return fmt.Sprint(o.User, " has ", o.Qty) }),
		jq("strings", `.text | [ascii_upcase, ltrimstr("Your "), endswith("days"), contains("wool"), .[5:10]]`, func(o *order) []any {
			return []any{strings.ToUpper(o.Text), strings.TrimPrefix(o.Text, "Your "), strings.HasSuffix(o.Text, "days"), strings.Contains(o.Text, "wool"), o.Text[5:10]}
		}),
		jq("split and join", `.text | split(" ") | join("_")`, func(o *order) string { return strings.Join(strings.Split(o.Text, " "), "_") }),
		jq("test", `.text | test("[0-9]+")`, func(o *order) bool { return digits.MatchString(o.Text) }),
		jq("capture", `.email | capture("(?<who>.+)@(?<host>.+)") | [.who, .host]`, func(o *order) []string { return address.FindStringSubmatch(o.Email)[1:] }),
		jq("gsub", `.text | gsub("[0-9]+"; "#")`, func(o *order) string { return digits.ReplaceAllString(o.Text, "#") }),
		jq("formats", "[(.text | @base64), (.email | @uri), (.tags | @tsv)]", func(o *order) []string {
			return []string{base64.StdEncoding.EncodeToString([]byte(o.Text)), url.QueryEscape(o.Email), strings.Join(o.Tags, "\t")}
		}),
		jq("tojson and fromjson", ".tags | tojson | fromjson", func(o *order) (tags []string) {
			check(json.Unmarshal(must(json.Marshal(o.Tags)), &tags))
			return tags
		}),
		jq("dates", `[(.placed | fromdate), (.at | todate, strftime("%F"))]`, func(o *order) []any {
			at := time.Unix(int64(o.At), 0).UTC()
			return []any{must(time.Parse(time.RFC3339, o.Placed)).Unix(), at.Format(time.RFC3339), at.Format(time.DateOnly)}
		}),
		jq("map and select", ".counts | map(select(. > 50) * 2)", func(o *order) (doubled []int) {
			for _, n := range o.Counts {
				if n > 50 {
					doubled = append(doubled, 2*n)
				}
			}
			return doubled
		}),
		jq("add, max and any", ".counts | [add, max, any(. == 7)]", func(o *order) []any { return []any{sum(o.Counts), slices.Max(o.Counts), slices.Contains(o.Counts, 7)} }),
		jq("reduce", "reduce .counts[] as $n (0; . + $n)", func(o *order) int { return sum(o.Counts) }),
		jq("sort and group", "[(.counts | sort_by(.), unique), (.counts | group_by(.) | length)]", func(o *order) []any {
			unique := slices.Compact(sorted(o.Counts))
			return []any{sorted(o.Counts), unique, len(unique)}
		}),
		jq("generators", "[limit(3; range(.qty; 100)), first(.counts[])]", func(o *order) []int { return []int{o.Qty, o.Qty + 1, o.Qty + 2, o.Counts[0]} }),
		jq("recursion", "[{tags, counts} | .. | numbers] | add", func(o *order) int { return sum(o.Counts) }),
		building("jq: several results", "it: {type: jq, inputs: [in], query: '{v: .<order>.tags[]}'}", func(r *run, o *order) {
			for _, tag := range o.Tags {
				r.write(result[string]{tag})
			}
		}),
		jqUpdate("assignment", ".<order>.seen = true | .<order>.qty += 1", func(o map[string]any) { o["seen"], o["qty"] = true, o["qty"].(float64)+1 }),
		jqUpdate("del", "del(.<order>.text)", func(o map[string]any) { delete(o, "text") }),
		jqUpdate("merge", ".<order> |= . + {seen: true}", func(o map[string]any) { o["seen"] = true }),
		jqUpdate("entries", `.<order> |= with_entries(select(.key != "text"))`, func(o map[string]any) { delete(o, "text") }),
		jqUpdate("setpath", `.<order> |= setpath(["first"]; getpath(["tags", 0]))`, func(o map[string]any) { o["first"] = o["tags"].([]any)[0] }),
		jqUpdate("walk", `.<order> |= walk(if type == "array" then sort else . end)`, func(o map[string]any) {
			slices.SortFunc(o["tags"].([]any), func(a, b any) int { return strings.Compare(a.(string), b.(string)) })
			slices.SortFunc(o["counts"].([]any), func(a, b any) int { return int(a.(float64) - b.(float64)) })
		}),
	}
}
