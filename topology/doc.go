// Package topology is Gale's vocabulary: tuples and streams, the interfaces that
// spouts and bolts implement, and the description of a topology, which is loaded
// from a file or made with a [Builder] and then compiled into a [Plan].
//
// It runs nothing and knows no broker. Package worker runs plans.
package topology
