// Package kafka owns the connections to a Kafka cluster, and the form that a record
// has in a tuple.
package kafka

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/galestream/gale/integration/tlsconfig"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

// Type is the name of this integration in topology files.
const Type = "kafka"

//go:embed doc.md
var doc string

// Config is the settings of a kafka integration.
type Config struct {
	Brokers []string          `gale:"brokers,required" doc:"Some of the cluster's brokers, each as host:port. An entry may hold several, with commas between them."`
	TLS     *tlsconfig.Config `gale:"tls" doc:"Turns TLS on. An empty map trusts the system's authorities."`
	SASL    *SASL             `gale:"sasl" doc:"The login."`
}

// IntegrationInfo implements [topology.IntegrationConfig].
func (Config) IntegrationInfo() topology.IntegrationInfo {
	return topology.IntegrationInfo{Type: Type, Doc: doc}
}

// Check implements [setting.Checker]. It quotes no address, which may be a URL with a password.
func (c Config) Check() (problems setting.Problems) {
	for i, entry := range c.Brokers {
		var err error
		for _, addr := range addresses(entry) {
			err = cmp.Or(err, checkAddress(addr), c.checkExposure(addr))
		}
		if err != nil && !setting.HasVariable(entry) {
			problems.Addf(fmt.Sprintf("brokers.%d", i), "%v", err)
		}
	}
	return problems
}

func checkAddress(addr string) error {
	host, port, _ := net.SplitHostPort(addr)
	if n, err := strconv.ParseUint(port, 10, 16); err != nil || n == 0 || host == "" || strings.ContainsAny(host, "/@ ") {
		return errors.New("must be host:port, such as localhost:9092, with no scheme or login; those go under tls and sasl")
	}
	return nil
}

// checkExposure refuses a broker to which the password or the token would cross a network as it is.
func (c Config) checkExposure(addr string) error {
	if c.TLS != nil || c.SASL == nil || c.SASL.AllowUnencrypted || strings.HasPrefix(c.SASL.name(), "SCRAM") {
		return nil
	}
	if host, _, _ := net.SplitHostPort(addr); tlsconfig.IsLoopback(host) {
		return nil
	}
	what := "a PLAIN password"
	if c.SASL.name() == oauthBearer {
		what = "an OAuth2 token"
	}
	return errors.New(what + " would go to another host unencrypted; set tls, or use SCRAM, or on a network that you trust set sasl.allow_unencrypted")
}

func addresses(entries ...string) (all []string) {
	for addr := range strings.SplitSeq(strings.Join(entries, ","), ",") {
		all = append(all, strings.TrimSpace(addr))
	}
	return all
}

// Open implements [topology.IntegrationConfig]. It returns a [*Cluster].
func (c Config) Open(context.Context) (topology.Connection, error) {
	if c.TLS != nil {
		if _, err := c.TLS.Client(); err != nil {
			return nil, err
		}
	}
	cluster := &Cluster{config: c}
	var err error
	if c.SASL != nil {
		cluster.login, err = c.SASL.mechanism()
	}
	return cluster, err
}
