// Command generate writes NEXMark's input to the current folder: events.jsonl, and side.jsonl for q13.
package main

import (
	"flag"
	"log"

	"github.com/galestream/gale/bench/nexmark"
)

func main() {
	generator := nexmark.Standard()
	events := flag.Int("events", 1_000_000, "how many events to write")
	flag.Uint64Var(&generator.Seed, "seed", generator.Seed, "the seed of the random numbers")
	flag.Parse()
	if _, err := nexmark.WriteFiles(".", generator.Events(*events), nexmark.StandardSideRows); err != nil {
		log.Fatal(err)
	}
}
