# A file must define something, so this has a queue, and no nodes or work.
queues:
  - {name: team}
