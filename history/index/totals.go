package index

import (
	"context"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/fsm/record"
	"github.com/titan/titan/fsm/view"
	"github.com/titan/titan/history/stats"
	"github.com/titan/titan/spec"
)

// The totals of each workflow are kept for every day and every hour in which a run began.
// A period is whole days, hours at its ends, and single runs at theirs.
var spans = []int64{int64(24 * time.Hour), int64(time.Hour)}

const (
	// maxJobsInRow bounds a row. Runs that each bring new ids pass it, and the row is then
	// NULL for good, which sends a query to the shorter spans.
	maxJobsInRow = 2 * stats.MaxJobs
	// maxJobsInSum bounds the memory of a query.
	maxJobsInSum = 100 * stats.MaxJobs
)

type totalsKey struct {
	workflow    string
	span, start int64
}

// totalsChanges gathers those of one transaction, so that each row is written once.
type totalsChanges map[totalsKey]*stats.Sum

func (c totalsChanges) add(workflow string, began int64, totals *stats.Totals, times int64) {
	for _, span := range spans {
		key := totalsKey{workflow: workflow, span: span, start: began - began%span}
		if c[key] == nil {
			c[key] = &stats.Sum{}
		}
		c[key].Add(totals, times)
	}
}

func (db *database) applyTotals(changes totalsChanges) error {
	const where = " WHERE workflow = ? AND span = ? AND start = ?"
	for key, sum := range changes {
		args, overflowed := []any{key.workflow, key.span, key.start}, false
		var sealed []byte
		err := db.each("SELECT totals FROM totals"+where, args, []any{&sealed}, func() (bool, error) {
			if overflowed = sealed == nil; overflowed {
				return false, nil
			}
			return false, addSealed(sum, sealed)
		})
		switch totals := sum.Totals(); {
		case err != nil || overflowed:
		case totals.Runs() == 0:
			err = db.exec("DELETE FROM totals"+where, args...)
		case len(totals.Jobs) > maxJobsInRow:
			err = db.exec("INSERT OR REPLACE INTO totals VALUES (?, ?, ?, NULL)", args...)
		default:
			err = db.exec("INSERT OR REPLACE INTO totals VALUES (?, ?, ?, ?)", append(args, seal(totals))...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func addSealed(sum *stats.Sum, sealed []byte) error {
	var totals stats.Totals
	if err := unseal(sealed, &totals); err != nil {
		return err
	}
	sum.Add(&totals, 1)
	return nil
}

// Totals adds up the archived runs of a tenant's workflow that began in a period.
func (x *Index) Totals(ctx context.Context, tenant, workflow string, period view.Period) (sum *stats.Sum, _ Answer, _ error) {
	answer, err := x.ask(ctx, func(ctx context.Context, db *database, _ *fsm.State) error {
		sum = &stats.Sum{}
		since, until := period.Bounds()
		return db.addPeriod(record.Scoped(tenant, workflow), spans, since, until, func(sealed []byte) error {
			if sum.Jobs() > maxJobsInSum {
				return spec.Errorf(spec.CodeTooLarge, "the runs have over %d different jobs, which is the limit: ask for a shorter time", maxJobsInSum)
			} else if err := ctx.Err(); err != nil {
				return err
			}
			return addSealed(sum, sealed)
		})
	})
	return sum, answer, err
}

// addPeriod covers a period with rows of the first of spans, and leaves the rest to the others.
func (db *database) addPeriod(workflow string, spans []int64, since, until int64, add func(sealed []byte) error) error {
	var sealed []byte
	if since >= until {
		return nil
	}
	if len(spans) == 0 {
		return db.each("SELECT totals FROM runs WHERE workflow = ? AND began >= ? AND began < ?", []any{workflow, since, until}, []any{&sealed},
			func() (bool, error) { return true, add(sealed) })
	}
	span := spans[0]
	first := min((since+span-1)/span*span, until)
	end := max(until/span*span, first)
	rest := [][2]int64{{since, first}, {end, until}}
	var start int64
	err := db.each("SELECT start, totals FROM totals WHERE workflow = ? AND span = ? AND start >= ? AND start < ?", []any{workflow, span, first, end}, []any{&start, &sealed},
		func() (bool, error) {
			if sealed == nil {
				rest = append(rest, [2]int64{start, start + span})
				return true, nil
			}
			return true, add(sealed)
		})
	for i := 0; err == nil && i < len(rest); i++ {
		err = db.addPeriod(workflow, spans[1:], rest[i][0], rest[i][1], add)
	}
	return err
}
