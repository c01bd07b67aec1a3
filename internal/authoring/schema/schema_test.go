package schema_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/galestream/gale/cmd"
	"github.com/galestream/gale/internal/authoring/schema"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
	"github.com/galestream/gale/topology/value"
)

func TestAcceptsEveryValidTopologyInTheRepository(t *testing.T) {
	t.Parallel()
	j := newJudge(t, cmd.Builtins())
	specs := j.validInRepository()
	for _, spec := range specs {
		if err := j.bySchema(spec); err != nil {
			t.Errorf("%s in %s: %v", spec.Name, spec.File, err)
		}
	}
	if t.Logf("%d topologies", len(specs)); len(specs) < 25 {
		t.Error("some were not found")
	}
}

// least has an entry of each built-in type, with the least that makes it valid.
var least = map[string][]string{
	"integrations": {
		`type: http, url: "http://h"`, `type: kafka, brokers: ["h:1"]`, `type: rabbitmq, url: "amqp://h"`,
		`type: sms, account: a, token: t`, `type: smtp, url: "smtp://h"`, `type: sql, url: "sqlite:db"`, `type: nats, url: "nats://h"`,
	},
	"spouts": {
		`type: cron, schedule: "@daily"`, `type: file, path: in`, `type: http`, `type: kafka, integration: kafka, topics: t`,
		`type: rabbitmq, integration: rabbitmq, queue: q`, `type: start`, `type: shell, command: [cat]`, `type: nats, integration: nats, subject: s`,
	},
	"bolts": {
		`type: discard`, `type: email, integration: smtp, from: a@b.c, to: a@b.c, subject: s, text: t`, `type: file, path: out`,
		`type: filter, routes: [{stream: s}]`, `type: http, integration: http`, `type: jq, query: .`, `type: kafka, integration: kafka, topic: t`,
		`type: log`, `type: rabbitmq, integration: rabbitmq, routing_key: k`, `type: script, script: "function processRow() {}"`,
		`type: sms, integration: sms, from: "+15005550006", to: "+15005550001", text: t`, `type: sql, integration: sql, query: select 1`,
		`type: window, size: 1m, aggregate: {n: {count: .}}`, `type: dedupe`, `type: throttle, per: 1m`, `type: delay, for: 1m`,
		`type: match, key: .time, inputs: [a, b]`, `type: table, key: .time, rows: a, value: ., into: v, inputs: [a, b]`,
		`type: shell, command: [cat]`, `type: nats, integration: nats, subject: s`,
	},
}

// around returns a file whose last entry of a section is x, with these settings. The
// file has the spouts a and b, the integration that the settings name, and a reader for a spout.
func around(section, settings string) string {
	entries := map[string]string{"spouts": "a: {type: start}, b: {type: start}, "}
	for _, integration := range least["integrations"] {
		if name, _, _ := strings.Cut(strings.TrimPrefix(integration, "type: "), ","); strings.Contains(settings, "integration: "+name) {
			entries["integrations"] = name + ": {" + integration + "}, "
		}
	}
	if section == "spouts" {
		entries["bolts"] = "y: {type: discard, inputs: [x]}"
	}
	entries[section] += "x: {" + settings + "}"
	text := "name: t\n"
	for key, section := range entries {
		text += key + ": {" + section + "}\n"
	}
	return text
}

