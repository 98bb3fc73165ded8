<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.resource-calculator</name><value>org.apache.hadoop.yarn.util.resource.DominantResourceCalculator</value></property>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>research</value></property>
  <property><name>yarn.scheduler.capacity.root.research.capacity</name><value>100</value></property>
  <property><name>yarn.scheduler.capacity.root.research.accessible-node-labels</name><value>gpu</value></property>
</configuration>
