package rig

import (
	"strings"
	"testing"
)

func TestFenceRefusesAndReports(t *testing.T) {
	f := startFence()
	if err := answers(f.server.URL + "/usage")(t.Context()); err == nil {
		t.Error("the fence answered a request")
	}
	if err := f.close(); err == nil || !strings.Contains(err.Error(), "/usage") {
		t.Errorf("close() = %v, want an error that names the request", err)
	}
}
