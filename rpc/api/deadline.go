package api

import (
	"io"
	"net/http"
	"time"
)

const (
	// bodyTimeout bounds the upload of a request's body.
	bodyTimeout = 2 * time.Minute
	// sendTimeout bounds each write of an answer. A deadline for the whole answer
	// would cut off waits, event streams and backups.
	sendTimeout = time.Minute
)

// limitTime keeps a caller that stalls from holding a handler for ever.
func limitTime(w http.ResponseWriter, r *http.Request) http.ResponseWriter {
	control := http.NewResponseController(w)
	if r.ContentLength != 0 {
		// net/http lifts this deadline once the body has been read.
		_ = control.SetReadDeadline(time.Now().Add(bodyTimeout))
	}
	return &timedWriter{ResponseWriter: w, control: control}
}

// flowingBody gives each read the time that another body has in all.
type flowingBody struct {
	io.ReadCloser
	control *http.ResponseController
	ended   bool
}

func (b *flowingBody) Read(buffer []byte) (int, error) {
	if !b.ended {
		_ = b.control.SetReadDeadline(time.Now().Add(bodyTimeout))
	}
	n, err := b.ReadCloser.Read(buffer)
	b.ended = err != nil
	return n, err
}

type timedWriter struct {
	http.ResponseWriter
	control *http.ResponseController
}

func (w *timedWriter) Write(data []byte) (int, error) {
	_ = w.control.SetWriteDeadline(time.Now().Add(sendTimeout))
	return w.ResponseWriter.Write(data)
}

// Unwrap lets an http.ResponseController flush.
func (w *timedWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }
