package s3

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/titan/titan/blob"
)

const markName = "titan-cluster"

// Mark returns the id of the cluster that has claimed the prefix, or "" if none has.
func (s *Store) Mark(ctx context.Context) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	body, _, _, err := minio.Core{Client: s.client}.GetObject(ctx, s.bucket, s.prefix+markName, minio.GetObjectOptions{})
	if err = explain(err); errors.Is(err, blob.ErrNotFound) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer body.Close()
	mark, err := io.ReadAll(io.LimitReader(body, 64))
	return strings.TrimSpace(string(mark)), explain(err)
}

// SetMark claims the prefix. Unless replace is set it fails if there is a mark, so that
// only one of two clusters that come at once succeeds.
func (s *Store) SetMark(ctx context.Context, cluster string, replace bool) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	options := minio.PutObjectOptions{ContentType: "text/plain", SendContentMd5: true, DisableContentSha256: true}
	if !replace {
		options.SetMatchETagExcept("*")
	}
	mark := strings.NewReader(cluster + "\n")
	_, err := s.client.PutObject(ctx, s.bucket, s.prefix+markName, mark, mark.Size(), options)
	return explain(err)
}
