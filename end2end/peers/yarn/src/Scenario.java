import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.File;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.apache.hadoop.yarn.api.records.Resource;

/** The contents of scenario.json. Initial values are the defaults; unknown keys are refused. */
final class Scenario {
  /** Overrides conf/yarn-site.xml. */
  public Map<String, String> yarnSite = Map.of();
  public List<Label> labels = List.of();
  public List<Nodes> nodes = List.of();
  public List<Applications> applications = List.of();
  /** Submit all applications at once. Otherwise each entry settles before the next is submitted. */
  public boolean together;
  /** The pause between heartbeats after `ready`. */
  public long heartbeatMs = 1000;

  static Scenario read(String path) throws IOException {
    return new ObjectMapper().readValue(new File(path), Scenario.class);
  }

  static final class Label {
    public String name;
    public boolean exclusive = true;
  }

  enum NodeState { RUNNING, UNHEALTHY, LOST, DECOMMISSIONED }

  static class Size {
    public long memoryMb = 1024;
    public int vcores = 1;
    public long gpus;

    Resource resource() {
      Resource resource = Resource.newInstance(memoryMb, vcores);
      if (gpus > 0) {
        resource.setResourceValue("yarn.io/gpu", gpus);
      }
      return resource;
    }
  }

  static final class Nodes extends Size {
    public String name;
    public Integer count;
    public String label;
    public Map<String, String> attributes = Map.of();
    public NodeState state = NodeState.RUNNING;
  }

  static final class Containers extends Size {
    public int count = 1;
    /** Absent: the application's label. Empty, on tasks only: the default partition. */
    public String label;
  }

  static final class Applications {
    public String name;
    public Integer count;
    public String queue;
    public String user;
    public String label;
    public Containers am = new Containers();
    public List<Containers> containers = List.of();
  }

  /** With a count, `name-0`, `name-1`...; without one, `name`. */
  static List<String> names(String name, Integer count) {
    return count == null
        ? List.of(name)
        : IntStream.range(0, count).mapToObj(i -> name + "-" + i).toList();
  }
}
