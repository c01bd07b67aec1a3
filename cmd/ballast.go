package cmd

import "os"

// Go collects garbage whenever the heap has doubled. A worker without much state holds little, but passes
// hundreds of megabytes a second through its heap, and would spend up to a tenth more CPU time. The ballast
// counts as held, and so spaces the collections out. It is never touched, so it takes no memory itself.
var ballast []byte //nolint:unused // it only has to be reachable

func spaceOutCollections() {
	if os.Getenv("GOGC") == "" && os.Getenv("GOMEMLIMIT") == "" {
		ballast = make([]byte, 32<<20)
	}
}
