<?xml version="1.0"?>
<configuration>
  <property><name>yarn.scheduler.capacity.resource-calculator</name><value>org.apache.hadoop.yarn.util.resource.DominantResourceCalculator</value></property>
  <property><name>yarn.scheduler.capacity.legacy-queue-mode.enabled</name><value>false</value></property>
  <property><name>yarn.scheduler.capacity.root.queues</name><value>fixed,share,teams,blend</value></property>

  <property><name>yarn.scheduler.capacity.root.fixed.queues</name><value>small,rest</value></property>
  <property><name>yarn.scheduler.capacity.root.fixed.capacity</name><value>[memory=20480,vcores=20]</value></property>
  <property><name>yarn.scheduler.capacity.root.fixed.maximum-capacity</name><value>[memory=40960,vcores=30]</value></property>
  <property><name>yarn.scheduler.capacity.root.fixed.accessible-node-labels.gpu.capacity</name><value>[memory=16384,vcores=4,yarn.io/gpu=2]</value></property>
  <property><name>yarn.scheduler.capacity.root.fixed.accessible-node-labels.gpu.maximum-capacity</name><value>[memory=32768,vcores=8,yarn.io/gpu=3]</value></property>
  <property><name>yarn.scheduler.capacity.root.fixed.small.capacity</name><value>[memory=4096,vcores=4]</value></property>
  <property><name>yarn.scheduler.capacity.root.fixed.small.maximum-capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.fixed.rest.capacity</name><value>1w</value></property>
  <property><name>yarn.scheduler.capacity.root.fixed.rest.accessible-node-labels.gpu.capacity</name><value>1w</value></property>

  <property><name>yarn.scheduler.capacity.root.share.capacity</name><value>25</value></property>
  <property><name>yarn.scheduler.capacity.root.share.maximum-capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.share.accessible-node-labels.gpu.capacity</name><value>50</value></property>

  <!-- A second child, of weight 3, is created on demand. -->
  <property><name>yarn.scheduler.capacity.root.teams.queues</name><value>listed</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.capacity</name><value>3w</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.auto-queue-creation-v2.enabled</name><value>true</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.auto-queue-creation-v2.leaf-template.capacity</name><value>3w</value></property>
  <property><name>yarn.scheduler.capacity.root.teams.listed.capacity</name><value>1w</value></property>

  <!-- It has capacity on gpu, and no access to it. -->
  <property><name>yarn.scheduler.capacity.root.blend.capacity</name><value>[memory=25%,vcores=1w]</value></property>
  <property><name>yarn.scheduler.capacity.root.blend.accessible-node-labels</name><value>ssd</value></property>
  <property><name>yarn.scheduler.capacity.root.blend.accessible-node-labels.gpu.capacity</name><value>25</value></property>
</configuration>
