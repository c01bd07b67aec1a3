import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.flink.api.common.JobID;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.minicluster.MiniCluster;
import org.apache.flink.runtime.minicluster.MiniClusterConfiguration;
import org.apache.flink.streaming.api.environment.StreamExecutionEnvironment;
import org.apache.flink.table.api.TableDescriptor;
import org.apache.flink.table.api.bridge.java.StreamTableEnvironment;

/**
 * Flink's side of NEXMark. Each line of the standard input asks for one job, with these parts between tabs: a name for the
 * job, its query's file, the events, the side table, the output, and whether the source stays open at the end of its file.
 * The program prints "begin NAME" before it submits the job, and "end NAME" once that has finished.
 *
 * <p>All jobs share one local cluster, and a request that is repeated is not planned again. So a second run pays neither for
 * a start nor for compiling the query's code.
 */
public final class Main {
    private static final Pattern SET = Pattern.compile("SET '(.+)' = '(.+)'");
    private static final String LOOPBACK = "127.0.0.1";

    public static void main(String[] args) throws Exception {
        Configuration settings = Configuration.fromMap(Map.of("rest.address", LOOPBACK, "rest.bind-address", LOOPBACK, "rest.bind-port", "0",
            "jobmanager.bind-host", LOOPBACK, "taskmanager.bind-host", LOOPBACK, "taskmanager.host", LOOPBACK,
            "taskmanager.memory.managed.size", "512m"));
        // A job takes two slots, and the last job's may not be free yet.
        MiniCluster cluster = new MiniCluster(new MiniClusterConfiguration.Builder()
            .setConfiguration(settings).setCommonBindAddress(LOOPBACK).setNumSlotsPerTaskManager(8).build());
        cluster.start();
        Map<String, JobGraph> plans = new HashMap<>();
        BufferedReader requests = new BufferedReader(new InputStreamReader(System.in));
        try {
            for (String line; (line = requests.readLine()) != null; ) {
                String[] parts = line.split("\t");
                String request = line.substring(parts[0].length());
                if (!plans.containsKey(request)) {
                    plans.put(request, plan(Path.of(parts[1]), parts[2], parts[3], parts[4], Boolean.parseBoolean(parts[5])));
                }
                plans.get(request).setJobID(new JobID());
                System.out.println("begin " + parts[0]);
                cluster.executeJobBlocking(plans.get(request));
                System.out.println("end " + parts[0]);
            }
        } finally {
            cluster.close();
        }
    }

    private static JobGraph plan(Path query, String events, String side, String output, boolean staysOpen) throws Exception {
        String script = (Files.readString(query.resolveSibling("common.sql")) + Files.readString(query))
            .replaceAll("--.*", "")
            .replace("${EVENTS}'", events + (staysOpen ? "', 'source.monitor-interval' = '1 h'" : "'"))
            .replace("${TEMP}", System.getProperty("java.io.tmpdir"));
        Map<String, String> settings = new HashMap<>();
        List<String> statements = new ArrayList<>();
        for (String statement : script.strip().split(";")) {
            Matcher set = SET.matcher(statement.strip());
            if (set.matches()) {
                settings.put(set.group(1), set.group(2));
            } else {
                statements.add(statement);
            }
        }

        StreamExecutionEnvironment streams = StreamExecutionEnvironment.getExecutionEnvironment(Configuration.fromMap(settings));
        StreamTableEnvironment tables = StreamTableEnvironment.create(streams);
        tables.createTemporarySystemFunction("count_c", new Functions.CountC());
        tables.createTemporarySystemFunction("side_value", new Functions.SideValue(side));
        String select = statements.remove(statements.size() - 1);
        statements.forEach(tables::executeSql);
        TableDescriptor sink = TableDescriptor.forConnector("lines").option("path", output).build();
        tables.createStatementSet().addInsert(sink, tables.sqlQuery(select)).attachAsDataStream();
        return streams.getStreamGraph().getJobGraph();
    }
}
