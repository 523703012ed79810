package replica

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/titan/titan/blob/disk"
)

type metrics struct {
	written, collected, damage, repairs, failedPuts prometheus.Counter
	putSeconds                                      prometheus.Histogram
}

func newMetrics() *metrics {
	counter := func(name, help string) prometheus.Counter {
		return prometheus.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	return &metrics{
		written:    counter("titan_store_written_bytes_total", "Bytes of stored files written to this server's disk."),
		collected:  counter("titan_store_collected_bytes_total", "Bytes removed from this server's disk because nothing referred to them."),
		damage:     counter("titan_store_damage_total", "Copies on this server's disk that failed their check."),
		repairs:    counter("titan_store_repairs_total", "Missing or damaged copies that this server fetched from another."),
		failedPuts: counter("titan_store_failed_writes_total", "Writes through this server that reached no majority."),
		putSeconds: prometheus.NewHistogram(prometheus.HistogramOpts{
			Name: "titan_store_write_seconds", Help: "Time for a majority to sync a blob.",
			Buckets: prometheus.ExponentialBuckets(0.001, 4, 8),
		}),
	}
}

// Collectors returns the store's metrics.
func (s *Store) Collectors() []prometheus.Collector {
	gauge := func(name, help string, value func() int64) prometheus.Collector {
		return prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(value()) })
	}
	space := func() disk.Space {
		space, _ := s.disk.Space() // zero says that it is not known
		return space
	}
	m := s.metrics
	return []prometheus.Collector{
		m.written, m.collected, m.damage, m.repairs, m.failedPuts, m.putSeconds,
		gauge("titan_store_blobs", "Blobs on this server's disk.", func() int64 { return s.disk.Total().Blobs }),
		gauge("titan_store_bytes", "Bytes of the blobs on this server's disk.", func() int64 { return s.disk.Total().Bytes }),
		gauge("titan_store_damaged_blobs", "Damaged copies on this server's disk that no good one has replaced.", func() int64 { return s.disk.Total().Damaged }),
		gauge("titan_store_missing_blobs", "Blobs that another server has and this one has no room for.", s.passes.missing.Load),
		gauge("titan_store_free_bytes", "Free space on the disk of this server's data folder.", func() int64 { return space().Free }),
		gauge("titan_store_reserve_bytes", "Free space that stored files leave; --disk-reserve sets it.", func() int64 { return space().Reserve }),
	}
}
