import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.NodeLabel;
import org.apache.hadoop.yarn.conf.YarnConfiguration;

/** A real ResourceManager with simulated nodes and applications, which heartbeat only when told to. */
final class SimulatedCluster {
  /** A request borrows a shared partition only after missing as many offers as there are nodes. */
  private static final int QUIET_ROUNDS = 20;

  private final PeerResourceManager rm = new PeerResourceManager();
  private final Map<NodeId, SimulatedNode> nodes = new LinkedHashMap<>();
  private final Map<String, SimulatedApplication> applications = new LinkedHashMap<>();

  /** Starts the ResourceManager and registers the nodes. It submits nothing. */
  SimulatedCluster(Scenario scenario, YarnConfiguration configuration) throws Exception {
    rm.init(configuration);
    rm.start();
    addNodes(scenario);
  }

  /** Submits the applications together, and returns once nothing more is placed. */
  void submit(List<Scenario.Applications> batch) throws Exception {
    for (Scenario.Applications spec : batch) {
      for (String name : Scenario.names(spec.name, spec.count)) {
        var application = new SimulatedApplication(rm, name, spec);
        application.submit();
        applications.put(name, application);
      }
    }
    awaitApplications();
    settle();
  }

  /** Kills the applications, and returns once the others have taken what they can of the room. */
  void kill(List<String> names) throws Exception {
    for (String name : names) {
      applications.remove(name).kill();
    }
    awaitApplications();
    settle();
  }

  SimulatedApplication application(String name) {
    return applications.get(name);
  }

  void heartbeat() throws Exception {
    heartbeatNodes();
    heartbeatApplications();
  }

  void stop() {
    rm.stop();
  }

  private void settle() throws Exception {
    settle("masters", false);
    heartbeatApplications();
    settle("tasks", true);
  }

  private void addNodes(Scenario scenario) throws Exception {
    Map<NodeId, Set<String>> labelsByHost = new HashMap<>();
    for (Scenario.Nodes spec : scenario.nodes) {
      for (String host : Scenario.names(spec.name, spec.count)) {
        var node = new SimulatedNode(rm, host, spec);
        nodes.put(node.id, node);
        if (spec.label != null) {
          labelsByHost.put(NodeId.newInstance(host, 0), Set.of(spec.label));
        }
      }
    }
    var labels = rm.getRMContext().getNodeLabelManager();
    labels.addToCluserNodeLabels(
        scenario.labels.stream().map(label -> NodeLabel.newInstance(label.name, label.exclusive)).toList());
    labels.replaceLabelsOnNode(labelsByHost);
    for (SimulatedNode node : nodes.values()) {
      node.register();
    }
    rm.awaitIdle();
  }

  /** Heartbeats until nothing more is placed, and prints the time the nodes' productive rounds took. */
  private void settle(String what, boolean withApplications) throws Exception {
    int before = rm.placedContainers();
    long nanos = 0;
    for (int quiet = 0; quiet < QUIET_ROUNDS; quiet++) {
      int placed = rm.placedContainers();
      long start = System.nanoTime();
      heartbeatNodes();
      if (rm.placedContainers() != placed) {
        nanos += System.nanoTime() - start;
        quiet = -1;
      } else if (withApplications) {
        heartbeatApplications();
      }
    }
    System.out.printf("placed %d %s in %d ms%n", rm.placedContainers() - before, what, nanos / 1_000_000);
  }

  private void heartbeatNodes() throws Exception {
    for (SimulatedNode node : nodes.values()) {
      node.heartbeat();
    }
    rm.awaitIdle();
  }

  private void heartbeatApplications() throws Exception {
    awaitApplications();
    for (SimulatedApplication application : applications.values()) {
      for (Container container : application.heartbeat()) {
        nodes.get(container.getNodeId()).start(container.getId());
      }
    }
    rm.awaitIdle();
  }

  private void awaitApplications() {
    PeerResourceManager.await("applications to be stored",
        () -> applications.values().stream().noneMatch(SimulatedApplication::inTransition));
    rm.awaitIdle();
  }
}
