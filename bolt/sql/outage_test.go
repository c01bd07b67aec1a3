package sql_test

import (
	"bytes"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	database "github.com/galestream/gale/integration/sql"
	"github.com/galestream/gale/integration/tlsconfig"
	"github.com/galestream/gale/internal/testkit/hosted"
	"github.com/galestream/gale/internal/testkit/testservice"
	"github.com/galestream/gale/internal/turn"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/topologytest"
)

// with returns a rig for the same database through another integration.
func (r *rig) with(config database.Config) *rig {
	return &rig{r.Database, r.t, r.kind, topologytest.NewTask(r.t, config)}
}

func TestOutages(t *testing.T) {
	t.Parallel()
	for kind, own := range map[string]func(testing.TB, ...string) *testservice.Database{postgres: testservice.OwnPostgres, mysql: testservice.OwnMySQL} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, kind, own(t))
			r.numbers()
			r.Exec(t, "CREATE TABLE t (n INT)")
			read, write := r.bolt("SELECT COUNT(*) AS n FROM t"), r.bolt("INSERT INTO t VALUES (:n)")
			r.gives(write, `{"n":1}`, `{"rowsAffected":1}`)
			idle := r.with(database.Config{URL: r.URL}).bolt("SELECT COUNT(*) AS n FROM t")
			r.gives(idle, "{}", `{"n":1}`)

			stop := sync.OnceFunc(func() { r.Stop(t) })
			results, _ := hosted.Execute(t.Context(), r.bolt(endlessRows), turn.Host{SpillAt: 10, Spill: func([]turn.Emission) { stop() }}, empty)
			fails(t, results[0].Err, topology.KindUnavailable, "")
			for _, o := range append(r.run(write, numbered(2, 3)...), r.run(read, "{}")...) {
				fails(t, o.Err, topology.KindUnavailable, "refused")
			}

			r.Start(t)
			r.gives(idle, "{}", `{"n":1}`)
			r.gives(write, `{"n":2}`, `{"rowsAffected":1}`)

			// A failover leaves the old primary read-only.
			name := r.URL[strings.LastIndex(r.URL, "/")+1:]
			r.Exec(t, r.pick("ALTER DATABASE "+name+" SET default_transaction_read_only = on", "SET GLOBAL super_read_only = ON", ""))
			replica := r.with(database.Config{URL: r.URL})
			write = replica.bolt("INSERT INTO t VALUES (:n)")
			fails(t, r.run(write, `{"n":3}`)[0].Err, topology.KindUnavailable, "read-only")
			r.gives(read, "{}", `{"n":2}`)
			r.Exec(t, r.pick("SET default_transaction_read_only = off", "DO 0", ""), r.pick("ALTER DATABASE "+name+" RESET ALL", "SET GLOBAL read_only = OFF", ""))
			r.gives(write, `{"n":3}`, `{"rowsAffected":1}`)
			r.holds("SELECT n FROM t ORDER BY n", "1", "2", "3")

			r.Exec(t, r.pick("CREATE USER single PASSWORD 'word' CONNECTION LIMIT 1", "CREATE USER single IDENTIFIED BY 'word' WITH MAX_USER_CONNECTIONS 1", ""),
				r.pick("SELECT 1", "GRANT SELECT ON *.* TO single", ""))
			single := database.Config{URL: strings.Replace(r.URL, "gale:", "single:", 1), Password: "word"}
			r.gives(r.with(single).bolt("SELECT 1 AS n"), "{}", `{"n":1}`)
			fails(t, r.run(r.with(single).bolt("SELECT 1 AS n"), "{}")[0].Err, topology.KindUnavailable, r.pick("53300", "1226", ""))
		})
	}
}