// Each setting of each type gets values of every shape, whether or not the type has it.
func TestNeverRefusesWhatGaleAccepts(t *testing.T) {
	t.Parallel()
	j := newJudge(t, cmd.Builtins())
	probes := value.MustParse(`[null, "", 0, 2, "2", 1.5, true, false, "True", "5s", "1.5 MiB", "a", "${A}", "function tick() {}",
		[], ["a"], [200], {}, {"a": "b"}, {"a": null}, {"js": "1"}, {"ttl": "1h"}, {"caught_up": true}, {"bearer": "${A}"}]`)
	all, ofSpouts, ofBolts := topology.CommonSettings()
	common := map[string][]setting.Field{"spouts": slices.Concat(all, ofSpouts), "bolts": slices.Concat(all, ofBolts)}
	counts := map[string]int{"integrations": len(j.registry.Integrations()), "spouts": len(j.registry.Spouts()), "bolts": len(j.registry.Bolts())}
	for section, entries := range least {
		if len(entries) != counts[section] {
			t.Errorf("least has %d %s of %d", len(entries), section, counts[section])
		}
		for i, settings := range entries {
			if section == "bolts" && !strings.Contains(settings, "inputs") {
				settings += ", inputs: [{from: a, grouping: global}]"
			}
			j.agree(true, around(section, settings))
			spec, err := topology.Parse("t.yaml", []byte(around(section, settings)))
			check(t, err)
			x := &sections(spec)[section][len(sections(spec)[section])-1]
			valid := x.Settings
			definition := j.at("definitions/" + strings.TrimSuffix(section, "s") + "." + valid.Get("type").Plain())
			names := map[string]bool{}
			for name, property := range definition.Get("properties").Members() {
				names[name] = i == 0 || property.Get("$ref").IsNull() // what types share is tried once
			}
			for _, f := range common[section] {
				if _, has := names[f.Name]; !has {
					names[f.Name] = true
				}
			}
			for name, tried := range names {
				for _, probe := range probes.Elements() {
					if x.Settings = valid.With(name, probe); tried && j.byGale(spec) == nil && j.bySchema(spec) != nil {
						t.Errorf("%s: the schema refuses %s: %s in {%s}", section, name, probe.JSON(), settings)
					}
				}
			}
		}
	}
}

func TestShortFormsAndVariables(t *testing.T) {
	j := newJudge(t, cmd.Builtins())
	for section, cases := range map[string][]string{
		"integrations": {`type: smtp, url: "${URL}", starttls: "${TLS:-never}"`},
		"spouts": {
			`type: http, auth: none`, `type: http, auth: {stripe: "${S}", tolerance: 1m}, max_body: 1024`,
			`type: file, path: in, format: "${FORMAT}", id: {js: "row.body"}, after: a.end, until: {records: 1e3}`,
		},
		"bolts": {
			`type: log, inputs: a`, `type: log, inputs: [a.end, {from: b, fields: time, durable: true, max_backlog: 1GB}]`,
			`type: log, inputs: [a, b], join: true`, `type: log, inputs: [a, b], join: {key: .time, within: 1h30m}`, `type: log, inputs: [a, b], join: {within: 1d12h}`,
			`type: jq, query: ., inputs: [{from: a, grouping: global}], state: true, join: false`,
			`type: jq, query: {jq: .}, streams: {one: [a], two: null}, stream: one, checks: .a, title: "$${A}"`,
			`type: log, value: {jq: [1], other: [{js: "1"}, "${A} {{ .a }}", null]}`,
			"type: script, script: 'function processRow(n) { return {n: `${n}`} }'",
			`type: window, inputs: a, count: 4, slide: 2, aggregate: {a: {count: .}, b: {sum: .time}, c: {min: .time}, d: {max: .time}, e: {avg: .time}, f: {first: .}, g: {last: .}, h: {collect: {js: row}}}`,
			`type: window, inputs: a, size: 1m, slide: 10s`, `type: window, inputs: a, size: 3mo, slide: 1mo, timezone: Europe/Berlin, emit: 10s`,
			`type: window, inputs: a, emit: each, state: {ttl: 1h}, aggregate: {a: {distinct: .}, b: {percentile: .time, at: 99.9}, c: {top: ., by: {js: row.time}, n: 3}}`,
		},
	} {
		for _, settings := range cases {
			j.agree(true, around(section, settings))
		}
	}
}

