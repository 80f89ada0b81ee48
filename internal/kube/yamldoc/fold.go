package yamldoc

import "go.yaml.in/yaml/v3"

// ScalarFold is Scalar for keys in any letter case.
func ScalarFold(n *yaml.Node, keys ...string) string { return Scalar(FieldFold(n, keys...)) }

// ItemsFold is Items for keys in any letter case.
func ItemsFold(n *yaml.Node, keys ...string) []*yaml.Node { return Items(FieldFold(n, keys...)) }
