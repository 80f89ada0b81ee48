package helm

import "testing"

func FuzzDecodeResult(f *testing.F) {
	c := files{"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: [1, '2', {}]}}"}.chart()
	f.Add(must(must(Render(f.Context(), c, release(""))).Encode()))
	f.Fuzz(func(t *testing.T, data []byte) {
		first, err := c.DecodeResult(data)
		if err != nil {
			return
		}
		second := must(c.DecodeResult(must(first.Encode())))
		equal(t, len(second.Objects), len(first.Objects))
		for i, o := range first.Objects {
			if second.Objects[i] != o {
				t.Errorf("object %d has changed on its way through the cache", i)
			}
		}
	})
}
