package api

import (
	"cmp"
	"context"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"path"
	"strings"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/spec"
)

// A download from content of over smallContentBytes holds up to three chunks in
// memory, so only maxDownloads run at once, and the rest wait their turn.
const (
	maxDownloads      = 16
	smallContentBytes = 256 << 10
)

type readArtifactInput struct {
	Run    string `path:"run"`
	Job    string `path:"job"`
	Path   string `query:"path" doc:"The file, as the list of artifacts gives it."`
	Joined bool   `query:"joined" doc:"Let path be a folder, or empty for all: the answer is the bytes of its files end to end, in the order of the list."`
}

func readArtifact(c *call, in *readArtifactInput) error {
	stored, err := read(c, func(r reader) (view.JobArtifacts, error) { return c.jobArtifacts(r, in) })
	if err != nil {
		return err
	}
	ctx, cancel := c.blocking()
	defer cancel()
	// One that waits holds no manifest meanwhile.
	if max(stored.Content.Size, stored.Manifest.Size) > smallContentBytes {
		select {
		case c.api.downloads <- struct{}{}:
			defer func() { <-c.api.downloads }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	m, err := c.api.manifest(ctx, stored.Manifest)
	if err != nil {
		return storeRefusal(in.Job, err)
	}
	name := path.Clean(in.Path)
	target, found := m.Resolve(name)
	entries := m.At(target)
	if !found || len(entries) == 0 {
		return spec.Errorf(spec.CodeNotFound, "job %s has no artifact %.1024q", in.Job, name)
	}
	tag := entries[0].Hash
	if entries[0].Path != target || !entries[0].IsFile() {
		if !in.Joined {
			return invalid("%.1024q is a folder: give the path of a file in it", name)
		}
		tag = blob.Sum(entries.Encode())
	}
	_, size := entries.Totals()
	content := blob.NewSectionReader(ctx, c.api.config.Files, stored.Content, entries[0].Offset, size)
	defer content.Close()
	if err := c.serveFile(path.Base(name), tag, content); err != nil {
		return storeRefusal(in.Job, err)
	}
	return nil
}

func (c *call) jobArtifacts(r reader, in *readArtifactInput) (view.JobArtifacts, error) {
	jobs, err := r.runs.Artifacts(c.tenant, in.Run, in.Job, 0)
	if err != nil {
		return view.JobArtifacts{}, err
	}
	for stored := range jobs {
		if stored.Job != in.Job {
			return stored, invalid("job %s fans out: name one of its items, such as %s", in.Job, stored.Job)
		}
		return stored, nil
	}
	return view.JobArtifacts{}, spec.Errorf(spec.CodeNotFound, "job %s has no artifacts", in.Job)
}

// serveFile answers with bytes that a job wrote, in such a way that no browser shows or
// runs them. If it returns an error it has written nothing.
func (c *call) serveFile(name string, tag blob.Hash, content io.ReadSeeker) error {
	d := &download{ResponseWriter: c.w, content: content, header: http.Header{
		"Content-Type":                 {"application/octet-stream"},
		"Content-Disposition":          {mime.FormatMediaType("attachment", map[string]string{"filename": name})},
		"Content-Security-Policy":      {"sandbox; default-src 'none'"},
		"Cross-Origin-Resource-Policy": {"same-origin"},
		"Etag":                         {`"` + tag.String() + `"`},
	}}
	request := c.r
	// Each of many small ranges could cost a whole chunk. HTTP lets a server send all instead.
	if strings.Contains(request.Header.Get("Range"), ",") {
		request = request.Clone(request.Context())
		request.Header.Del("Range")
	}
	http.ServeContent(d, request, "", time.Time{}, d)
	switch {
	case d.begun:
	case d.err != nil:
		return d.err
	case d.status == http.StatusPreconditionFailed:
		writeProblem(c.w, newProblem(d.status, spec.CodeConflict, "the file is not the one that If-Match names: its job has run again"))
	default:
		d.begin()
	}
	return nil
}

// download stands on both sides of http.ServeContent. It holds the header back until
// there is a byte to send, so that a blob which is missing gets a refusal with the cause.
type download struct {
	http.ResponseWriter
	header http.Header
	status int
	begun  bool

	content io.ReadSeeker
	err     error
}

func (d *download) Header() http.Header    { return d.header }
func (d *download) WriteHeader(status int) { d.status = status }

func (d *download) begin() {
	maps.Copy(d.ResponseWriter.Header(), d.header)
	d.ResponseWriter.WriteHeader(cmp.Or(d.status, http.StatusOK))
	d.begun = true
}

func (d *download) Write(data []byte) (int, error) {
	if !d.begun {
		d.begin()
	}
	return d.ResponseWriter.Write(data)
}

func (d *download) Read(buffer []byte) (int, error) {
	n, err := d.content.Read(buffer)
	if !errors.Is(err, io.EOF) {
		d.err = err
	}
	return n, err
}

func (d *download) Seek(offset int64, whence int) (int64, error) {
	return d.content.Seek(offset, whence)
}
