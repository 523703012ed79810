package lab

import (
	"context"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// How long servers of this release keep history. Keep and KeepFailed are what the first
// release has by default.
const (
	// ArchiveAfter is short so that every client meets archived runs.
	ArchiveAfter = time.Second
	Keep         = 7 * 24 * time.Hour
	KeepFailed   = 30 * 24 * time.Hour
	// KeepAudit outlasts the month by which a run moves the clocks before its faults.
	KeepAudit = 2 * KeepFailed
)

func historyArguments() []string {
	return []string{
		"--archive-after", ArchiveAfter.String(), "--keep", Keep.String(), "--keep-failed", KeepFailed.String(), "--keep-audit", KeepAudit.String(),
	}
}

// IndexPath returns the file of a server's index of the history.
func (n *Node) IndexPath() string { return filepath.Join(n.DataDir(), "history", "index.db") }

// Archived returns how many records of a kind, "runs" or "audit", are in segments.
func (l *Lab) Archived(ctx context.Context, kind string) (int, error) {
	var metrics []byte
	if err := l.Ask(ctx, Request{Path: "/metrics", Out: &metrics}); err != nil {
		return 0, err
	}
	name := fmt.Sprintf("titan_archived{kind=%q} ", kind)
	for line := range strings.Lines(string(metrics)) {
		if value, found := strings.CutPrefix(line, name); found {
			count, err := strconv.ParseFloat(strings.TrimSpace(value), 64)
			return int(count), err
		}
	}
	return 0, fmt.Errorf("the metrics lack %s", name)
}
