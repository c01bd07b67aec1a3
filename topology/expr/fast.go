package expr

import (
	"github.com/itchyny/gojq"

	"github.com/galestream/gale/topology/value"
)

// fast is a query with at most one result, compiled to run on raw JSON.
type fast func(in value.Value) (value.Value, outcome)

type outcome uint8

const (
	found outcome = iota
	empty
)

func splitFast(q *gojq.Query) (head fast, tail *gojq.Query) { return nil, q }
