apiVersion: example.com/v1
kind: Widget
metadata: {name: web, namespace: default, labels: {app: web}, annotations: {example.com/owner: shop}, finalizers: [example.com/keep]}
spec:
  size: 3
  max: 5
  ratio: 0.5
  tier: gold
  host: shop.example.com
  port: http
  since: "2030-01-31T12:00:00Z"
  note: optional
  enabled: true
  tags: [new, sale]
  listeners: [{port: 80}, {port: 53, protocol: UDP, name: dns}]
  limits: {cpu: 2}
  peer: {ip: 192.0.2.1}
  values: {image: {tag: latest}, list: [{a: b}]}
  open: {typed: {count: 1}, other: kept}
  template: {apiVersion: v1, kind: ConfigMap, metadata: {name: inner, labels: {app: web}}, data: {a: b}}
status: {size: 3}
---
apiVersion: example.com/v1
kind: Region
metadata: {name: west}
zones: [{name: west-a, weight: 1}]
status: {phase: Open}
