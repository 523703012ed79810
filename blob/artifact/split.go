package artifact

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"hash"
	"io"

	"github.com/titan/titan/blob"
)

// Content writes the bytes of a manifest's files to w, end to end.
type Content func(w io.Writer) error

// Stored returns the Content of entries from a stored manifest. A store checks each
// blob, so these bytes need no second hash.
func (m Manifest) Stored(ctx context.Context, store blob.Getter, content blob.Ref) Content {
	return func(w io.Writer) error {
		if _, size := m.Totals(); size == 0 {
			return nil
		}
		start, end := m[0].Offset, m[len(m)-1].Offset+m[len(m)-1].Size
		reader := blob.NewSectionReader(ctx, store, content, start, end-start)
		defer reader.Close()
		// Each stretch ends where entries were left out.
		from, to := start, start
		for i := range m {
			if m[i].Offset != to {
				if _, err := io.CopyN(w, reader, to-from); err != nil {
					return err
				}
				from = m[i].Offset
				if _, err := reader.Seek(from-start, io.SeekStart); err != nil {
					return err
				}
			}
			to = m[i].Offset + m[i].Size
		}
		_, err := reader.WriteTo(w)
		return err
	}
}

// Checked returns a Content that fails at the end of a file which lacks its hash.
func (m Manifest) Checked(content Content) Content {
	return func(w io.Writer) error {
		return m.Split(content, func(e *Entry) (io.WriteCloser, error) {
			return &checkedFile{entry: e, to: w, hash: sha256.New()}, nil
		})
	}
}

type checkedFile struct {
	entry *Entry
	to    io.Writer
	hash  hash.Hash
}

func (f *checkedFile) Write(data []byte) (int, error) {
	f.hash.Write(data)
	return f.to.Write(data)
}

func (f *checkedFile) Close() error {
	if f.entry.IsFile() && blob.Hash(f.hash.Sum(nil)) != f.entry.Hash {
		return fmt.Errorf("the artifact %q does not have the SHA-256 that was listed: was its job retried meanwhile?", f.entry.Path)
	}
	return nil
}

// Split calls begin for every entry in turn, and gives what that returns the entry's
// bytes. It may return nil for an entry that has none.
func (m Manifest) Split(content Content, begin func(*Entry) (io.WriteCloser, error)) error {
	s := splitter{rest: m, begin: begin}
	err := s.advance()
	if err == nil {
		err = content(&s)
	}
	if s.current != nil {
		_ = s.current.Close() // it is incomplete
		return cmp.Or(err, errors.New("the artifacts have fewer bytes than their list says"))
	}
	return err
}

type splitter struct {
	rest    Manifest
	begin   func(*Entry) (io.WriteCloser, error)
	current io.WriteCloser
	left    int64
}

// advance ends the current entry if it is whole, and goes on to one that lacks bytes.
func (s *splitter) advance() error {
	for s.left == 0 {
		if whole := s.current; whole != nil {
			s.current = nil
			if err := whole.Close(); err != nil {
				return err
			}
		}
		if len(s.rest) == 0 {
			break
		}
		next, err := s.begin(&s.rest[0])
		if err != nil {
			return err
		}
		s.current, s.left, s.rest = next, s.rest[0].Size, s.rest[1:]
	}
	return nil
}

func (s *splitter) Write(data []byte) (written int, err error) {
	for written < len(data) && err == nil {
		if s.current == nil {
			return written, errors.New("the artifacts have more bytes than their list says")
		}
		var n int
		n, err = s.current.Write(data[written : written+int(min(s.left, int64(len(data)-written)))])
		written, s.left = written+n, s.left-int64(n)
		if err == nil {
			err = s.advance()
		}
	}
	return written, err
}
