package cli

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

// spool holds an archive between its packing and its upload, which may have to start
// again. A small one needs no disk.
type spool struct {
	memory []byte
	// file has no name, so it goes with the process however that ends.
	file *os.File
	size int64
}

func (p *spool) Write(data []byte) (n int, err error) {
	if p.size += int64(len(data)); p.size <= spec.MaxBundleBytes {
		p.memory = append(p.memory, data...)
		return len(data), nil
	}
	if p.file == nil {
		err = p.moveToFile()
	}
	if err == nil {
		n, err = p.file.Write(data)
	}
	if err != nil {
		return n, fmt.Errorf("%w; TMPDIR names the folder for the archive", err)
	}
	return n, nil
}

func (p *spool) moveToFile() (err error) {
	if p.file, err = os.CreateTemp("", "titan-ship-"); err != nil {
		return err
	}
	if err = os.Remove(p.file.Name()); err == nil {
		_, err = p.file.Write(p.memory)
	}
	p.memory = nil
	return err
}

func (p *spool) reader() io.ReaderAt {
	if p.file != nil {
		return p.file
	}
	return bytes.NewReader(p.memory)
}

// packing shows how far an archive has come, and lets Ctrl-C end it.
type packing struct {
	out         io.Writer
	written     int64
	progress    func(int64)
	interrupted <-chan struct{}
}

func (p *packing) Write(data []byte) (int, error) {
	select {
	case <-p.interrupted:
		return 0, context.Canceled
	default:
	}
	p.written += int64(len(data))
	p.progress(p.written)
	return p.out.Write(data)
}

// pack writes the archive of what a workflow ships. It returns nil if that is nothing.
func (s *shell) pack(out io.Writer, root string, w *spec.Workflow) (*bundle.Contents, error) {
	progress, done := s.showProgress("packing the shipped files", 0)
	defer done()
	return bundle.WriteWorkflow(&packing{out: out, progress: progress, interrupted: s.interrupted}, root, w)
}

// upload sends the shipped files, and returns a submission that refers to them.
func (s *shell) upload(ctx context.Context, c *client.Client, d definition) (submission spec.Submission, err error) {
	if submission.Workflow = d.workflow; d.shipped == nil {
		return submission, nil
	}
	if d.archive.file != nil {
		defer d.archive.file.Close() // a wait for the run must not hold its disk
	}
	progress, done := s.showProgress("uploading the shipped files", d.archive.size)
	defer done()
	if submission.Bundle, err = c.UploadBundle(ctx, d.archive.reader(), d.archive.size, progress); err != nil {
		return submission, fmt.Errorf("upload the shipped files: %w", err)
	}
	return submission, nil
}

// showProgress returns what reports, from any goroutine, how many of total bytes are done.
func (s *shell) showProgress(label string, total int64) (report func(int64), done func()) {
	var mu sync.Mutex
	line := s.screen.Transfer(label, total)
	report = func(bytes int64) {
		mu.Lock()
		defer mu.Unlock()
		// A request that has been answered may still be reading its body.
		if line != nil {
			line.Set(bytes)
		}
	}
	return report, func() {
		mu.Lock()
		defer mu.Unlock()
		line.Close()
		line = nil
	}
}
