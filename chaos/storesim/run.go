package storesim

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"

	"github.com/titan/titan/chaos/disk"
	"github.com/titan/titan/cluster/store"
)

// events is the length of a run.
const events = 40

// Counts says how often each thing happened, by name.
type Counts map[string]int

// run is one seed's folder, and what it is known to hold.
type run struct {
	disk   *disk.Disk
	dir    string
	rand   *rand.Rand
	trace  io.Writer
	counts Counts

	folder *store.Folder
	// stopped is set once the folder has told its server to stop.
	stopped      bool
	acknowledged content
	// failed holds the writes that may yet turn out to have taken effect.
	failed []step
}

// Run plays a seed on a disk that is mounted on dir, which it erases first. It
// adds to counts, describes each step to trace, and returns the first violation.
func Run(d *disk.Disk, dir string, seed uint64, counts Counts, trace io.Writer) (err error) {
	r := &run{disk: d, dir: filepath.Join(dir, "titan", "data"), rand: rand.New(rand.NewPCG(seed, 0)), trace: trace, counts: counts}
	if err := d.Erase(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.close()) }()
	if err := r.found(); err != nil {
		return err
	}
	for range events {
		if err := r.event(); err != nil {
			return err
		}
	}
	return r.restart(true)
}

func (r *run) note(what string, details ...any) {
	r.counts[what]++
	fmt.Fprintln(r.trace, append([]any{what}, details...)...)
}

func (r *run) open() (err error) {
	r.stopped = false
	r.folder, err = store.Open(r.dir, store.Hooks{Fatal: func(error) { r.stopped = true }})
	return err
}

func (r *run) close() error {
	folder := r.folder
	if r.folder = nil; folder == nil {
		return nil
	}
	return folder.Close()
}

// found makes the folder, which may take a second start.
func (r *run) found() (err error) {
	if r.rand.IntN(2) == 0 {
		if err := r.interruptStart(50); err != nil {
			return err
		}
	}
	if err := r.open(); err != nil {
		return fmt.Errorf("a new folder does not open: %w", err)
	}
	r.acknowledged, err = read(r.folder)
	return err
}

// interruptStart ends a start, or the power, within so many operations.
func (r *run) interruptStart(operations int) error {
	if err := r.disk.Arm(disk.Fault{After: r.rand.IntN(operations), Lasting: true}); err != nil {
		return err
	}
	err := r.open()
	r.note("interrupted start", err)
	if err != nil && strings.Contains(err.Error(), "is damaged") {
		return fmt.Errorf("a write that failed is taken for damage: %w", err)
	}
	return r.stop(r.rand.IntN(2) == 0)
}

// event makes the writes of one event, more often than not with a fault.
func (r *run) event() error {
	fault := disk.Fault{After: r.rand.IntN(1 + r.rand.IntN(24)), Seed: r.rand.Uint64()}
	var err error
	switch r.rand.IntN(10) {
	case 0, 1:
		fault.Lasting = true
		err = r.disk.Arm(fault)
	case 2, 3:
		err = r.disk.Arm(fault)
	case 4, 5:
		fault.OnlySyncs, fault.After = true, fault.After/3
		err = r.disk.Arm(fault)
	case 6:
		err = r.disk.Set(disk.Condition{Full: true, CopyOnWrite: r.rand.IntN(2) == 0})
	}
	if err != nil {
		return err
	}
	if r.write(r.next()) && fault.Lasting {
		return r.restart(r.rand.IntN(3) > 0)
	}
	if err := errors.Join(r.disk.Heal(), r.checkAlive()); err != nil {
		return err
	}
	if r.stopped || r.rand.IntN(8) == 0 {
		return r.restart(r.rand.IntN(2) == 0)
	}
	return nil
}

// write takes steps until one fails, and reports whether one did.
func (r *run) write(steps []step) (failed bool) {
	for _, s := range steps {
		if err := s.do(r.folder); err != nil {
			r.note("failed "+s.name, err)
			r.failed = append(r.failed, s)
			if r.stopped {
				r.note("told to stop")
			}
			r.stopped = r.stopped || s.crucial
			return true
		}
		r.acknowledged = s.change(r.acknowledged)
		r.note(s.name, r.acknowledged.last())
		// A write must not come back over a later one of its kind.
		r.failed = slices.DeleteFunc(r.failed, func(earlier step) bool { return earlier.name == s.name })
	}
	return false
}

// checkAlive checks a folder whose process has lived through whatever failed.
func (r *run) checkAlive() error {
	want := r.acknowledged
	if !r.stopped {
		got, err := read(r.folder)
		if err != nil || !got.equal(want) {
			return errors.Join(fmt.Errorf("the folder serves\n%+v\nand has acknowledged\n%+v", got, want), err)
		}
		return nil
	}
	// Stopping takes a moment, in which no failed append may be read.
	if len(r.failed) > 0 && r.failed[len(r.failed)-1].name == "append" {
		if got, err := readLog(r.folder, want.Snapshot.Index); err != nil || len(got) > len(want.Log) {
			return errors.Join(fmt.Errorf("the folder serves the entries %v of a failed append, after %v", got, want.Log), err)
		}
	}
	return nil
}

// stop ends the process, and perhaps cuts the power.
func (r *run) stop(cutPower bool) error {
	if err := r.close(); err != nil {
		return err
	}
	if cutPower {
		r.note("power cut")
		return r.disk.CutPower(r.rand.Uint64())
	}
	r.note("restart")
	return r.disk.Heal()
}

func (r *run) restart(cutPower bool) error {
	if err := r.stop(cutPower); err != nil {
		return err
	}
	if r.rand.IntN(4) == 0 {
		if err := r.interruptStart(16); err != nil {
			return err
		}
	}
	if err := r.open(); err != nil {
		return fmt.Errorf("the folder does not open again: %w", err)
	}
	got, err := read(r.folder)
	if err != nil {
		return err
	}
	possible := []content{r.acknowledged}
	for _, s := range r.failed {
		for _, c := range possible {
			possible = append(possible, s.change(c))
		}
	}
	if !slices.ContainsFunc(possible, got.equal) {
		return fmt.Errorf("the folder opens with\n%+v\nand had acknowledged\n%+v", got, r.acknowledged)
	}
	r.acknowledged, r.failed = got, nil
	return nil
}
