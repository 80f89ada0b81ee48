# Defaults
replicas: 1
image: {name: web, tag: "1.10"}
hosts: [a, b]
