package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/titan/titan/spec"
)

// maxUploadRestarts bounds how often an upload that had made headway starts again.
const maxUploadRestarts = 5

// UploadBundle is PutBundle for an archive of up to spec.MaxShippedBytes, such as a file
// that bundle.WriteWorkflow has filled. It sends nothing of one that the tenant has
// already. progress, unless nil, is told from any goroutine how many bytes have been
// sent, which begins again at zero after a failover.
func (c *Client) UploadBundle(ctx context.Context, archive io.ReaderAt, size int64, progress func(sent int64)) (string, error) {
	if size > spec.MaxShippedBytes {
		return "", spec.Errorf(spec.CodeTooLarge, "the shipped files are over the limit of %d GiB", spec.MaxShippedBytes>>30)
	}
	sum := sha256.New()
	if _, err := io.CopyN(sum, io.NewSectionReader(archive, 0, size), size); err != nil {
		return "", fmt.Errorf("read the archive: %w", err)
	}
	hash := hex.EncodeToString(sum.Sum(nil))

	// A server of the first release lacks this route, but takes a small archive.
	keep := post(query("size", number(size)), "bundles", hash, "keep")
	keep.unexplained = size <= spec.MaxBundleBytes
	status, err := call[spec.BundleStatus](ctx, c, keep, nil)
	lacksRoute := Code(err) == spec.CodeNotFound || Code(err) == spec.CodeConflict
	if status.Stored || err != nil && (!lacksRoute || !keep.unexplained) {
		return hash, err
	}
	r := put("bundles", hash)
	r.upload, r.contentType = &upload{source: archive, size: size, progress: progress}, "application/octet-stream"
	return hash, c.send(ctx, r, nil)
}

// upload is a body that is too long to hold in memory, or to send within a time limit.
type upload struct {
	source   io.ReaderAt
	size     int64
	progress func(int64)
	// sent counts the bytes of the latest try.
	sent     atomic.Int64
	restarts int
}

// open starts a try. alive is called for each part that is read.
func (u *upload) open(alive func()) io.ReadCloser {
	u.sent.Store(0)
	return io.NopCloser(&uploadReader{upload: u, section: io.NewSectionReader(u.source, 0, u.size), alive: alive})
}

// earnsRestart reports whether a try that failed had reached a working cluster. The
// time that it took then does not count as a part of the outage.
func (u *upload) earnsRestart() bool {
	if u == nil || u.restarts == maxUploadRestarts || u.sent.Swap(0) <= spec.MaxBundleBytes {
		return false
	}
	u.restarts++
	return true
}

type uploadReader struct {
	*upload
	section *io.SectionReader
	alive   func()
	read    int64
}

func (r *uploadReader) Read(buffer []byte) (int, error) {
	n, err := r.section.Read(buffer)
	r.read += int64(n)
	r.sent.Store(r.read)
	if r.alive(); r.progress != nil {
		r.progress(r.read)
	}
	return n, err
}
