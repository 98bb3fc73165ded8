apiVersion: v2
name: allot
description: A console for a cluster's labels and queues, and a second scheduler with quotas by pool
type: application
version: 0.1.0
appVersion: 0.1.0
