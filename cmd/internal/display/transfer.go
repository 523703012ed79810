package display

import (
	"fmt"
	"time"
)

// A transfer is shown once it has taken transferDelay, and then anew after each transferRefresh.
const (
	transferDelay   = 500 * time.Millisecond
	transferRefresh = 200 * time.Millisecond
)

// Bytes returns a size to about three digits, as "512 B" or "1.5 MiB".
func Bytes(n int64) string {
	if n < 1024 {
		return fmt.Sprintf("%d B", n)
	}
	value, units := float64(n)/1024, "KMGTPE"
	for value >= 1023.95 {
		value, units = value/1024, units[1:]
	}
	return fmt.Sprintf("%.1f %ciB", value, units[0])
}

// Transfer counts what is written to it, and shows that in the footer of a terminal.
// It is for one goroutine.
type Transfer struct {
	screen      *Screen
	label       string
	done, total int64
	began, next time.Time
}

// Transfer begins one of total bytes, which is zero if that is not known. The caller must Close it.
func (s *Screen) Transfer(label string, total int64) *Transfer {
	now := time.Now()
	return &Transfer{screen: s, label: Line(label), total: total, began: now, next: now.Add(transferDelay)}
}

func (t *Transfer) Write(data []byte) (int, error) {
	t.Set(t.done + int64(len(data)))
	return len(data), nil
}

// Set says how many bytes are done.
func (t *Transfer) Set(done int64) {
	t.done = done
	if now := time.Now(); !now.Before(t.next) {
		t.next = now.Add(transferRefresh)
		t.screen.setFooter([]string{t.line(now.Sub(t.began))})
	}
}

func (t *Transfer) line(elapsed time.Duration) string {
	rate := float64(t.done) / elapsed.Seconds()
	if t.total == 0 {
		return fmt.Sprintf("%s: %s, %s/s", t.label, Bytes(t.done), Bytes(int64(rate)))
	}
	return fmt.Sprintf("%s: %s of %s (%d%%), %s/s", t.label, Bytes(t.done), Bytes(t.total), 100*t.done/max(t.total, t.done, 1), Bytes(int64(rate)))
}

// Close takes the line away.
func (t *Transfer) Close() { t.screen.setFooter(nil) }