func TestRefusesMistakes(t *testing.T) {
	j := newJudge(t, cmd.Builtins())
	for _, text := range []string{
		"spouts: {a: {type: start}}", "name: t", "name: my topology\nspouts: {a: {type: start}}",
		"name: t\nspouts: {a: {type: start}}\nbolt: {}", "name: t\nspouts: {my-spout: {type: start}}", "name: t\nspouts: {a: start}",
	} {
		j.agree(false, text)
	}
	for section, cases := range map[string][]string{
		"integrations": {`type: http`, `type: http, url: ""`, `type: kafka, brokers: []`, `type: http, url: "http://h", tls: {verify: true}`, `type: http, url: "http://h", title: t`},
		"spouts": {
			`path: in`, `type: File, path: in`, `type: file`, `type: file, path: null`, `type: file, path: [in]`, `type: file, path: in, format: xml`,
			`type: file, path: in, parallelism: 2`, `type: start, inputs: [a]`, `type: start, max_pending: 0`, `type: cron, schedule: "@daily", until: {caught_up: true}`,
			`type: rabbitmq, queue: q`, `type: http, auth: open`, `type: http, auth: {bearer: a, github: b}`, `type: http, max_body: 1 lot`,
			`type: http, auth: {bearer: "${A}", github: "${B}"}`, `type: http, auth: {stripe: "${S}", within: 1m}`,
		},
		"bolts": {
			`type: log, input: [a]`, `type: log, path: out`, `type: log, inputs: {from: a}`, `type: log, inputs: [{stream: s}]`, `type: log, inputs: [a/end]`,
			`type: log, inputs: [{from: a, grouping: random}]`, `type: log, inputs: [{from: a, grouping: fields}]`,
			`type: log, parallelism: 1025`, `type: log, parallelism: 1.5`, `type: log, parallelism: "${N}"`, `type: log, title: "${T}"`, `type: log, response: "${R}"`,
			`type: log, timeout: 30`, `type: log, timeout: 1w`, `type: log, timeout: 1h1d`, `type: log, timeout: -1s`, `type: log, retry: 3`, `type: log, dead_letter: no`,
			`type: log, concurrency: 2`, `type: log, integration: http`, `type: log, checks: [.a]`, `type: log, script: "function processRow() {}"`,
			`type: log, inputs: [a, b], join: yes`, `type: log, inputs: [a, b], join: {on: .a}`, `type: log, value: {a: {jq: [1]}}`,
			`type: script`, `type: script, script: "function processRow() {}", script_file: a.js`,
			`type: jq, query: {a: .b}`, `type: jq, query: ., streams: [one]`, `type: filter, routes: [{when: .a}]`, `type: filter, routes: {stream: s}`,
			`type: sms, integration: sms, from: "+15005550006", to: null, text: t`, `type: sql, integration: sql, query: [select 1]`,
			`type: window, inputs: a, size: 1m, aggregate: {n: {median: .}}`, `type: window, inputs: a, size: 1m, slide: often`, `type: delay, inputs: a, for: 1m, state: {ttl: 1h}`,
			`type: window, inputs: a, size: 1y`, `type: window, inputs: a, emit: always`, `type: window, inputs: a, size: 1m, aggregate: {n: {at: 5}}`,
		},
	} {
		for _, settings := range cases {
			j.agree(false, around(section, settings))
		}
	}
}

