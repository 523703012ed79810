package history

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/titan/titan/fsm/record"
)

type metrics struct{ segments, bytes, failures prometheus.Counter }

func newMetrics() *metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &metrics{
		segments: counter("titan_archive_segments_total", "Segments of history that this server has written as leader."),
		bytes:    counter("titan_archive_bytes_total", "The size of those segments, without their logs."),
		failures: counter("titan_archive_failures_total", "Times that this server, as leader, could not write one."),
	}
}

// ObserveSegment counts one that was archived, or a failure to.
func (h *History) ObserveSegment(bytes int64, err error) {
	if err != nil {
		h.metrics.failures.Inc()
		return
	}
	h.metrics.segments.Inc()
	h.metrics.bytes.Add(float64(bytes))
}

// Collectors returns the metrics of the archive and of this server's index.
func (h *History) Collectors() []prometheus.Collector {
	gauge := func(name, help string, labels prometheus.Labels, value func() int64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}, func() float64 { return float64(value()) })
	}
	archived := func(name string, kinds ...record.SegmentKind) prometheus.Collector {
		return gauge("titan_archived", "Runs, audit records and firings that segments keep.", prometheus.Labels{"kind": name}, func() (n int64) {
			for _, kind := range kinds {
				n += int64(h.config.Replica.Stale().Archived(kind))
			}
			return n
		})
	}
	return []prometheus.Collector{
		h.metrics.segments, h.metrics.bytes, h.metrics.failures,
		archived("runs", runKinds...), archived("audit", record.AuditRecords), archived("firings", record.Firings),
		gauge("titan_history_index_behind", "Segments that this server's index has yet to read.", nil, func() int64 { return h.index.Status().Behind }),
		gauge("titan_history_segments_lost", "Segments that this server's index could not find in the store.", nil, func() int64 { return h.index.Status().Lost }),
		prometheus.NewCounterFunc(prometheus.CounterOpts{Name: "titan_history_index_rebuilds_total", Help: "Times that this server found its index damaged, and built it anew."},
			func() float64 { return float64(h.index.Status().Rebuilds) }),
	}
}
