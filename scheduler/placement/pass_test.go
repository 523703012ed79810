package placement

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/fsm/record"
)

// join adds a connected worker, at an address of its own unless it has one.
func join(f *Fleet, stored record.Worker, capacity ...int64) *Worker {
	if stored.Address == "" {
		stored.Address = stored.Name
	}
	w := &Worker{Worker: &stored, Capacity: capacity, Connected: true}
	f.Add(w)
	return w
}

func named(name string) record.Worker { return record.Worker{Name: name} }

func taking(resources ...int64) Job { return Job{Allocation: Allocation{Resources: resources}} }

func requiring(r record.Requirements) Job {
	return Job{Requirements: r, Allocation: Allocation{Resources: OneSlot}}
}

func replica(service uint64, port int) Job {
	return Job{Allocation: Allocation{Replica: Replica{Service: service, Port: port}}}
}

var plain = taking(OneSlot...)

// wantChoices places jobs in order, and compares their workers' names, with - for none.
func wantChoices(t *testing.T, choose func(*Job) *Worker, want string, jobs ...Job) {
	t.Helper()
	var names []string
	for _, job := range jobs {
		if w := choose(&job); w == nil {
			names = append(names, "-")
		} else {
			w.Allocate(job.Allocation)
			names = append(names, w.Name)
		}
	}
	if got := strings.Join(names, " "); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func newPass(f *Fleet) *Pass { return new(f.NewPass()) }

func TestRankingGoesByShareThenReplicasThenSlotsThenName(t *testing.T) {
	var f Fleet
	join(&f, named("d"), 2)
	join(&f, named("c"), 4)
	join(&f, named("b"), 2)
	join(&f, named("a"), 4).Allocate(replica(1, 80).Allocation)
	wantChoices(t, newPass(&f).Choose, "c b d a c a c b d a c a -", slices.Repeat([]Job{plain}, 13)...)
}

func TestAPassIsFullOnceTheLastSlotIsTaken(t *testing.T) {
	var f Fleet
	a := join(&f, named("a"), 1)
	join(&f, named("b"), 1)
	join(&f, named("away"), 1).Connected = false
	pass := newPass(&f)
	for _, name := range []string{"a", "b"} {
		if pass.Full() {
			t.Fatalf("full while %s has a slot", name)
		}
		wantChoices(t, pass.Choose, name, plain)
	}
	if !pass.Full() {
		t.Fatal("not full with every slot taken")
	}
	a.Release(plain.Allocation)
	wantChoices(t, newPass(&f).Choose, "a -", plain, plain)
}

func TestAWorkerThatCannotTakeAJobIsNotChosenEvenIfPreferred(t *testing.T) {
	needs := record.Requirements{Tenant: "t", Tags: []string{"gpu"}, Capabilities: []string{"image"}}
	for name, change := range map[string]func(*Worker){
		"disconnected":     func(w *Worker) { w.Connected = false },
		"unhealthy":        func(w *Worker) { w.Unhealthy = true },
		"draining":         func(w *Worker) { w.Draining = true },
		"another tenant's": func(w *Worker) { w.Tenant = "other" },
		"no tag":           func(w *Worker) { w.Tags = nil },
		"no capability":    func(w *Worker) { w.Capabilities = nil },
	} {
		t.Run(name, func(t *testing.T) {
			var f Fleet
			w := join(&f, record.Worker{Name: "w", Tags: needs.Tags, Capabilities: needs.Capabilities}, 9)
			jobs := func(service uint64) []Job {
				near, web := requiring(needs), replica(service, 80)
				near.Preferred, web.Requirements = w, needs
				return []Job{requiring(needs), near, web}
			}
			wantChoices(t, newPass(&f).Choose, "w w w", jobs(1)...)
			change(w)
			wantChoices(t, newPass(&f).Choose, "- - -", jobs(2)...)
		})
	}
}

func TestJobsWithDifferentRequirementsShareNoRanking(t *testing.T) {
	var f Fleet
	join(&f, record.Worker{Name: "tagged", Tags: []string{"x", "y"}}, 9)
	join(&f, record.Worker{Name: "capable", Capabilities: []string{"x"}}, 9)
	wantChoices(t, newPass(&f).Choose, "tagged capable tagged - -",
		requiring(record.Requirements{Tags: []string{"x"}}),
		requiring(record.Requirements{Capabilities: []string{"x"}}),
		requiring(record.Requirements{Tags: []string{"x", "y"}}),
		requiring(record.Requirements{Tags: []string{"xy"}}),
		requiring(record.Requirements{Tags: []string{"x"}, Capabilities: []string{"y"}}))
}

func TestThePreferredWorkerWinsWhileItHasRoom(t *testing.T) {
	var f Fleet
	join(&f, named("large"), 8)
	near := plain
	near.Preferred = join(&f, named("small"), 2)
	wantChoices(t, newPass(&f).Choose, "small small large", near, near, near)
}

func TestEveryKindOfResourceMustFitAndTheScarcestRanks(t *testing.T) {
	var f Fleet
	join(&f, named("none"), 2)
	join(&f, named("some"), 10, 10)
	wantChoices(t, newPass(&f).Choose, "some - none none some some -",
		taking(1, 6), taking(1, 6), plain, plain, plain, taking(1, 4), taking(1, 1))
}

func TestReplicasTakeAWorkerEachAndAvoidATakenPort(t *testing.T) {
	var f Fleet
	a := join(&f, record.Worker{Name: "a", Address: "shared"}, 1)
	join(&f, record.Worker{Name: "b", Address: "shared"}, 1)
	join(&f, named("c"), 1).Allocate(plain.Allocation)
	web := replica(1, 80)
	wantChoices(t, newPass(&f).Choose, "a c b -", web, web, web, web)
	a.Release(web.Allocation)
	wantChoices(t, newPass(&f).Choose, "a a b", web, plain, plain)
}

func TestAFleetKeepsItsOrder(t *testing.T) {
	var f Fleet
	for _, name := range []string{"c", "a", "d", "b"} {
		join(&f, named(name), 1)
	}
	f.Remove("c")
	f.Remove("bb")
	wantChoices(t, newPass(&f).Choose, "a b d -", plain, plain, plain, plain)
}

// The index is only a faster way to the two steps: filter the fleet, and take the best.
func TestTheIndexChoosesAsALookAtEveryWorkerWould(t *testing.T) {
	placed, refused := 0, 0
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		some := func() []string { return [][]string{nil, nil, {"x"}, {"y"}, {"x", "y"}}[random.IntN(5)] }
		var f Fleet
		for i := range 1 + random.IntN(12) {
			stored := record.Worker{Name: fmt.Sprint("w", i), Tags: some(), Capabilities: some(), Exclusive: random.IntN(8) == 0}
			join(&f, stored, 1+random.Int64N(6), random.Int64N(8)).Unhealthy = random.IntN(8) == 0
		}
		pass := f.NewPass()
		for i := range 60 {
			job := taking(1, random.Int64N(3))
			if random.IntN(8) == 0 {
				job = replica(1+random.Uint64N(3), 80)
			}
			job.Requirements = record.Requirements{Tags: some(), Capabilities: some()}
			if random.IntN(4) == 0 {
				job.Preferred = f.workers[random.IntN(len(f.workers))]
			}
			feasible := slices.DeleteFunc(slices.Clone(f.workers), func(w *Worker) bool { return !w.eligible(&job) || !w.hasRoom(job.Resources) })
			got := pass.Choose(&job)
			// Replicas are not chosen by the index, but they change the loads in it.
			if want := bestOf(feasible, job.Preferred); job.Replica.Service == 0 && got != want {
				t.Fatalf("seed %d, job %d: got %+v, want %+v", seed, i, got, want)
			}
			if got == nil {
				refused++
				continue
			}
			got.Allocate(job.Allocation)
			placed++
		}
	}
	if placed < 1000 || refused < 1000 {
		t.Fatalf("%d jobs were placed and %d were not, which tests too little", placed, refused)
	}
}
