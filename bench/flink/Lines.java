import java.io.ByteArrayOutputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.Set;
import org.apache.flink.api.connector.sink2.Sink;
import org.apache.flink.api.connector.sink2.SinkWriter;
import org.apache.flink.configuration.ConfigOption;
import org.apache.flink.formats.common.TimestampFormat;
import org.apache.flink.formats.json.JsonFormatOptions.MapNullKeyMode;
import org.apache.flink.formats.json.JsonRowDataSerializationSchema;
import org.apache.flink.table.connector.ChangelogMode;
import org.apache.flink.table.connector.sink.DynamicTableSink;
import org.apache.flink.table.connector.sink.SinkV2Provider;
import org.apache.flink.table.data.RowData;
import org.apache.flink.table.factories.DynamicTableSinkFactory;
import org.apache.flink.table.types.logical.RowType;
import org.apache.flink.types.RowKind;

/**
 * The connector "lines" appends rows to a file in Flink's own JSON format. Flink's file connector takes neither an updating
 * result nor the null device. An update is written as its new row alone, as Gale writes it.
 */
public final class Lines implements DynamicTableSinkFactory {
    public String factoryIdentifier() { return "lines"; }
    public Set<ConfigOption<?>> requiredOptions() { return Set.of(); }
    public Set<ConfigOption<?>> optionalOptions() { return Set.of(); }

    public DynamicTableSink createDynamicTableSink(Context context) {
        return new Table(context.getCatalogTable().getOptions().get("path"), (RowType) context.getPhysicalRowDataType().getLogicalType());
    }

    private record Table(String path, RowType columns) implements DynamicTableSink {
        public ChangelogMode getChangelogMode(ChangelogMode requested) { return ChangelogMode.upsert(); }
        public DynamicTableSink copy() { return this; }
        public String asSummaryString() { return "lines"; }

        public SinkRuntimeProvider getSinkRuntimeProvider(DynamicTableSink.Context context) {
            String path = this.path; // the sink is serialized, and this record cannot be
            var json = new JsonRowDataSerializationSchema(columns, TimestampFormat.ISO_8601, MapNullKeyMode.FAIL, "", false, false);
            Sink<RowData> sink = task -> new Writer(path, json, task.asSerializationSchemaInitializationContext());
            return SinkV2Provider.of(sink);
        }
    }

    /** Each write to the file has whole lines, so several tasks can share it. */
    private static final class Writer implements SinkWriter<RowData> {
        private final ByteArrayOutputStream buffer = new ByteArrayOutputStream();
        private final JsonRowDataSerializationSchema json;
        private final FileOutputStream file;

        Writer(String path, JsonRowDataSerializationSchema json, JsonRowDataSerializationSchema.InitializationContext task) throws IOException {
            this.json = json;
            this.file = new FileOutputStream(path, true);
            try {
                json.open(task);
            } catch (Exception e) {
                throw new IOException(e);
            }
        }

        public void write(RowData row, SinkWriter.Context context) throws IOException {
            if (row.getRowKind() == RowKind.DELETE) {
                return; // no query takes a key away for good, so its next row follows
            }
            buffer.write(json.serialize(row));
            buffer.write('\n');
            if (buffer.size() >= 1 << 16) {
                flush(false);
            }
        }

        public void flush(boolean endOfInput) throws IOException {
            buffer.writeTo(file);
            buffer.reset();
        }

        public void close() throws IOException { file.close(); }
    }
}
