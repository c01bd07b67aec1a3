package codec

import (
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/galestream/gale/integration/tlsconfig"
	"github.com/galestream/gale/topology"
	"github.com/galestream/gale/topology/setting"
)

const (
	formatJSON     = string(topology.FormatJSON)
	formatText     = string(topology.FormatText)
	formatBytes    = string(topology.FormatBytes)
	formatAvro     = "avro"
	formatProtobuf = "protobuf"
)

// Registry is the settings of a Confluent schema registry. The zero Registry is none.
type Registry struct {
	URL      string           `gale:"url,url" doc:"The registry's address, such as https://registry.example.com, with no query."`
	Username string           `gale:"username" doc:"The user name or API key, for basic authentication."`
	Password string           `gale:"password,secret" doc:"The password or API secret."`
	TLS      tlsconfig.Config `gale:"tls" doc:"The TLS settings for https."`
}

// Schema says which schema the keys, or the values, have.
type Schema struct {
	File        string   `gale:"file,path" doc:"An .avsc or .proto file."`
	ImportPaths []string `gale:"import_paths,path" doc:"The folders in which a .proto file's imports are found. Its own folder is searched last."`
	Message     string   `gale:"message" doc:"The name of the Protobuf message, where the schema has several."`
	Subject     string   `gale:"subject" doc:"The registry's subject to write with. The default is TOPIC-key or TOPIC-value."`
	Register    bool     `gale:"register" doc:"Register the file under the subject if it is not there yet."`

	// Files reads File and its imports.
	Files setting.ReadFile
}

// Check implements [setting.Checker].
func (r Registry) Check() (problems setting.Problems) {
	if r == (Registry{}) {
		return nil
	}
	u, err := url.Parse(r.URL)
	switch {
	case r.URL == "":
		problems.Addf("url", "is required")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsAny(r.URL, "?#"):
		problems.Addf("url", "must be an http:// or https:// URL with a host, and no ? or #; give a login as username and password")
	case u.User != nil && r.Username != "":
		problems.Addf("url", "has a user name, and username is set too; keep one of them")
	case u.Scheme == "http" && r.TLS != (tlsconfig.Config{}):
		problems.Addf("url", "must start with https:// for the tls settings to apply")
	}
	if r.Password != "" && r.Username == "" {
		problems.Addf("username", "is required with a password")
	}
	return problems
}

// Check says why a format cannot be read, or written, with these settings. It
// does no I/O, and leaves the registry's own settings to [Registry.Check].
func Check(format string, schema Schema, registry Registry, writing bool) error {
	hasFile, hasRegistry := schema.File != "", registry.URL != ""
	switch format {
	case formatAvro, formatProtobuf:
		if !hasFile && !hasRegistry {
			return fmt.Errorf("the format %s needs a schema file or a registry", format)
		}
	case formatJSON:
		if hasFile {
			return errors.New("a schema file is for the formats avro and protobuf, and the format is json")
		}
	case formatText, formatBytes:
		if hasFile || schema.Subject != "" {
			return fmt.Errorf("the format %s has no schema; remove the schema, or use avro or protobuf", format)
		}
	default:
		return fmt.Errorf("the format must be json, text, bytes, avro or protobuf, not %q", format)
	}
	switch {
	case format != formatProtobuf && (schema.Message != "" || len(schema.ImportPaths) > 0):
		return fmt.Errorf("a schema's message and import_paths are for the format protobuf, and the format is %s", format)
	case len(schema.ImportPaths) > 0 && !hasFile:
		return errors.New("a schema's import_paths need its file")
	case !writing && (schema.Subject != "" || schema.Register):
		return errors.New("a schema's subject and register are for writing; a record that is read names its own schema")
	case !writing && hasRegistry && (hasFile || schema.Message != ""):
		return errors.New("with a registry each record names its own schema; remove the schema, or remove the registry to read bare records with a file")
	case schema.Subject != "" && !hasRegistry:
		return errors.New("a schema's subject needs a registry")
	case schema.Register && (!hasFile || !hasRegistry):
		return errors.New("a schema's register needs its file and a registry")
	}
	return nil
}
