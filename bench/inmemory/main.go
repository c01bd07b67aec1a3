//go:build linux

// Command inmemory is Gale's side of the workloads that it shares with Storm. Its
// components are the Go twins of those in ../storm, and it has gale's commands.
package main

import (
	"log"
	"os"
	"strconv"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/topology"
)

func main() {
	warmUp, messages := number("WARM_UP"), number("MESSAGES")
	b := topology.NewBuilder("inmemory")
	if os.Getenv("WORKLOAD") == "words" {
		declareWords(b, warmUp, messages)
	} else {
		declareLatency(b, warmUp, messages)
	}
	cmd.MainFor(b)
}

func number(variable string) int {
	n, err := strconv.Atoi(os.Getenv(variable))
	if err != nil {
		log.Fatalf("%s: %v", variable, err)
	}
	return n
}
