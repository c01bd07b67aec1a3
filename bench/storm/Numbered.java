import java.util.Map;
import org.apache.storm.spout.SpoutOutputCollector;
import org.apache.storm.task.TopologyContext;
import org.apache.storm.topology.OutputFieldsDeclarer;
import org.apache.storm.topology.base.BaseRichSpout;
import org.apache.storm.tuple.Fields;
import org.apache.storm.tuple.Values;

/** A spout of a fixed number of messages, each of one field. */
abstract class Numbered extends BaseRichSpout {
    private SpoutOutputCollector collector;
    private int sent;
    private int acked;

    /** Waits until message n may go, and returns it. */
    abstract Object message(int n);

    /** Checks the result once all are acknowledged, and returns two latencies in microseconds. */
    abstract String finish();

    @Override
    public void open(Map<String, Object> conf, TopologyContext context, SpoutOutputCollector collector) {
        this.collector = collector;
    }

    @Override
    public void nextTuple() {
        if (sent < Main.TOTAL) {
            collector.emit(new Values(message(sent)), sent++);
        }
    }

    @Override
    public void ack(Object id) {
        if (++acked == Main.WARM_UP) {
            System.out.println("begin");
        } else if (acked == Main.TOTAL) {
            System.out.println("end " + finish());
        }
    }

    @Override
    public void fail(Object id) {
        Main.fail("message " + id + " failed");
    }

    @Override
    public void declareOutputFields(OutputFieldsDeclarer declarer) {
        declarer.declare(new Fields("message"));
    }
}
