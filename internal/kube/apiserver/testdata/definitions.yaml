# The definitions of the kinds in samples/custom.yaml.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      subresources: {status: {}, scale: {specReplicasPath: .spec.size, statusReplicasPath: .status.size}}
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            status: {type: object, properties: {size: {type: integer}}}
            spec:
              type: object
              required: [size, tier]
              x-kubernetes-validations:
                - {rule: self.size <= self.max, message: size must not exceed max}
                - {rule: "!has(self.port) || has(self.host)", messageExpression: "'a port needs a host'", fieldPath: .host, reason: FieldValueRequired}
              properties:
                size: {type: integer, format: int32, minimum: 1}
                max: {type: integer, default: 2}
                ratio: {type: number, minimum: 0, maximum: 1}
                tier: {type: string, enum: [gold, silver], default: silver}
                host: {type: string, maxLength: 63, pattern: "^[a-z.]+$"}
                port: {x-kubernetes-int-or-string: true}
                since: {type: string, format: date-time}
                note: {type: string, nullable: true}
                enabled: {type: boolean}
                tags: {type: array, minItems: 1, x-kubernetes-list-type: set, items: {type: string, minLength: 1}}
                listeners:
                  type: array
                  maxItems: 8
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [port, protocol]
                  items:
                    type: object
                    required: [port]
                    x-kubernetes-validations: [{rule: self.protocol == 'TCP' || has(self.name)}]
                    properties:
                      port: {type: integer, minimum: 1, maximum: 65535}
                      protocol: {type: string, enum: [TCP, UDP], default: TCP}
                      name: {type: string}
                limits: {type: object, additionalProperties: {type: integer, minimum: 0}}
                peer:
                  type: object
                  properties: {ip: {type: string, format: ipv4}, dns: {type: string}}
                  oneOf: [{required: [ip]}, {required: [dns]}]
                values: {x-kubernetes-preserve-unknown-fields: true}
                open:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties: {typed: {type: object, properties: {count: {type: integer}}}}
                template: {type: object, x-kubernetes-embedded-resource: true, x-kubernetes-preserve-unknown-fields: true}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: regions.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {kind: Region, plural: regions}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          x-kubernetes-validations: [{rule: "self.zones.all(z, z.name.startsWith(self.metadata.name))", message: a zone is named after its region}]
          properties:
            status: {type: object, properties: {phase: {type: string, enum: [Open, Closed]}}}
            zones:
              type: array
              maxItems: 8
              items: {type: object, properties: {name: {type: string, maxLength: 63}, weight: {type: integer}}}
