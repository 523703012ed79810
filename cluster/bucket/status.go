package bucket

import (
	"cmp"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/spec"
)

// Location says where the files are. Only the leader knows of a problem.
func (r *Router) Location() spec.StoreLocation {
	storage := r.Node.Stale().Storage()
	location := spec.StoreLocation{StorePlace: describe(storage.Place), LeftBehind: storage.Move.Damaged}
	if len(storage.Sources) > 0 {
		location.Move = &spec.StoreMove{Bytes: storage.Move.Bytes, TotalBytes: storage.Move.TotalBytes}
		for _, source := range storage.Sources {
			location.Move.From = append(location.Move.From, describe(source))
		}
	}
	if problem := r.Problem(); problem != nil {
		location.Problem = problem.Error()
	}
	return location
}

func describe(place record.Place) spec.StorePlace {
	return spec.StorePlace{Location: nameOf(place), Endpoint: place.Endpoint, Region: place.Region}
}

func nameOf(place record.Place) string { return cmp.Or(place.URL, spec.StoreDisks) }

// Collectors returns the metrics of the bucket and the move.
func (r *Router) Collectors() []prometheus.Collector {
	return []prometheus.Collector{
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "titan_store_bucket_problem", Help: "1 on a leader that cannot reach the bucket, sweep it or move files; titan store status says why.",
		}, func() float64 {
			if r.Problem() != nil {
				return 1
			}
			return 0
		}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "titan_store_unmoved_bytes", Help: "Bytes of stored files that titan store use has yet to move.",
		}, func() float64 {
			move := r.Node.Stale().Storage().Move
			return float64(move.TotalBytes - move.Bytes)
		}),
	}
}
