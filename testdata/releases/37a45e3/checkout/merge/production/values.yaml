replicas: 3
image: {tag: "1.20"}
hosts: [c]
