package s3

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/titan/titan/blob"
)

// answer is a bucket's refusal.
type answer struct {
	status        int
	code, message string
}

func (a answer) Error() string {
	text := fmt.Sprintf("the bucket answers %d %.64s", a.status, a.code)
	if a.code == "" {
		text += http.StatusText(a.status)
	}
	if a.message != "" {
		text += fmt.Sprintf(" (%.200s)", strings.TrimSuffix(a.message, "."))
	}
	return text
}

// Unwrap marks what is final. Keys that are refused are not, nor is a bucket that is
// missing: an admin can mend those while uploads wait.
func (a answer) Unwrap() error {
	switch {
	case a.code == minio.NoSuchKey:
		return blob.ErrNotFound
	case a.status == http.StatusInsufficientStorage, strings.HasSuffix(a.code, "QuotaExceeded"):
		return blob.ErrFull
	}
	return nil
}

// explain gives an error that may be shown to anyone: it leaves out the URL, which
// can hold a signature.
func explain(err error) error {
	if err == nil {
		return nil
	}
	if refusal, ok := errors.AsType[minio.ErrorResponse](err); ok && refusal.StatusCode != 0 {
		a := answer{status: refusal.StatusCode, code: refusal.Code, message: refusal.Message}
		if final := a.Unwrap(); final != nil {
			return fmt.Errorf("%s: %w", final.Error(), a)
		}
		return a
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	return fmt.Errorf("the bucket does not answer: %w", err)
}
