package limit

import (
	"bytes"
	"fmt"
	"math"
	"os"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

func TestSet(t *testing.T) {
	var l Limits
	if err := l.Set("source-size=1MiB, files=7 unpacked-size=2gb,source-size=8GiB"); err != nil {
		t.Fatal(err)
	}
	for n, want := range map[Name]int64{SourceSize: 8 << 30, UnpackedSize: 2e9, Files: 7, Nesting: 256} {
		if got := l.Max(n); got != want {
			t.Errorf("%s is %d, want %d", n, got, want)
		}
	}
	for _, text := range []string{"size=1", "files", "files=0", "files=-1", "files=1KiB", "source-size=1.5GiB", "source-size=1G", "source-size=9999TiB"} {
		if l.Set(text) == nil {
			t.Errorf("%s was accepted", text)
		}
	}
}

func TestRefusalSurvivesEveryWrapper(t *testing.T) {
	refusal := Limits{}.Check(SourceSize, 4<<30+1, "the download")
	wrapped := report.Remotef("fetching: %w", fmt.Errorf("a: %w", refusal)).Fix("try again")
	want := "error: : fetching: a: the download exceeds the source-size limit of 4GiB [limit] " +
		"(if that is meant, raise the limit, as with --limit source-size=8GiB or FLUXPACK_LIMITS=source-size=8GiB)"
	if got := report.Findings(wrapped)[0].String(); got != want || report.IsRemote(wrapped) {
		t.Errorf("got %s", got)
	}
}

func TestMeterCannotBeWoundBack(t *testing.T) {
	m := Limits{}.With(Files, 2).Meter(Files, "it")
	for i, step := range []struct {
		amount int64
		passes bool
	}{{2, true}, {-5, true}, {math.MaxInt64, false}, {math.MaxInt64, false}, {0, false}} {
		if err := m.Take(step.amount); (err == nil) != step.passes {
			t.Errorf("step %d: %v", i, err)
		}
	}
}

func TestReadAllSpoolsALongStream(t *testing.T) {
	temp := t.TempDir()
	t.Setenv("TMPDIR", temp)
	for _, size := range []int{3, spoolAbove, spoolAbove + 3} {
		data := bytes.Repeat([]byte("abcdefg"), size/7+1)[:size]
		if got, err := (Limits{}).With(SourceSize, int64(size)).ReadAll(bytes.NewReader(data), "it"); err != nil || !bytes.Equal(got, data) {
			t.Errorf("%d bytes: got %d, %v", size, len(got), err)
		}
		if _, err := (Limits{}).With(UnpackedSize, int64(size-1)).ReadAll(bytes.NewReader(data), "it"); !report.IsLimit(err) {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
	if left, _ := os.ReadDir(temp); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
