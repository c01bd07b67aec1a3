import java.io.File;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.util.List;
import java.util.Map;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.storm.Config;
import org.apache.storm.LocalCluster;
import org.apache.storm.shade.org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.storm.shade.org.apache.zookeeper.server.ZooKeeperServer;
import org.apache.storm.topology.TopologyBuilder;

/** Storm's side of the workloads in ../inmemory, in one worker of a local cluster. */
public final class Main {
    static final int WARM_UP = Integer.parseInt(System.getenv("WARM_UP"));
    static final int MESSAGES = Integer.parseInt(System.getenv("MESSAGES"));
    static final int TOTAL = WARM_UP + MESSAGES;

    public static void main(String[] args) throws Exception {
        Configurator.setRootLevel(Level.ERROR);
        Config config = new Config();
        config.setNumWorkers(1);
        config.setNumAckers(1);
        config.setNumEventLoggers(0);
        config.setStatsSampleRate(0.001);
        config.put(Config.TOPOLOGY_DISABLE_LOADAWARE_MESSAGING, true);
        TopologyBuilder builder = new TopologyBuilder();
        if (System.getenv("WORKLOAD").equals("words")) {
            Words.declare(builder, config);
        } else {
            Latency.declare(builder, config);
        }
        LocalCluster cluster = new LocalCluster.Builder().withSupervisors(1).withPortsPerSupervisor(1).withDaemonConf(Map.of(
            Config.STORM_ZOOKEEPER_SERVERS, List.of("127.0.0.1"), Config.STORM_ZOOKEEPER_PORT, zooKeeper(),
            Config.STORM_LOCAL_HOSTNAME, "127.0.0.1")).build();
        cluster.submitTopology("bench", config, builder.createTopology());
        Thread.sleep(Long.MAX_VALUE);
    }

    /** Starts one on loopback, and returns its port. The local cluster's own would listen on every address. */
    private static int zooKeeper() throws Exception {
        File data = Files.createTempDirectory("zookeeper").toFile();
        ServerCnxnFactory factory = ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 0);
        factory.startup(new ZooKeeperServer(data, data, 2000));
        return factory.getLocalPort();
    }

    static void fail(String why) {
        System.out.println(why);
        Runtime.getRuntime().halt(1);
    }
}
