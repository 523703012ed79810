package daemon

import (
	"crypto/tls"
	"fmt"
	"sync"
	"time"
)

// rereadEvery is how old an operator's certificate may be in memory.
const rereadEvery = 10 * time.Second

// certificateFiles is an operator's HTTPS certificate, which tools renew in place.
type certificateFiles struct {
	certFile, keyFile string

	mu     sync.Mutex
	loaded *tls.Certificate
	readAt time.Time
}

func loadCertificate(certFile, keyFile string) (*certificateFiles, error) {
	loaded, err := tls.LoadX509KeyPair(certFile, keyFile)
	if err != nil {
		return nil, fmt.Errorf("load --https-cert %s and --https-key %s: %w", certFile, keyFile, err)
	}
	return &certificateFiles{certFile: certFile, keyFile: keyFile, loaded: &loaded, readAt: time.Now()}, nil
}

// current keeps the last good pair while the files are half replaced.
func (f *certificateFiles) current() *tls.Certificate {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.readAt) > rereadEvery {
		f.readAt = time.Now()
		if renewed, err := tls.LoadX509KeyPair(f.certFile, f.keyFile); err == nil {
			f.loaded = &renewed
		}
	}
	return f.loaded
}
