//go:build linux

package main

import (
	"context"
	"fmt"
	"log"
	"math"
	"os"
	"strings"

	"github.com/galestream/gale/bolt/shell"
	"github.com/galestream/gale/integration/child"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/value"
)

// There are this many different words, and different sentences. Each word is in ten of those.
const vocabulary, sentenceWords = 1000, 10

func declareWords(b *topology.Builder, warmUp, messages int) {
	var sentences [vocabulary]value.Value
	for i := range sentences {
		var words []string
		for j := range sentenceWords {
			words = append(words, fmt.Sprint("word", (i+97*j)%vocabulary))
		}
		sentences[i] = value.Object(value.Field("message", value.String(strings.Join(words, " "))))
	}
	counts := counters{byTask: new([2]map[string]*int)}
	b.SetSpout("sentences", numbered{
		warmUp: warmUp, total: warmUp + messages,
		due:    func(int) int { return math.MaxInt },
		fields: func(n int) value.Value { return sentences[n%vocabulary] },
		finish: func() (_, _ int64) {
			counts.verify((warmUp + messages) / vocabulary * sentenceWords)
			return 0, 0
		},
	})
	words := topology.Stream{Name: topology.DefaultStream, Fields: []string{"word"}}
	if script := os.Getenv("BENCH_SCRIPT"); script != "" {
		program := child.Program{Command: []string{"python3", script}, Env: map[string]string{"PYTHONPATH": "${PYTHONPATH}"}, Outputs: topology.Outputs{words}}
		b.SetBolt("split", shell.Config{Program: program}).ShuffleGrouping("sentences")
	} else {
		b.SetBolt("split", topology.Func(split, words)).Parallelism(2).ShuffleGrouping("sentences")
	}
	b.SetBolt("count", counts).Parallelism(len(counts.byTask)).FieldsGrouping("split", []string{"word"})
}

func split(_ context.Context, t *topology.Tuple, out topology.Emitter) error {
	sentence, _ := t.Get("message").Text()
	for word := range strings.SplitSeq(sentence, " ") {
		out.Emit(topology.DefaultStream, value.Object(value.Field("word", value.String(word))))
	}
	return nil
}

// counters is a bolt that counts words in a map of each task's.
type counters struct{ byTask *[2]map[string]*int }

func (counters) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "count", Doc: "Counts words in memory."}
}

func (counters) Streams() []topology.Stream { return nil }

func (c counters) Open(_ context.Context, task *topology.Task) (topology.Bolt, error) {
	counts := map[string]*int{}
	c.byTask[task.Index] = counts
	return topology.BoltFunc(func(_ context.Context, t *topology.Tuple, _ topology.Emitter) error {
		word, _ := t.Get("word").Text()
		n := counts[word]
		if n == nil {
			n = new(int)
			counts[strings.Clone(word)] = n
		}
		*n++
		return nil
	}), nil
}

func (c counters) verify(want int) {
	words := 0
	for _, counts := range c.byTask {
		for word, n := range counts {
			words++
			if *n != want {
				log.Fatalf("%s was counted %d times, not %d", word, *n, want)
			}
		}
	}
	if words != vocabulary {
		log.Fatalf("%d words were counted, not %d", words, vocabulary)
	}
}
