package expr

import (
	"fmt"
	"strings"
	"testing"

	"github.com/galestream/gale/topology/value"
)

// order returns a message with so many items and further members.
func order(items, members int) string {
	var lines, more []string
	for i := range items {
		lines = append(lines, fmt.Sprintf(`{"sku":"sku-%d","kind":"k%d","price":%d.25,"count":%d}`, i*7919%1000, i%5, i*31%97, 1+i%4))
	}
	for i := range members {
		more = append(more, fmt.Sprintf(`"attribute_%d":"value number %d",`, i*7919%1000, i))
	}
	return `{"id":1234567,"kind":"order","total":4711.5,"cents":471150,"time":1772323200123,"at":"2026-03-01T00:00:00Z",` + strings.Join(more, "") +
		`"url":"https://shop.example.com/de/cart/item.htm?query=1&campaign=4711","note":"Please ring twice, then leave it with a neighbour",` +
		`"customer":{"name":"Ada Lovelace","address":{"city":"London","zip":"N1 9GU"}},"items":[` + strings.Join(lines, ",") + `]}`
}

var benchmarkQueries = [][2]string{
	{"path", `.body.id`},
	{"nested", `.body.customer.address.city`},
	{"compare", `.body.kind == "order"`},
	{"select", `.body | select(.cents >= 10000 and .cents < 1000000) | .id`},
	{"prefix", `.body.note | startswith("Please")`},
	{"object", `.body | {id, kind, total, time, note}`},
	{"floats", `.body | select(.kind == "order") | {id, total: (.total * 0.908), time, note}`},
	{"variables", `.body | (.cents / 100) as $t | {id, $t, band: (if $t > 5000 then "high" elif $t > 100 then "middle" else "low" end)}`},
	{"interpolate", `.body | "\(.customer.name) owes \(.total) for order \(.id)"`},
	{"table", `{order: 1, refund: 2, note: 3}[.body.kind | ascii_downcase] // 0`},
	{"merge", `.body + {seen: true}`},
	{"assign", `.body.seen = true | del(.body.note)`},
	{"update", `.body.items[].count += 1`},
	{"entries", `.body | with_entries(select(.key | startswith("t")))`},
	{"iterate", `.body.id as $id | .body.items[] | {$id, sku}`},
	{"map", `.body.items | map(.price * .count) | add`},
	{"any", `any(.body.items[]; .count > 2) and (.body.kind | IN("a", "b", "order"))`},
	{"reduce", `reduce .body.items[] as {$kind, $count} ({}; .[$kind] += $count)`},
	{"sort", `.body.items | sort_by(.price) | map(.sku)`},
	{"group", `.body.items | group_by(.kind) | map({kind: .[0].kind, n: length})`},
	{"walk", `.body | walk(if type == "string" then ascii_upcase end)`},
	{"split", `.body.url | split("/") | {a: .[3], b: .[4]}`},
	{"test", `.body.note | test("ring (once|twice)"; "i")`},
	{"capture", `.body.url | capture("[?&]campaign=(?<id>\\d+)").id`},
	{"gsub", `.body.note | gsub("\\s+"; "_")`},
	{"strftime", `.body.time / 1000 | strftime("%F %R")`},
	{"dates", `.body.at | fromdate | gmtime[3]`},
	{"json", `.body.customer | tojson | fromjson`},
	{"csv", `.body | [.id, .note, .total] | @csv`},
	{"try", `.body.note | tonumber? // 0`},
	{"rare", `.body | {id, note: (.note | @sh)}`},
}

// BenchmarkQuery times a query of each family on a small and a large message from a spout, and on
// the small one as a bolt would have built it, without an index.
func BenchmarkQuery(b *testing.B) {
	fromSpout := func(message string) value.Value {
		fields, _ := value.AppendIndexed([]byte(`{"body":`), 0, []byte(message))
		return value.Indexed(string(fields) + "}")
	}
	small := fromSpout(order(3, 0))
	for _, query := range benchmarkQueries {
		for i, fields := range []value.Value{small, small.Clone(), fromSpout(order(100, 100))} {
			b.Run(query[0]+"/"+[]string{"small", "built", "large"}[i], func(b *testing.B) {
				s, ctx, scope := JQ(query[1]), b.Context(), Scope{Fields: fields}
				b.ReportAllocs()
				for b.Loop() {
					if err := s.Each(ctx, scope, func(value.Value) error { return nil }); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
