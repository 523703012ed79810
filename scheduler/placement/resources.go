package placement

// Resources holds an amount of each kind of resource. Kinds past its end are zero.
type Resources []int64

// Slots is the index of the one kind that every job but a replica takes.
const Slots = 0

// OneSlot is what a job takes that asks for nothing. It must not be changed.
var OneSlot = Resources{Slots: 1}

func (r Resources) amount(kind int) int64 {
	if kind < len(r) {
		return r[kind]
	}
	return 0
}

func (r *Resources) add(other Resources) {
	for len(*r) < len(other) {
		*r = append(*r, 0)
	}
	for kind, amount := range other {
		(*r)[kind] += amount
	}
}

// subtract undoes an add.
func (r Resources) subtract(other Resources) {
	for kind, amount := range other {
		r[kind] -= amount
	}
}

// shareOf returns the largest fraction that r is of any kind in capacity.
func (r Resources) shareOf(capacity Resources) (share float64) {
	for kind, total := range capacity {
		if total > 0 {
			share = max(share, float64(r.amount(kind))/float64(total))
		}
	}
	return share
}
