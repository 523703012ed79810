package index

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/history/segment"
	"github.com/titan/titan/history/stats"
)

// readTimeout bounds the reading of one catalog.
const readTimeout = 30 * time.Second

// errOvertaken says that a segment was collected before it could be read.
var errOvertaken = errors.New("the state has moved on")

// catchUp brings the database level with the present state, and returns that.
func (x *Index) catchUp(ctx context.Context) (state *fsm.State, err error) {
	if x.db == nil {
		x.db, err = open(ctx, x.config.Dir)
	} else {
		err = x.db.checkFile()
	}
	if err != nil {
		return nil, err
	}
	for {
		state = x.config.Replica.Stale()
		if x.level && x.revision == state.SegmentsRevision() && len(x.missing) == 0 {
			return state, nil
		}
		err = x.update(ctx, state)
		x.revision, x.level = state.SegmentsRevision(), err == nil
		x.lost.Store(int64(len(x.missing)))
		if !errors.Is(err, errOvertaken) {
			return state, err
		}
	}
}

// update removes before it adds, since a run that has moved keeps its number.
func (x *Index) update(ctx context.Context, state *fsm.State) error {
	maps.DeleteFunc(x.missing, func(number uint64, _ time.Time) bool { return state.SegmentAt(number) == nil })
	for number, known := range x.db.segments {
		var err error
		switch g := state.SegmentAt(number); {
		case g == nil || g.File.Hash != known.hash || !isWithin(known.gone, g.Gone):
			err = x.db.removeSegment(number)
		case !bytes.Equal(known.gone, g.Gone):
			err = x.db.removeGone(g)
		}
		if err != nil {
			return err
		}
	}
	var added []*record.Segment
	for g := range state.Segments() {
		if _, known := x.db.segments[g.Number]; !known && time.Since(x.missing[g.Number]) >= lostEvery {
			added = append(added, g)
		}
	}
	// The oldest go first, since the index of terms is quickest with numbers that rise.
	for i, g := range slices.Backward(added) {
		x.behind.Store(int64(i + 1))
		if err := x.add(ctx, g); err != nil {
			return err
		}
	}
	x.behind.Store(0)
	return nil
}

// isWithin reports whether every bit of some is set in all.
func isWithin(some, all []byte) bool {
	for i, bits := range some {
		if i >= len(all) || bits&^all[i] != 0 {
			return false
		}
	}
	return true
}

func (x *Index) add(ctx context.Context, g *record.Segment) error {
	// Like stored files, the index must leave the log its share of the disk.
	if err := x.config.CheckRoom(g.File.Size - g.Catalog); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	catalog, err := segment.ReadCatalog(ctx, x.config.Files, g)
	switch _, known := x.missing[g.Number]; {
	case err == nil:
		delete(x.missing, g.Number)
		return cmp.Or(ctx.Err(), x.db.addSegment(g, catalog))
	case !errors.Is(err, blob.ErrNotFound):
		return fmt.Errorf("read segment %d: %w", g.Number, err)
	case x.config.Replica.Stale().SegmentAt(g.Number) == nil:
		return errOvertaken
	case !known:
		x.config.Logger.Warn("cannot find a segment of the history", "segment", g.Number, "error", err)
	}
	x.missing[g.Number] = time.Now()
	return nil
}

// MarkLost has queries leave out, and own up to, a segment that was lost after it was read.
func (x *Index) MarkLost(ctx context.Context, number uint64) error {
	_, err := x.ask(ctx, func(_ context.Context, db *database, state *fsm.State) error {
		if state.SegmentAt(number) == nil {
			return nil
		}
		x.missing[number] = time.Now()
		x.lost.Store(int64(len(x.missing)))
		return db.removeSegment(number)
	})
	return err
}

// listed is a run as its row holds it.
type listed struct {
	Run    *record.Run   `msgpack:"run"`
	Counts record.Counts `msgpack:"counts"`
	Dead   int           `msgpack:"dead,omitempty"`
}