func TestRefusedConnectionsAreUnavailable(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		for reason, config := range map[string]database.Config{
			r.pick("28P01", "28000", ""):     {URL: strings.Replace(r.URL, testservice.DatabasePassword, testservice.DatabasePassword+"x", 1)},
			r.pick("3D000", "42000", ""):     {URL: r.URL + "x"},
			r.pick("TLS", "certificate", ""): {URL: r.URL, TLS: &tlsconfig.Config{}},
		} {
			fails(t, r.run(r.with(config).bolt("SELECT 1"), "{}")[0].Err, topology.KindUnavailable, reason)
		}
		if r.kind == mysql {
			for _, config := range []database.Config{{URL: r.URL}, {URL: r.URL, TLS: &tlsconfig.Config{InsecureSkipVerify: true}}} {
				r.gives(r.with(config).bolt("SELECT VARIABLE_VALUE <> '' AS tls FROM performance_schema.session_status WHERE VARIABLE_NAME = 'Ssl_cipher'"), "{}", `{"tls":1}`)
			}
		}
	}, postgres, mysql)
}

func TestMaxConnectionsIsKept(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		bolt := r.with(database.Config{URL: r.URL, MaxConnections: 1}).bolt(r.pick("SELECT pg_backend_pid() AS id", "SELECT CONNECTION_ID() AS id", ""))
		outcomes := make([]topologytest.Outcome, 8)
		var executors sync.WaitGroup
		for i := range outcomes {
			executors.Go(func() { outcomes[i] = r.run(bolt, "{}")[0] })
		}
		executors.Wait()
		for _, o := range outcomes {
			emits(t, o, outcomes[0].Emitted[0].Fields.JSON())
		}
	}, postgres, mysql)
}

// relay passes connections on to a server. Once, after it has passed on a text, it cuts
// off the client before it passes on that one's COMMIT.
func relay(t *testing.T, server, after string) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	var running sync.WaitGroup
	var cut sync.Once
	t.Cleanup(func() { listener.Close(); running.Wait() })
	pass := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", server)
		if err != nil {
			t.Error(err)
			return
		}
		defer upstream.(*net.TCPConn).CloseWrite() //nolint:errcheck // it may be closed already
		running.Go(func() { _, _ = io.Copy(client, upstream); upstream.Close() })
		for buffer, armed := make([]byte, 1<<16), false; err == nil; {
			var n int
			n, err = client.Read(buffer)
			if armed = armed || bytes.Contains(buffer[:n], []byte(after)); armed && bytes.Contains(buffer[:n], []byte("COMMIT")) {
				cut.Do(func() { client.Close() })
			}
			_, _ = upstream.Write(buffer[:n])
		}
	}
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			conn := client
			running.Go(func() { pass(conn) })
		}
	})
	return listener.Addr().String()
}

func TestCommitWithoutAnAnswerIsRetry(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		r.Exec(t, "CREATE TABLE t (n INT)")
		u, err := url.Parse(r.URL + "?sslmode=disable")
		if err != nil {
			t.Fatal(err)
		}
		u.Host = relay(t, u.Host, "INSERT")
		for _, o := range r.run(r.with(database.Config{URL: u.String()}).bolt("INSERT INTO t VALUES (:n)"), numbered(1, 2)...) {
			fails(t, o.Err, topology.KindRetry, "may have happened")
		}
		r.await("SELECT COUNT(*) FROM t WHERE n = 1", "1")
	}, postgres, mysql)
}

func TestMissingFileIsNotCreatedUnasked(t *testing.T) {
	on(t, func(t *testing.T, r *rig) {
		path := filepath.Join(t.TempDir(), "shop #1 100%.db")
		count := r.with(database.Config{URL: "sqlite:" + path}).bolt("SELECT COUNT(*) AS n FROM sqlite_schema")
		fails(t, r.run(count, "{}")[0].Err, topology.KindUnavailable, path+" does not exist")
		r.gives(r.with(database.Config{URL: "sqlite://" + path, Create: true}).bolt("CREATE TABLE t (n INT)"), "{}", `{"rowsAffected":0}`)
		r.gives(count, "{}", `{"n":1}`)
		if err := os.Remove(path); err != nil {
			t.Fatal(err)
		}
		fails(t, r.run(count, "{}")[0].Err, topology.KindUnavailable, "does not exist")
	}, sqlite)
}
