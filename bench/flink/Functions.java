import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.flink.table.annotation.DataTypeHint;
import org.apache.flink.table.data.StringData;
import org.apache.flink.table.functions.FunctionContext;
import org.apache.flink.table.functions.ScalarFunction;

/** The queries' own functions. They use Flink's internal strings, which saves a conversion. */
public final class Functions {
    /** Counts the letter c, for q14. */
    public static final class CountC extends ScalarFunction {
        public long eval(@DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData text) {
            long count = 0;
            for (byte letter : text.toBytes()) {
                count += letter == 'c' ? 1 : 0;
            }
            return count;
        }
    }

    /** Looks a key up in q13's side table, which each task holds in memory. Flink's file connector has no lookup join. */
    public static final class SideValue extends ScalarFunction {
        private final String path;
        private transient Map<Long, StringData> values;

        public SideValue(String path) { this.path = path; }

        @Override
        public void open(FunctionContext context) throws Exception {
            values = new HashMap<>();
            ObjectMapper json = new ObjectMapper();
            for (String line : Files.readAllLines(Path.of(path))) {
                JsonNode row = json.readTree(line);
                values.put(row.get("key").asLong(), StringData.fromString(row.get("value").asText()));
            }
        }

        public @DataTypeHint(value = "STRING", bridgedTo = StringData.class) StringData eval(Long key) { return values.get(key); }
    }
}