func (db *database) addSegment(g *record.Segment, catalog *segment.Catalog) error {
	err := db.transaction(func() error {
		if err := db.addRuns(g, catalog.Runs); err != nil {
			return err
		}
		for _, a := range catalog.Audit {
			err := cmp.Or(db.exec("INSERT INTO audit VALUES (?, ?, ?)", a.Number, g.Number, seal(a)),
				db.exec("INSERT INTO audit_terms (rowid, terms) VALUES (?, ?)", a.Number, termsOfAudit(a).document()))
			if err != nil {
				return err
			}
		}
		for _, f := range catalog.Firings {
			if err := db.exec("INSERT INTO firings VALUES (?, ?, ?, ?, ?)", f.Firing.Schedule, f.Serial, f.Firing.Number, g.Number, seal(f.Firing)); err != nil {
				return err
			}
		}
		return db.exec("INSERT INTO segments VALUES (?, ?, ?)", g.Number, g.File.Hash[:], g.Gone)
	})
	if err == nil {
		db.segments[g.Number] = indexed{hash: g.File.Hash, gone: g.Gone}
	}
	return err
}

func (db *database) addRuns(g *record.Segment, entries []segment.Entry) error {
	var runs []*record.Run
	changes := totalsChanges{}
	for position, stub := range g.Runs() {
		r, totals := entries[position].Run, entries[position].Totals
		r.Counts, r.Dead = stub.Counts, stub.Dead
		var workflow, sealedTotals any
		if totals != nil {
			key := record.Scoped(r.Tenant, r.Workflow)
			workflow, sealedTotals = key, seal(totals)
			changes.add(key, r.CreatedAt, totals, 1)
		}
		err := db.exec("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?)",
			r.Number, g.Number, position, workflow, r.CreatedAt, seal(&listed{Run: r, Counts: r.Counts, Dead: r.Dead}), sealedTotals)
		if err != nil {
			return err
		}
		runs = append(runs, r)
	}
	// FTS5 writes out what it has gathered whenever a number is lower than the last.
	slices.SortFunc(runs, func(a, b *record.Run) int { return cmp.Compare(a.Number, b.Number) })
	for _, r := range runs {
		if err := db.exec("INSERT INTO runs_terms (rowid, terms) VALUES (?, ?)", r.Number, termsOfRun(r).document()); err != nil {
			return err
		}
	}
	return db.applyTotals(changes)
}

func (db *database) removeSegment(number uint64) error {
	err := db.transaction(func() error {
		if err := db.removeRuns(number, func(int) bool { return false }); err != nil {
			return err
		}
		for _, text := range []string{
			"DELETE FROM audit_terms WHERE rowid IN (SELECT number FROM audit WHERE segment = ?)",
			"DELETE FROM audit WHERE segment = ?", "DELETE FROM firings WHERE segment = ?", "DELETE FROM segments WHERE number = ?",
		} {
			if err := db.exec(text, number); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		delete(db.segments, number)
	}
	return err
}

func (db *database) removeGone(g *record.Segment) error {
	err := db.transaction(func() error {
		if err := db.removeRuns(g.Number, g.Has); err != nil {
			return err
		}
		return db.exec("UPDATE segments SET gone = ? WHERE number = ?", g.Gone, g.Number)
	})
	if err == nil {
		db.segments[g.Number] = indexed{hash: g.File.Hash, gone: g.Gone}
	}
	return err
}

// removeRuns removes those of a segment that it no longer keeps.
func (db *database) removeRuns(segment uint64, keeps func(position int) bool) error {
	var gone []uint64
	var number uint64
	var position int
	err := db.each("SELECT number, position FROM runs WHERE segment = ?", []any{segment}, []any{&number, &position}, func() (bool, error) {
		if !keeps(position) {
			gone = append(gone, number)
		}
		return true, nil
	})
	if err != nil {
		return err
	}
	slices.Sort(gone)
	changes := totalsChanges{}
	for _, number := range gone {
		var workflow string
		var began int64
		var sealed []byte
		err := db.each("SELECT workflow, began, totals FROM runs WHERE number = ? AND workflow IS NOT NULL", []any{number}, []any{&workflow, &began, &sealed}, func() (bool, error) {
			var totals stats.Totals
			err := unseal(sealed, &totals)
			changes.add(workflow, began, &totals, -1)
			return false, err
		})
		if err = cmp.Or(err, db.exec("DELETE FROM runs WHERE number = ?", number), db.exec("DELETE FROM runs_terms WHERE rowid = ?", number)); err != nil {
			return err
		}
	}
	return db.applyTotals(changes)
}
