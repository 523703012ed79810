package client

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"

	"github.com/titan/titan/spec"
)

// ArtifactFilter narrows a list of artifacts by each field that is set.
type ArtifactFilter struct {
	// Job stands for its items too.
	Job string
	// Path is a file or a folder. Links on the way to it are followed.
	Path string
	// All adds links and empty folders to the files.
	All bool
}

// Artifacts lists what the jobs of a run have stored, by job and then by path.
func (c *Client) Artifacts(ctx context.Context, run string, f ArtifactFilter, p Paging) (spec.Page[spec.Artifact], error) {
	values := query("path", f.Path, "all", flag(f.All))
	if f.Job == "" {
		return list[spec.Artifact](ctx, c, p, values, "runs", run, "artifacts")
	}
	return list[spec.Artifact](ctx, c, p, values, "runs", run, "jobs", f.Job, "artifacts")
}

// ReadArtifact writes a job's file to w, and goes on where it was if a server fails.
// It checks the SHA-256 at the end, so after an error the caller must discard what w got.
func (c *Client) ReadArtifact(ctx context.Context, run, job, path string, w io.Writer) error {
	hash := sha256.New()
	tag, err := c.download(ctx, run, job, query("path", path), io.MultiWriter(w, hash))
	if err == nil && tag != fmt.Sprintf(`"%x"`, hash.Sum(nil)) {
		return fmt.Errorf("the artifact %q arrived with the wrong SHA-256", path)
	}
	return err
}

// ReadArtifacts is ReadArtifact for all the files that Artifacts lists for a job and a
// path, which may be empty. It writes them end to end, in that order, and leaves it to
// the caller to cut them apart and check their hashes by the list.
func (c *Client) ReadArtifacts(ctx context.Context, run, job, path string, w io.Writer) error {
	_, err := c.download(ctx, run, job, query("path", path, "joined", "true"), w)
	return err
}

// errCutShort ends a call that has got somewhere, so that the next has all of its time.
var errCutShort = errors.New("the download was cut short")

// download returns the ETag of what it wrote.
func (c *Client) download(ctx context.Context, run, job string, values url.Values, w io.Writer) (tag string, err error) {
	out := &countingWriter{w: w}
	for err = errCutShort; errors.Is(err, errCutShort); {
		r, from := get(values, "runs", run, "jobs", job, "artifacts", "content"), out.written
		r.stream = true
		if from > 0 {
			r.waitsThroughOutage = true
			r.header = http.Header{"Range": {fmt.Sprintf("bytes=%d-", from)}, "If-Match": {tag}}
		}
		r.read = func(response *http.Response) error {
			if from > 0 && response.StatusCode != http.StatusPartialContent {
				return finalError{errors.New("the download was cut short, and the server did not take it up where it was")}
			}
			tag = response.Header.Get("Etag")
			_, err := io.Copy(out, response.Body)
			switch {
			case out.err != nil:
				return finalError{out.err}
			case err != nil && out.written > from:
				return finalError{errCutShort}
			}
			return err
		}
		err = c.send(ctx, r, nil)
	}
	return tag, err
}

// countingWriter tells a fault of the destination from one of the connection.
type countingWriter struct {
	w       io.Writer
	written int64
	err     error
}

func (c *countingWriter) Write(data []byte) (n int, err error) {
	n, c.err = c.w.Write(data)
	c.written += int64(n)
	return n, c.err
}
