# Text that means something in HTML or in a URL. Each is a node's name, the value of its label,
# and the id and user of the application that runs on it.
queues:
  - {name: &queue "<b>r&d/50%?#"}
nodes:
  - {name: &markup "</title></script><b>bold</b><!--", labels: {note: *markup}, resources: &size {cpu: 2}}
  - {name: &quotes "it's \"quoted\" &amp; \\", labels: {note: *quotes}, resources: *size}
  - {name: &percent "100% a%2Fb %zz", labels: {note: *percent}, resources: *size}
  - {name: &url "rack/7/../slot?a=b&c+d#e", labels: {note: *url}, resources: *size}
  - {name: &words "größe (α, β) 節点", labels: {note: *words}, resources: *size}
applications:
  - {id: *markup, user: *markup, queue: *queue, tasks: [{resources: &request {cpu: 1}, node: *markup}]}
  - {id: *quotes, user: *quotes, queue: *queue, tasks: [{resources: *request, node: *quotes}]}
  - {id: *percent, user: *percent, queue: *queue, tasks: [{resources: *request, node: *percent}]}
  - {id: *url, user: *url, queue: *queue, tasks: [{resources: *request, node: *url}]}
  - {id: *words, user: *words, queue: *queue, tasks: [{resources: *request, node: *words}]}
