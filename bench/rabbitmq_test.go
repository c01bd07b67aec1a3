//go:build linux

package bench

import (
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/galestream/gale/internal/testkit/testservice"
)

func routeRabbitMQ(t testing.TB) {
	s, rabbit, messages := newSite(t), testservice.RabbitMQ(t), size(t, 300_000)
	s.setenv("AMQP_URL", rabbit.URL)
	input := make([]amqp.Publishing, messages)
	for id := range input {
		input[id].Body = appendLine(nil, id)
	}
	loaded := func(run func() measure) measure {
		rabbit.Declare(t, "lines", nil)
		rabbit.PublishMessages(t, "lines", input...)
		m := run()
		rabbit.AwaitCounts(t, "lines", 0, 0)
		rabbit.Delete(t, "lines")
		return m
	}
	const bare = "amqp091-go, bare"
	all := s.besideBento("rabbitmq", func(start func() *process) measure {
		defer s.verifyRoute(messages)
		done := s.wrote(inputBytes(messages), kinds...)
		return loaded(func() measure { return start().until(messages, done) })
	})
	r := contest(t, "Route from RabbitMQ", append(all, entrant{bare, func() measure {
		return loaded(func() measure {
			return s.start(s.build("./bare"), "rabbitmq", rabbit.URL, strconv.Itoa(messages)).wait(messages)
		})
	}})...)
	r.ratio("rate", rate, unsynced, bare)
	r.ratio("rate", rate, unsynced, bento)
}
