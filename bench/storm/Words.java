import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.storm.Config;
import org.apache.storm.task.ShellBolt;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.BasicOutputCollector;
import org.apache.storm.topology.IRichBolt;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.TopologyBuilder;
import org.apache.storm.topology.base.BaseBasicBolt;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Tuple;
import org.apache.storm.tuple.Values;

/** Splits sentences, and counts their words by a fields grouping. Every tuple is anchored and acknowledged. */
final class Words {
    static final int VOCABULARY = 1000;
    static final int SENTENCE_WORDS = 10;
    static final String[] SENTENCES = IntStream.range(0, VOCABULARY)
        .mapToObj(i -> IntStream.range(0, SENTENCE_WORDS).mapToObj(j -> "word" + (i + 97 * j) % VOCABULARY).collect(Collectors.joining(" ")))
        .toArray(String[]::new);
    static final List<Map<String, int[]>> COUNTS = new CopyOnWriteArrayList<>();

    static void declare(TopologyBuilder builder, Config config) {
        config.setMaxSpoutPending(2000);
        String script = System.getenv("BENCH_SCRIPT");
        if (script == null) { // with batches, a topology that has a ShellBolt stalls
            config.put(Config.TOPOLOGY_PRODUCER_BATCH_SIZE, 100);
        }
        builder.setSpout("sentences", new Sentences());
        (script == null ? builder.setBolt("split", new Split()) : builder.setBolt("split", new ShellSplit(script))).shuffleGrouping("sentences");
        builder.setBolt("count", new Count(), 2).fieldsGrouping("split", new Fields("word"));
    }

    static final class Sentences extends Numbered {
        @Override
        Object message(int n) {
            return SENTENCES[n % VOCABULARY];
        }

        @Override
        String finish() {
            int want = Main.TOTAL / VOCABULARY * SENTENCE_WORDS;
            if (COUNTS.stream().flatMap(counts -> counts.values().stream()).filter(n -> n[0] == want).count() != VOCABULARY) {
                Main.fail("some word was not counted " + want + " times");
            }
            return "0 0";
        }
    }

    static final class Split extends BaseBasicBolt {
        @Override
        public void execute(Tuple tuple, BasicOutputCollector collector) {
            for (String word : tuple.getString(0).split(" ")) {
                collector.emit(new Values(word));
            }
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("word"));
        }
    }

    static final class ShellSplit extends ShellBolt implements IRichBolt {
        ShellSplit(String script) {
            super("python3", script);
            changeChildCWD(false);
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
            declarer.declare(new Fields("word"));
        }

        @Override
        public Map<String, Object> getComponentConfiguration() {
            return null;
        }
    }

    static final class Count extends BaseBasicBolt {
        private final Map<String, int[]> counts = new HashMap<>();

        @Override
        public void prepare(Map<String, Object> conf, TopologyContext context) {
            COUNTS.add(counts);
        }

        @Override
        public void execute(Tuple tuple, BasicOutputCollector collector) {
            counts.computeIfAbsent(tuple.getString(0), word -> new int[1])[0]++;
        }

        @Override
        public void declareOutputFields(OutputFieldsDeclarer declarer) {
        }
    }
}
