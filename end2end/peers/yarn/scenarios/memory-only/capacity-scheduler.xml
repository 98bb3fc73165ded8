<?xml version="1.0"?>
<configuration>
  <!-- No resource calculator is named, so only memory counts. -->
  <property><name>yarn.scheduler.capacity.root.queues</name><value>batch,idle</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.queues</name><value>light,heavy</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.capacity</name><value>3w</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.maximum-capacity</name><value>50</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.light.capacity</name><value>1w</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.heavy.capacity</name><value>3w</value></property>
  <property><name>yarn.scheduler.capacity.root.batch.heavy.user-limit-factor</name><value>-1</value></property>
  <property><name>yarn.scheduler.capacity.root.idle.capacity</name><value>5w</value></property>
</configuration>
