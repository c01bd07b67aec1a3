package nats

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// maxSubjectBytes keeps a protocol line within what a server takes by default. At a longer one it closes the connection.
const maxSubjectBytes = 2048

// Reach is the setting that spouts and bolts share, about which subjects they may use.
type Reach struct {
	AllowReserved bool `gale:"allow_reserved" doc:"Allow the subjects of a Gale fleet and of the server itself: those that begin with gale., $ or _INBOX., or with a wildcard."`
}

// CheckSubject says why a subject cannot be used. Only a subscriber's may have wildcards.
func (r Reach) CheckSubject(subject string, wildcards bool) error {
	if len(subject) > maxSubjectBytes {
		return fmt.Errorf("it has %d bytes, and the limit is %d", len(subject), maxSubjectBytes)
	}
	if strings.ContainsFunc(subject, func(c rune) bool { return c == ' ' || unicode.IsControl(c) }) {
		return fmt.Errorf("%q has a space or a control character", subject)
	}
	tokens := strings.Split(subject, ".")
	for i, token := range tokens {
		switch {
		case token == "":
			return fmt.Errorf("%q has an empty part", subject)
		case (token == "*" || token == ">") && !wildcards:
			return fmt.Errorf("%q has a wildcard, which only a spout can use", subject)
		case token == ">" && i < len(tokens)-1:
			return errors.New("the wildcard > can only be the last part")
		}
	}
	if first := tokens[0]; !r.AllowReserved && (first == "gale" || first == "_INBOX" || first == "*" || first == ">" || first[0] == '$') {
		return fmt.Errorf("%q can reach the subjects of a Gale fleet or of the server itself; if that is meant, set allow_reserved: true", subject)
	}
	return nil
}
