package helm

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestReleasesShareWhatIsAlike(t *testing.T) {
	const text = `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Release.Name }} }, data: {a: b, b: "1", c: 1}}`
	c := files{"templates/a.yaml": text}.chart()
	one, two := render(t, c, release("releaseName: one")), render(t, c, release("releaseName: two"))
	cached := must(c.DecodeResult(must(two.Encode())))
	data := yamldoc.Field(one.Objects[0].Node, "data")
	if yamldoc.Field(two.Objects[0].Node, "data") != data || cached.Objects[0].Node != two.Objects[0].Node {
		t.Error("equal nodes are held twice")
	}
	equal(t, names(one)+" "+names(two), "managed:one managed:two")
	// The key b follows the value b.
	equal(t, string(must(yamldoc.JSON(yamldoc.With(data, yamldoc.Keys("b"), yamldoc.String("new"))))), `{"a":"b","b":"new","c":1}`)
	equal(t, string(must(yamldoc.JSON(data))), `{"a":"b","b":"1","c":1}`)
}
