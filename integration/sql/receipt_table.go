package sql

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/galestream/gale/integration/sql/query"
	"github.com/galestream/gale/topology/receipt"
	"github.com/galestream/gale/topology/value"
)

// dialects has the pieces of SQL for gale_receipts that differ between the databases.
var dialects = map[query.Dialect]struct {
	// where gives the schema that the table belongs in, and the user as GRANT spells it.
	where, quote string
	// columnText is the type of a column of text that is compared exactly, with %d for its length.
	columnText, columnBytes, tableOptions string
	orReplace, forShare                   string
}{
	query.Postgres: {
		where: "SELECT current_schema() AS place, quote_ident(current_user) AS grantee", quote: `"`,
		columnText: "VARCHAR(%d)", columnBytes: "BYTEA", orReplace: "ON CONFLICT (bolt, name) DO UPDATE SET data = excluded.data", forShare: "FOR SHARE",
	},
	query.MySQL: {
		where: "SELECT DATABASE() AS place, CONCAT('`', REPLACE(CURRENT_USER(), '@', '`@`'), '`') AS grantee", quote: "`",
		columnText: "VARCHAR(%d) COLLATE ascii_bin", columnBytes: "LONGBLOB", tableOptions: " ENGINE = InnoDB",
		orReplace: "ON DUPLICATE KEY UPDATE data = VALUES(data)", forShare: "LOCK IN SHARE MODE",
	},
	query.SQLite: { // whose one writer has the whole file locked
		where: "SELECT 'main' AS place", quote: `"`,
		columnText: "VARCHAR(%d)", columnBytes: "BLOB", orReplace: "ON CONFLICT (bolt, name) DO UPDATE SET data = excluded.data",
	},
}

// maxBoltBytes is the length of the longest "topology/bolt".
const maxBoltBytes = 129

// receiptTable has the statements on gale_receipts. They name its schema, since the user's query
// comes before them in the transaction, and may choose another.
type receiptTable struct {
	create, store, lock, remove, list *query.Query
	// advice is for a user who may not create or change the table.
	advice string
}

// newReceiptTable takes the row that the dialect's query where has given.
func newReceiptTable(dialect query.Dialect, where value.Value) (_ *receiptTable, err error) {
	d := dialects[dialect]
	schema, known := where.Get("place").Text()
	if !known {
		return nil, errors.New("exactly_once needs a database or schema for its table gale_receipts; name one in the url")
	}
	name := d.quote + strings.ReplaceAll(schema, d.quote, d.quote+d.quote) + d.quote + ".gale_receipts"
	parse := func(text string) *query.Query {
		q, problem := query.Parse(text, dialect)
		err = cmp.Or(err, problem)
		return q
	}
	create := fmt.Sprintf("CREATE TABLE IF NOT EXISTS %s (bolt %s, name %s, data %s NOT NULL, PRIMARY KEY (bolt, name))%s",
		name, fmt.Sprintf(d.columnText, maxBoltBytes), fmt.Sprintf(d.columnText, receipt.MaxKeyBytes), d.columnBytes, d.tableOptions)
	t := &receiptTable{
		create: parse(create),
		store:  parse("INSERT INTO " + name + " (bolt, name, data) VALUES (:bolt, :name, :data) " + d.orReplace),
		lock:   parse("SELECT name FROM " + name + " WHERE bolt = :bolt AND name = :name " + d.forShare),
		remove: parse("DELETE FROM " + name + " WHERE bolt = :bolt AND name = :name"),
		list:   parse("SELECT name, data FROM " + name + " WHERE bolt = :bolt ORDER BY name"),
		advice: "exactly_once cannot make or use its table; have an administrator run: " + create + ";",
	}
	if grantee, known := where.Get("grantee").Text(); known {
		t.advice += " GRANT SELECT, INSERT, UPDATE, DELETE ON " + name + " TO " + grantee + ";"
	}
	return t, err
}