func TestAnnotations(t *testing.T) {
	j := newJudge(t, cmd.Builtins())
	for path, want := range map[string]string{
		"spout.rabbitmq/properties/integration/x-gale-integration": `"rabbitmq"`,
		"spout.rabbitmq/properties/park_after/x-gale-kind":         `"duration"`,
		"spout.rabbitmq/properties/park_after/default":             `"5m"`,
		"spout.file/properties/max_pending/default":                `16384`,
		"spout.file/properties/path/x-gale-kind":                   `"path"`,
		"spout.http/properties/max_body/x-gale-kind":               `"size"`,
		"spout.http/properties/auth/x-gale-secret":                 `true`,
		"integration.sms/properties/token/x-gale-kind":             `"secret"`,
		"bolt.file/properties/sync/default":                        `true`,
		"bolt.file/properties/format/x-gale-enum":                  `["json","text","csv"]`,
		"bolt.email/properties/to/x-gale-items":                    `"value"`,
		"bolt.email/properties/script":                             `null`,
		"bolt.jq/properties/query/x-gale-kind":                     `"selector"`,
		"bolt.jq/properties/streams/x-gale-kind":                   `"streams"`,
		"bolt.jq/properties/concurrency":                           `null`,
		"common.bolt.inputs/x-gale-kind":                           `"inputs"`,
		"common.bolt.script/x-gale-kind":                           `"script"`,
		"common.bolt.tick/x-gale-min":                              `"10ms"`,
		"common.bolt.retry/x-gale-order":                           `["attempts","backoff","max_backoff","max_wait"]`,
		"spout.rabbitmq/x-gale-summary":                            `"Consumes a RabbitMQ queue, and acknowledges each message when all that derives from it is done."`,
	} {
		if got := j.at("definitions/" + path); !value.Equal(got, value.MustParse(want)) {
			t.Errorf("%s is %s, want %s", path, got.JSON(), want)
		}
	}
	text := schema.Topology(j.registry)
	if bytes.Contains(text, []byte("x-gale-custom")) {
		t.Error("a built-in setting has no shape; give its type one with setting.Shaped")
	}
	if !bytes.Equal(text, schema.Topology(cmd.Builtins())) {
		t.Error("the schema differs from one call to the next")
	}
}

type paint struct {
	Colour colour   `gale:"colour,required" doc:"What to paint with."`
	Mood   mood     `gale:"mood"`
	Coats  int      `gale:"coats" enum:"1,2"`
	Brand  string   `gale:"brand,required"`
	Key    string   `gale:"key,secret"`
	Under  *paint   `gale:"under"`
	Trays  []string `gale:"trays"`
}

func (paint) BoltInfo() topology.BoltInfo {
	return topology.BoltInfo{Type: "acme/paint it", Doc: "Paints. Twice."}
}

func (p paint) Streams() (streams []topology.Stream) {
	for _, tray := range p.Trays {
		streams = append(streams, topology.Stream{Name: tray})
	}
	return streams
}

func (paint) Open(context.Context, *topology.Task) (topology.Bolt, error) {
	return nil, errors.ErrUnsupported
}

type mood struct{}

func (*mood) DecodeSetting(value.Value, setting.Expander) error { return nil }
func (*mood) EncodeSetting() value.Value                        { return value.Null }
func (*mood) SettingType() string                               { return "mood" }

type colour struct{ mood }

func (*colour) SettingSchema() value.Value { return value.MustParse(`{"enum": ["red"]}`) }

func (*colour) DecodeSetting(v value.Value, _ setting.Expander) error {
	if v.Plain() != "red" {
		return errors.New("must be red")
	}
	return nil
}

func TestAProgramsOwnTypes(t *testing.T) {
	registry := topology.NewRegistry()
	registry.AddBolt(paint{Brand: "acme", Key: "hunter2-hunter2"})
	j := newJudge(t, registry)
	for settings, valid := range map[string]bool{
		`colour: red`: true, `colour: red, mood: [{a: 1}], coats: 2, under: {colour: red, brand: b}`: true,
		`colour: red, trays: [a], checks: [.a]`: true,
		`colour: blue`:                          false, `mood: 1`: false, `colour: red, coats: 3`: false, `colour: red, color: red`: false,
	} {
		j.agree(valid, "name: t\nbolts: {x: {type: acme/paint it, "+settings+"}}")
	}
	j.agree(false, "name: t\nspouts: {a: {type: start}}")
	if brand := j.at("definitions").Get("bolt.acme/paint it").Get("properties").Get("brand"); brand.Get("default").Plain() != "acme" {
		t.Errorf("the prototype's brand is no default: %s", brand.JSON())
	}
	if strings.Contains(j.document.JSON(), "hunter2") {
		t.Error("the schema has the prototype's secret")
	}
}
