package s3

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/titan/titan/blob"
)

const (
	// signedFor has only to cover the start of a request, and a clock that is off.
	signedFor      = 15 * time.Minute
	checksumHeader = "X-Amz-Checksum-Sha256"
)

// stallTimeout ends a transfer that makes no progress. A bound on the whole of it
// would starve a slow link for good.
var stallTimeout = 30 * time.Second

// transport asks for no compression, so that a blob's length is known before it is read.
var transport = func() *http.Transport {
	t := http.DefaultTransport.(*http.Transport).Clone()
	t.MaxIdleConnsPerHost, t.DisableCompression, t.ResponseHeaderTimeout = 32, true, 2*requestTimeout
	return t
}()

// Presigned lets one who has no keys read or write one blob.
type Presigned struct {
	URL string `msgpack:"url"`
	// Checksum is the header that a write must carry.
	Checksum string `msgpack:"checksum,omitempty"`
}

// SignPut signs for a blob's length and hash. The bucket checks both, so the request
// can store that blob and nothing else.
func (s *Store) SignPut(ctx context.Context, key blob.Key, size int64) (Presigned, error) {
	checksum := base64.StdEncoding.EncodeToString(key.Hash[:])
	signed, err := s.client.PresignHeader(ctx, http.MethodPut, s.bucket, s.object(key), signedFor, nil,
		http.Header{checksumHeader: {checksum}, "Content-Length": {strconv.FormatInt(size, 10)}})
	if err != nil {
		return Presigned{}, explain(err)
	}
	return Presigned{URL: signed.String(), Checksum: checksum}, nil
}

// SignGet signs for reading a blob.
func (s *Store) SignGet(ctx context.Context, key blob.Key) (Presigned, error) {
	signed, err := s.client.PresignedGetObject(ctx, s.bucket, s.object(key), signedFor, nil)
	if err != nil {
		return Presigned{}, explain(err)
	}
	return Presigned{URL: signed.String()}, nil
}

// Put makes the request that SignPut signed, by the rules of blob.Putter.
func (p Presigned) Put(ctx context.Context, data []byte) error {
	ctx, watch := newWatchdog(ctx)
	defer watch.stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, p.URL, nil)
	if err != nil {
		return explain(err)
	}
	request.Header.Set(checksumHeader, p.Checksum)
	if len(data) > 0 {
		request.Body, request.ContentLength = io.NopCloser(watch.reader(bytes.NewReader(data))), int64(len(data))
	}
	response, err := send(request)
	if err != nil {
		return err
	}
	return response.Body.Close()
}

// Get makes the request that SignGet signed, by the rules of blob.Getter.
func (p Presigned) Get(ctx context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	ctx, watch := newWatchdog(ctx)
	defer watch.stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.URL, nil)
	if err != nil {
		return nil, explain(err)
	}
	response, err := send(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body := watch.reader(response.Body)
	if size := int(response.ContentLength); size >= 0 && size <= blob.ChunkBytes {
		buffer = slices.Grow(buffer[:0], size)[:size]
		_, err = io.ReadFull(body, buffer)
	} else {
		buffer, err = io.ReadAll(io.LimitReader(body, blob.ChunkBytes+1))
	}
	switch {
	case err != nil:
		return nil, explain(err)
	case blob.Sum(buffer) != key.Hash:
		return nil, fmt.Errorf("%w: the bucket's copy of %s has another hash", blob.ErrNotFound, key)
	}
	return buffer, nil
}

// send returns only a response of success. It follows no redirect.
func send(request *http.Request) (*http.Response, error) {
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, explain(err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	defer response.Body.Close()
	var refusal minio.ErrorResponse
	_ = xml.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&refusal) // a proxy's answer has only a status
	refusal.StatusCode = response.StatusCode
	return nil, explain(refusal)
}
