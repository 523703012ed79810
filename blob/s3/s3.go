// Package s3 keeps blobs in a bucket, below a prefix:
//
//	PREFIX/titan-cluster   the mark: the id of the one cluster that may delete here
//	PREFIX/blobs/KEY       a blob
//
// It touches no other object. It signs with the keys that it is given, for the region
// that it is given, so it contacts nothing but the endpoint. It repeats no request:
// its callers do, and can say meanwhile why they wait.
package s3

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/titan/titan/blob"
)

// requestTimeout bounds a request that carries no blob.
const requestTimeout = 30 * time.Second

// Config says where a store is, and how to sign for it.
type Config struct {
	// URL is s3://BUCKET or s3://BUCKET/PREFIX.
	URL      string
	Endpoint string
	Region   string
	Keys     Keys
}

// Keys sign requests. They are stored, sealed, under these names.
type Keys struct {
	AccessKeyID     string `json:"access_key_id"`
	SecretAccessKey string `json:"secret_access_key"`
	SessionToken    string `json:"session_token,omitempty"`
}

// Store is a blob.Store in a bucket.
type Store struct {
	client *minio.Client
	bucket string
	// prefix is empty, or ends in a slash.
	prefix string
}

var (
	// A prefix has only characters that no proxy or service rewrites in a path.
	urlPattern    = regexp.MustCompile(`^s3://([^/]+)((?:/[\w=-][\w.=-]*)*)$`)
	regionPattern = regexp.MustCompile(`^[\w-]{1,64}$`)
)

// New checks a Config, and contacts nothing.
func New(c Config) (*Store, error) {
	parts := urlPattern.FindStringSubmatch(c.URL)
	if parts == nil || len(c.URL) > 512 {
		return nil, fmt.Errorf("%.100q is not s3://BUCKET/PREFIX, with a prefix of letters, digits and _-=./ and 512 bytes at most", c.URL)
	}
	s := &Store{bucket: parts[1], prefix: strings.TrimPrefix(parts[2]+"/", "/")}
	if err := s3utils.CheckValidBucketName(s.bucket); err != nil {
		return nil, fmt.Errorf("%q cannot name a bucket: %w", s.bucket, err)
	}
	endpoint, err := url.Parse(c.Endpoint)
	switch {
	case err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || c.Endpoint != endpoint.Scheme+"://"+endpoint.Host:
		// It is not quoted, since it may hold a password.
		return nil, errors.New("the endpoint must be https://HOST[:PORT] or http://HOST[:PORT], with nothing more")
	case !regionPattern.MatchString(c.Region):
		return nil, fmt.Errorf("%.100q cannot name a region", c.Region)
	case c.Keys.AccessKeyID == "" || c.Keys.SecretAccessKey == "":
		return nil, errors.New("a bucket needs an access key id and a secret access key")
	}
	s.client, err = minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(c.Keys.AccessKeyID, c.Keys.SecretAccessKey, c.Keys.SessionToken),
		Secure: endpoint.Scheme == "https", Region: c.Region, Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		return nil, fmt.Errorf("the endpoint: %w", err)
	}
	s.client.SetS3EnableDualstack(false) // or it would call another of Amazon's hosts than the endpoint
	return s, nil
}

func (s *Store) blobs() string { return s.prefix + "blobs/" }

func (s *Store) object(key blob.Key) string { return s.blobs() + key.String() }

// Put implements blob.Putter.
func (s *Store) Put(ctx context.Context, key blob.Key, data []byte) error {
	request, err := s.SignPut(ctx, key, int64(len(data)))
	if err != nil {
		return err
	}
	return request.Put(ctx, data)
}

// Get implements blob.Getter.
func (s *Store) Get(ctx context.Context, key blob.Key, buffer []byte) ([]byte, error) {
	request, err := s.SignGet(ctx, key)
	if err != nil {
		return nil, err
	}
	return request.Get(ctx, key, buffer)
}

// List implements blob.Store.
func (s *Store) List(ctx context.Context) iter.Seq2[blob.Info, error] {
	return func(yield func(blob.Info, error) bool) {
		for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.blobs()}) {
			if object.Err != nil {
				yield(blob.Info{}, explain(object.Err))
				return
			}
			key, err := blob.ParseKey(strings.TrimPrefix(object.Key, s.blobs()))
			if err == nil && !yield(blob.Info{Key: key, Size: object.Size}, nil) {
				return
			}
		}
		// The library ends a listing in silence when its context does.
		if err := ctx.Err(); err != nil {
			yield(blob.Info{}, err)
		}
	}
}

// Delete implements blob.Store.
func (s *Store) Delete(ctx context.Context, key blob.Key) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return explain(s.client.RemoveObject(ctx, s.bucket, s.object(key), minio.RemoveObjectOptions{}))
}
