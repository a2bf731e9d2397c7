import java.util.Map;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** A hosted cluster's rules, for topics whose names start with "hosted". */
public class SizePolicy implements CreateTopicPolicy {
    public void validate(RequestMetadata request) {
        if (!request.topic().startsWith("hosted")) return;
        if (Long.parseLong(request.configs().getOrDefault("max.message.bytes", "0")) > 5_000_000)
            throw new PolicyViolationException("records are too large");
        if (request.configs().containsKey("retention.bytes"))
            throw new PolicyViolationException("retention.bytes is fixed");
        if (request.numPartitions() > 10)
            throw new PolicyViolationException("at most 10 partitions");
    }

    public void configure(Map<String, ?> settings) {}

    public void close() {}
}
