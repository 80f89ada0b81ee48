package pack

import (
	"bytes"
	"runtime"
	"sync"

	"github.com/klauspost/compress/gzip"
	"golang.org/x/sync/errgroup"
)

// Both values decide the layer's digest, though not the content digest.
const (
	// blockSize is large enough that starting each block with an empty 32 KiB
	// window costs little.
	blockSize = 1 << 20
	// gzipLevel comes within about 7% of gzip's default size on YAML, in less than
	// half its time.
	gzipLevel = 5
)

// A compressor's tables are far larger than a typical artifact, so they are reused.
var (
	compressors sync.Pool // of *gzip.Writer
	blocks      = sync.Pool{New: func() any { return new([blockSize]byte) }}
)

// blockWriter compresses each blockSize bytes of a stream into a gzip member of
// its own. Members do not depend on each other, so they are made in parallel and
// come out the same on any number of cores. Gzip readers join them.
type blockWriter struct {
	block   *[blockSize]byte
	filled  int
	members []*bytes.Buffer
	workers errgroup.Group
}

func newBlockWriter() *blockWriter {
	w := &blockWriter{block: blocks.Get().(*[blockSize]byte)}
	// The limit also bounds the blocks in memory: Write waits for a free worker.
	w.workers.SetLimit(runtime.GOMAXPROCS(0))
	return w
}

func (w *blockWriter) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if w.filled == blockSize {
			w.workers.Go(w.takeBlock())
			w.block, w.filled = blocks.Get().(*[blockSize]byte), 0
		}
		n := copy(w.block[w.filled:], rest)
		w.filled += n
		rest = rest[n:]
	}
	return len(p), nil
}

// finish returns the whole compressed stream. It compresses the last block
// itself, so a small artifact starts no goroutine.
func (w *blockWriter) finish() ([]byte, error) {
	lastErr := w.takeBlock()()
	if err := w.workers.Wait(); err != nil {
		return nil, err
	}
	members := make([][]byte, len(w.members))
	for i, member := range w.members {
		members[i] = member.Bytes()
	}
	return bytes.Join(members, nil), lastErr
}

// takeBlock reserves the current block's place in the output and returns the
// job that fills it. The job owns the block.
func (w *blockWriter) takeBlock() func() error {
	block, filled, member := w.block, w.filled, new(bytes.Buffer)
	w.members = append(w.members, member)
	return func() error {
		defer blocks.Put(block)
		member.Grow(filled / 6) // about what YAML shrinks to
		return compress(member, block[:filled])
	}
}

func compress(member *bytes.Buffer, data []byte) error {
	zw, reused := compressors.Get().(*gzip.Writer)
	if reused {
		zw.Reset(member)
	} else {
		var err error
		if zw, err = gzip.NewWriterLevel(member, gzipLevel); err != nil {
			return err
		}
	}
	defer compressors.Put(zw)
	if _, err := zw.Write(data); err != nil {
		return err
	}
	return zw.Close()
}
