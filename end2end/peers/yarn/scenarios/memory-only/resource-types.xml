<?xml version="1.0"?>
<!-- Hides conf/resource-types.xml: the memory-only calculator refuses other types. -->
<configuration/>
