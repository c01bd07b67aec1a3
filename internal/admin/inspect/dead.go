package inspect

import (
	"context"
	"errors"
	"time"

	"github.com/galestream/gale/internal/fleet"
	"github.com/galestream/gale/internal/folder"
	"github.com/galestream/gale/internal/natsconn"
	"github.com/galestream/gale/internal/stored/deadletter"
)

// Targets returns the components that can take a topology's dead letters now. It has none
// if the topology is not running. A spout that no worker speaks for counts as a bolt.
func Targets(ctx context.Context, c *fleet.Client, name string) deadletter.Targets {
	targets := deadletter.Targets{}
	for _, component := range Describe(ctx, c, name).Components {
		targets[component.Ref] = component.Spout
	}
	return targets
}

// Letter is a dead letter as the commands and the console show it, but for its tuple.
type Letter struct {
	ID        string    `json:"id"`
	Time      time.Time `json:"time"`
	Component string    `json:"component"`
	From      string    `json:"from"`
	// Source says where the message that it derives from is in its source, if that is known.
	Source string `json:"source,omitempty"`
	Reason string `json:"reason"`
	// FirstReason is set for a letter whose replay failed.
	FirstReason string `json:"firstReason,omitempty"`
	Undecoded   bool   `json:"undecoded"`
}

// LetterOf describes a stored letter.
func LetterOf(l deadletter.Letter) Letter {
	return Letter{l.ID.String(), l.Time, l.Component, l.Parent.String(), l.Origin.Place(), l.Reason, l.FirstReason(), l.Undecoded}
}

// Runs reports whether a topology is running or is about to, in the fleet or under `gale run`.
func Runs(ctx context.Context, session *natsconn.Session, name string) (bool, error) {
	release, _, err := session.Lock(name)
	if errors.Is(err, folder.ErrClaimed) {
		return true, nil
	} else if err != nil {
		return false, err
	}
	release()
	if submitted, err := fleet.InFleet(ctx, session.Store, name); submitted || err != nil {
		return submitted, err
	}
	return fleet.RunsAlone(ctx, session.Store, name)
}
