package spec

import (
	"cmp"
	"slices"
	"strings"
)

// reading is a job's use of another's output.
type reading struct {
	reader, source int32
	field, item    string
}

// checkInputs refuses an input, or the list of an each, that does not come from
// an ancestor.
func (g *graph) checkInputs(order []int32, acyclic bool) {
	var distant []reading
	lastChild := slices.Repeat([]int32{-1}, len(g.jobs))
	for i := range int32(len(g.jobs)) {
		readings := g.readingsOf(i)
		if len(readings) == 0 {
			continue
		}
		for _, parent := range g.parents(i) {
			lastChild[parent] = i
		}
		for _, use := range readings {
			if lastChild[use.source] != i {
				distant = append(distant, use)
			}
		}
	}
	if acyclic && len(distant) > 0 {
		g.checkAncestry(order, distant)
	}
}

func (g *graph) readingsOf(reader int32) []reading {
	job := &g.jobs[reader]
	var readings []reading
	add := func(field, item, output string) {
		g.at(reader)
		dot := strings.LastIndexByte(output, '.')
		key := output[dot+1:]
		if dot <= 0 || key == "" || strings.Contains(key, "=") || strings.ContainsFunc(key, isBlankOrControl) || textFault(key, MaxKeyLength) != "" {
			g.failItem(field, item, "%.140q does not name an output: write JOB.KEY, such as extract.rows", output)
			return
		}
		source, inside := g.index[output[:dot]]
		switch {
		case !inside:
			g.checkOutsider(reader, field, item, output[:dot])
		case source == reader:
			g.failItem(field, item, "a job cannot read its own output: name an ancestor")
		case g.jobs[source].Type == TypeGate:
			g.failItem(field, item, "%.128q is a gate, which has no outputs", output[:dot])
		default:
			readings = append(readings, reading{reader, source, field, item})
		}
	}
	for _, name := range sortedKeys(job.Inputs) {
		add("inputs", name, job.Inputs[name])
	}
	if job.Each != nil && job.Each.From != "" {
		add("each", "", job.Each.From)
	}
	return readings
}

// checkAncestry follows 64 sources at a time as the bits of a word, and only
// over the stretch of the order that lies between them and their readers. A
// search for each reading would cost the square of a long chain.
func (g *graph) checkAncestry(order []int32, readings []reading) {
	rank := make([]int32, len(order))
	for i, job := range order {
		rank[job] = int32(i)
	}
	slices.SortStableFunc(readings, func(a, b reading) int { return cmp.Compare(rank[a.source], rank[b.source]) })
	bit := make([]uint64, len(order))
	reached := make([]uint64, len(order))
	for len(readings) > 0 {
		first := rank[readings[0].source]
		last, sources, n := first, 0, 0
		for ; n < len(readings) && (sources < 64 || bit[readings[n].source] != 0); n++ {
			use := readings[n]
			if bit[use.source] == 0 {
				bit[use.source] = 1 << sources
				reached[use.source] = bit[use.source]
				sources++
			}
			last = max(last, rank[use.reader], rank[use.source])
		}
		stretch := order[first : last+1]
		for _, job := range stretch {
			bits := reached[job]
			for _, parent := range g.parents(job) {
				bits |= reached[parent]
			}
			reached[job] = bits
		}
		for _, use := range readings[:n] {
			if reached[use.reader]&bit[use.source] == 0 {
				g.failNoAncestor(use)
			}
		}
		for _, job := range stretch {
			reached[job] = 0
		}
		readings = readings[n:]
	}
}

func (g *graph) failNoAncestor(use reading) {
	if g.at(use.reader); !g.isUnread("depends_on") {
		g.failItem(use.field, use.item, "%.128q is not an ancestor of this job, so its output may not exist yet: add it to depends_on", g.jobs[use.source].ID)
	}
}
