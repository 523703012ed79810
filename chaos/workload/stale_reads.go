package workload

import (
	"context"
	"sync"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

const (
	staleReadTries = 4
	// A waiting read is answered from the state at the end of its wait, so it is
	// stale only if that falls just after the deposed leader has applied an entry.
	// Waits of many lengths find that moment.
	staleReadWaits = 12
	// staleReadStep is the difference between those lengths, in election timeouts.
	staleReadStep = 0.5
)

// PrepareStaleReads opens connections to a leader that is about to be deposed, and gives it
// a key and a run. The function that it returns overwrites the key and cancels
// the run through another server. It then sends ordinary reads of both down those
// connections, and after them reads that wait for the run for up to six election
// timeouts. It does not wait for the answers, so a frozen leader finds the reads
// as it wakes.
func (w *Workload) PrepareStaleReads(ctx context.Context, server *lab.Node) (sendReads func()) {
	key, run := w.unique("stale"), w.unique(contendedPrefix+"-stale")
	clients := []*lab.Client{w.Lab.NewClient(), w.Lab.NewClient(), w.Lab.NewClient(), w.Lab.NewClient()}
	w.send(ctx, clients[0], server, w.put(key, nil))
	w.send(ctx, clients[0], server, contended(w.submit(run, idle("stale"))))
	for _, client := range clients[1:] {
		w.send(ctx, client, server, get(key))
	}
	return func() {
		others := lab.Without(w.Lab.Voters(), server)
		next := 0
		overtake := func(write func() op) {
			for range staleReadTries {
				if w.send(ctx, w.client, others[next%len(others)], write()).Outcome == history.OK {
					return
				}
				next++
			}
		}
		overtake(func() op { return w.put(key, nil) })
		overtake(func() op { return contended(w.change(history.Cancel, run, "")) })

		var reads sync.WaitGroup
		aim := func(client *lab.Client, o op) { reads.Go(func() { w.send(ctx, client, server, o) }) }
		for _, client := range clients {
			aim(client, get(key))
		}
		aim(clients[0], contended(read(run, &spec.RunStatus{})))
		lab.Sleep(ctx, 10*time.Millisecond) // for their barrier to be queued first
		for i := 0; i < staleReadWaits && w.does(waitingReads); i++ {
			wait := time.Duration(float64(i+1) * staleReadStep * float64(w.Lab.ElectionTimeout()))
			aim(clients[i%len(clients)], contended(waitingRead(run, wait, "", &spec.RunStatus{})))
		}
		w.clients.Go(func() {
			reads.Wait()
			for _, client := range clients {
				client.Close()
			}
		})
		lab.Sleep(ctx, 50*time.Millisecond) // for the reads to reach its sockets
	}
}
