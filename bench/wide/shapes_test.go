//go:build linux

package wide

import (
	"flag"
	"fmt"
	"iter"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

var seed = flag.Uint64("seed", 1, "the seed of the input; tune on one, and report on another")

// order is what every tuple has, whatever its shape.
type order struct {
	ID     int      `json:"id"`
	User   string   `json:"user"`
	Email  string   `json:"email"`
	Price  float64  `json:"price"`
	Qty    int      `json:"qty"`
	At     int      `json:"at"` // seconds since 1970
	Placed string   `json:"placed"`
	Text   string   `json:"text"`
	Tags   []string `json:"tags"`
	Counts []int    `json:"counts"`
}

const users = 1000

// shape is how an order is wrapped. A small one has about 280 bytes, and a large one 3,400.
type shape struct{ Large, Nested bool }

var (
	smallFlat   = []shape{{}}
	twoShapes   = []shape{{}, {Large: true, Nested: true}}
	flatShapes  = []shape{{}, {Large: true}}
	everyShape  = []shape{{}, {Nested: true}, {Large: true}, {Large: true, Nested: true}}
	vocabulary  = strings.Fields("red green blue small large cotton wool shirt sock hat scarf gift express return")
	firstSecond = time.Date(2026, time.March, 2, 12, 0, 0, 0, time.UTC)
)

func (s shape) String() string {
	return map[bool]string{false: "small", true: "large"}[s.Large] + " " + map[bool]string{false: "flat", true: "nested"}[s.Nested]
}

// path leads from a tuple of the file spout to its order.
func (s shape) path() string {
	if s.Nested {
		return "body.data.order"
	}
	return "body"
}

// lines gives the first n messages, as JSON. Their ids count from 0, and their times rise.
func (s shape) lines(n int) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		random := rand.New(rand.NewPCG(*seed, 0))
		word := func() string { return vocabulary[random.IntN(len(vocabulary))] }
		fillers := make([]string, 16)
		for i := range fillers {
			fillers[i] = s.filler(random, word)
		}
		for id := range n {
			user, at := fmt.Sprint("u", random.IntN(users)), firstSecond.Add(time.Duration(id/100)*time.Second)
			line := must(json.Marshal(order{
				ID: id, User: user, Email: user + "@shop.example", Price: float64(random.IntN(1000)*100+1+random.IntN(99)) / 100, Qty: 1 + random.IntN(9),
				At: int(at.Unix()), Placed: at.Format(time.RFC3339), Text: fmt.Sprintf("Your order-%d of a %s %s has shipped and should arrive within three days", id, word(), word()),
				Tags: []string{word(), word(), word()}, Counts: []int{random.IntN(100), random.IntN(100), random.IntN(100), random.IntN(100), random.IntN(100)},
			}))
			filler := fillers[random.IntN(len(fillers))]
			if s.Nested {
				line = fmt.Appendf(nil, `{"meta":{"source":"shop","version":3},%s"data":{"order":%s}}`, filler, line)
			} else {
				line = append([]byte("{"+filler), line[1:]...)
			}
			if !yield(line) {
				return
			}
		}
	}
}

// filler gives the members that make a message large. They come before the order's.
func (s shape) filler(random *rand.Rand, word func() string) string {
	var parts []string
	for i := 0; s.Large && s.Nested && i < 40; i++ {
		parts = append(parts, fmt.Sprintf(`{"step":%d,"note":"%s %s","by":{"name":%q,"desk":%d,"paid":true}}`, i, word(), word(), word(), random.IntN(1000)))
	}
	if parts != nil {
		return `"history":[` + strings.Join(parts, ",") + "],"
	}
	for i := 0; s.Large && i < 70; i++ {
		parts = append(parts, fmt.Sprintf(`"note_%d":"%s %s","size_%[1]d":%[4]d,`, i, word(), word(), random.IntN(100_000)))
	}
	return strings.Join(parts, "")
}

// lenient spares a floor the search for repeated names, which Gale does not make either.
var lenient = jsontext.AllowDuplicateNames(true)

// decode reads a message's order, and skips the rest.
func (s shape) decode(line []byte) *order {
	var message struct {
		Data struct {
			Order order `json:"order"`
		} `json:"data"`
	}
	if s.Nested {
		check(json.Unmarshal(line, &message, lenient))
	} else {
		check(json.Unmarshal(line, &message.Data.Order, lenient))
	}
	return &message.Data.Order
}

// check is for the floors, which run outside a test, and for what cannot fail.
func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](v T, err error) T {
	check(err)
	return v
}
