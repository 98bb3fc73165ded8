import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.scheduler.QueueMetrics;
import org.apache.hadoop.yarn.util.resource.ResourceUtils;

/**
 * Obeys one JSON command for each line of standard input, answers each with a line `reply JSON`,
 * and ends with its input. Nodes heartbeat only during a command, so between two nothing changes.
 */
public final class DrivenPeer {
  enum Action {
    /** Replaces the ResourceManager with a new one, from the scenario's files as they are now. */
    START,
    /** Says whether a new ResourceManager accepts capacity-scheduler.xml as it is now. */
    VALIDATE,
    SUBMIT,
    KILL
  }

  static final class Command {
    public Action action;
    public Scenario.Applications application;
    public List<String> names;
  }

  private final String scenarioFile;
  private SimulatedCluster cluster;

  private DrivenPeer(String scenarioFile) {
    this.scenarioFile = scenarioFile;
  }

  public static void main(String[] args) {
    var json = new ObjectMapper();
    var peer = new DrivenPeer(args[0]);
    try (var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8))) {
      for (String line = input.readLine(); line != null; line = input.readLine()) {
        Object reply = peer.obey(json.readValue(line, Command.class));
        System.out.println("reply " + json.writeValueAsString(reply));
      }
    } catch (Throwable failure) {
      failure.printStackTrace();
      System.exit(1);
    }
    System.exit(0);
  }

  private Object obey(Command command) throws Exception {
    return switch (command.action) {
      case START -> {
        var scenario = Scenario.read(scenarioFile);
        cluster = new SimulatedCluster(scenario, reset(scenario.yarnSite));
        cluster.submit(scenario.applications);
        yield Map.of();
      }
      case VALIDATE -> Collections.singletonMap("refusal", validate(reset(Map.of())));
      case SUBMIT -> {
        cluster.submit(List.of(command.application));
        yield cluster.application(command.application.name).outcome();
      }
      case KILL -> {
        cluster.kill(command.names);
        yield Map.of();
      }
    };
  }

  /** The innermost cause of the ResourceManager's failure to initialise, or null. */
  private static String validate(YarnConfiguration configuration) {
    var rm = new PeerResourceManager();
    try {
      rm.init(configuration);
      return null;
    } catch (RuntimeException refusal) {
      Throwable cause = refusal;
      while (cause.getCause() != null) {
        cause = cause.getCause();
      }
      return cause.toString();
    } finally {
      rm.stop();
    }
  }

  /** Stops the ResourceManager, clears what Hadoop keeps in static fields, and names empty stores. */
  private YarnConfiguration reset(Map<String, String> yarnSite) throws IOException {
    if (cluster != null) {
      cluster.stop();
      cluster = null;
    }
    QueueMetrics.clearQueueMetrics();
    DefaultMetricsSystem.shutdown();
    DefaultMetricsSystem.setMiniClusterMode(true);

    var configuration = new YarnConfiguration();
    var stores = Files.createTempDirectory("stores").toUri();
    configuration.set(YarnConfiguration.FS_NODE_LABELS_STORE_ROOT_DIR, stores + "labels");
    configuration.set(YarnConfiguration.FS_NODE_ATTRIBUTE_STORE_ROOT_DIR, stores + "attributes");
    yarnSite.forEach(configuration::set);
    ResourceUtils.resetResourceTypes(configuration);
    return configuration;
  }
}
