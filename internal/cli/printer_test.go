package cli

import "testing"

func TestPlainEscapesWhatDrivesOrReordersATerminal(t *testing.T) {
	if got, want := plain("é\n\x1b[2J\u202elmay.txt"), `é\n\x1b[2J\u202elmay.txt`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
