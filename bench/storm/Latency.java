import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import org.apache.storm.Config;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;

/** Sends message n at n intervals from the start, through a bolt that passes it on to one that notes how long ago that was. */
final class Latency {
    static final long INTERVAL = 100_000; // ns
    static final long[] LATENCIES = new long[Main.TOTAL];
    static volatile long start;

    static long late(int n) {
        return System.nanoTime() - start - n * INTERVAL;
    }

    static void declare(TopologyBuilder builder, Config config) {
        config.setMaxSpoutPending(1000);
        config.put(Config.TOPOLOGY_PRODUCER_BATCH_SIZE, 1);
        builder.setSpout("clock", new Clock());
        builder.setBolt("pass", new Pass()).shuffleGrouping("clock");
        builder.setBolt("note", new Note()).shuffleGrouping("pass");
    }

    static final class Clock extends Numbered {
        @Override
        Object message(int n) {
            if (n == 0) {
                start = System.nanoTime();
            }
            for (long wait = -late(n); wait > 0; wait = -late(n)) {
                LockSupport.parkNanos(wait);
            }
            return n;
        }

        @Override
        String finish() {
            long[] sorted = Arrays.stream(LATENCIES, Main.WARM_UP, Main.TOTAL).sorted().toArray();
            if (sorted[0] <= 0) {
                Main.fail("a message never arrived");
            }
            return sorted[Main.MESSAGES / 2] / 1000 + " " + sorted[Main.MESSAGES / 100 * 99] / 1000;
        }
    }

    static final class Pass extends BaseBasicBolt {
        @Override
        public void execute(Tuple tuple, BasicOutputCollector collector) {
            collector.emit(tuple.getValues());
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("message"));
        }
    }

    static final class Note extends BaseBasicBolt {
        @Override
        public void execute(Tuple tuple, BasicOutputCollector collector) {
            int n = tuple.getInteger(0);
            if (LATENCIES[n] != 0) {
                Main.fail("message " + n + " arrived twice");
            }
            LATENCIES[n] = late(n);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
        }
    }
}
