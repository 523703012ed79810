package e2e

import (
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

func TestPipelineStoreCountsExactlyThroughFailover(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Workers: 1})
	p.submit("share", `
jobs:
  - {id: write, command: titan kv put app/colour 'deep blue' && hold write}
  - {id: read, depends_on: write, command: note "read $(titan kv get app/colour)"}
`)
	p.awaitNote("hold write")
	p.MustCLI("kv", "put", "counter", "0")
	if _, err := p.sdk.PutValue(t.Context(), "lease", spec.ValueWrite{Value: "held", TTL: spec.Duration(2 * time.Second)}); err != nil {
		t.Fatal(err)
	}

	// A write that is in flight when the leader dies must count once or, if its
	// caller is told so, not at all.
	var acknowledged atomic.Int64
	var stop atomic.Bool
	var writers sync.WaitGroup
	defer writers.Wait()
	defer stop.Store(true)
	for range 3 {
		writers.Go(func() {
			for !stop.Load() {
				value, err := p.sdk.Value(t.Context(), "counter")
				if err == nil {
					n, _ := strconv.Atoi(value.Value)
					_, err = p.sdk.PutValue(t.Context(), "counter", spec.ValueWrite{Value: strconv.Itoa(n + 1), IfRevision: &value.Revision})
				}
				if err == nil {
					acknowledged.Add(1)
				} else if client.Code(err) != spec.CodeConflict {
					t.Error(err)
					return
				}
			}
		})
	}
	count := func() {
		goal := acknowledged.Load() + 20
		testcluster.Until(t, "20 more increments", func() bool { return acknowledged.Load() >= goal || t.Failed() })
	}
	count()
	p.KillLeader()
	count()
	stop.Store(true)
	writers.Wait()
	if got, want := p.MustCLI("kv", "get", "counter"), fmt.Sprint(acknowledged.Load()); got != want {
		t.Errorf("the counter is %s after %s acknowledged increments", got, want)
	}

	p.release("write")
	p.awaitRun("share", spec.RunCompleted)
	p.wantNoted("read ", "deep blue")
	testcluster.Until(t, "the lease to expire", func() bool {
		_, err := p.sdk.Value(t.Context(), "lease")
		return client.Code(err) == spec.CodeNotFound
	})
}
