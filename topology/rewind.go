package topology

import (
	"context"
	"time"
)

// Rewind is the latest request that a spout read its source again. `gale rewind` makes one, and so
// does a start at which a table that the spout fills is new.
//
// A spout that keeps its place in its [Checkpoint] finds that empty, and needs nothing more. One whose
// source keeps its place stores ID there with each commit. While the request is pending, it moves
// each place that has another ID to To, and gives that a new [Track]. So a crash neither skips
// the rewind nor repeats it.
type Rewind struct {
	// ID is zero if there has been no request.
	ID ID
	// To is the time of the first message to read, or zero for the beginning.
	To time.Time
	// Done is nil unless the request is pending. Call it once every place has the ID, and again after an error.
	Done func(context.Context) error
}

// Bookmarked is a [SpoutConfig] whose place in its source is kept under a name, such as a Kafka
// group's. An update that changes the name is refused if state would count messages a second time.
type Bookmarked interface {
	Bookmark(topology, spout string) Bookmark
}

// Bookmark describes where a source keeps a spout's place. Its texts have their ${VAR} unexpanded.
type Bookmark struct {
	// Name is as a message would have it, such as `group "billing"`.
	Name string `json:"name,omitempty"`
	// Reads names what the spout reads, such as its topics.
	Reads []string `json:"reads,omitempty"`
	// Start is the setting that says where a new bookmark begins, and Latest says that this is after all that is there.
	Start  string `json:"start,omitempty"`
	Latest bool   `json:"latest,omitempty"`
}
