package spec

import (
	"cmp"
	"slices"
	"strings"

	"github.com/titan/titan/spec/filepattern"
)

// outputUse is a job's use of another's output or artifact.
type outputUse struct {
	reader, source int32
	field, item    string
}

// checkInputs refuses an input, or the list of an each, that does not come from
// an ancestor.
func (g *graph) checkInputs(order []int32, acyclic bool) {
	var distant []outputUse
	lastChild := slices.Repeat([]int32{-1}, len(g.jobs))
	for i := range int32(len(g.jobs)) {
		uses := g.outputUsesOf(i)
		if len(uses) == 0 {
			continue
		}
		for _, parent := range g.parents(i) {
			lastChild[parent] = i
		}
		for _, use := range uses {
			if lastChild[use.source] != i {
				distant = append(distant, use)
			}
		}
	}
	if acyclic && len(distant) > 0 {
		g.checkAncestry(order, distant)
	}
}

func (g *graph) outputUsesOf(reader int32) []outputUse {
	job := &g.jobs[reader]
	var uses []outputUse
	add := func(field, item, output string) {
		g.at(reader)
		dot := strings.LastIndexByte(output, '.')
		key := output[dot+1:]
		if dot <= 0 || key == "" || strings.Contains(key, "=") || strings.ContainsFunc(key, isBlankOrControl) || textFault(key, MaxKeyLength) != "" {
			fix := "write JOB.KEY, such as extract.rows"
			if field == "inputs" {
				fix += ", or JOB/PATH for a file"
			}
			g.failItem(field, item, "%.140q does not name an output: %s", output, fix)
			return
		}
		source, inside := g.index[output[:dot]]
		switch {
		case !inside:
			g.checkUnknownJob(reader, field, item, output[:dot])
		case source == reader:
			g.failItem(field, item, "a job cannot read its own output: name an ancestor")
		case g.jobs[source].Type == TypeGate:
			g.failItem(field, item, "%.128q is a gate, which has no outputs", output[:dot])
		default:
			uses = append(uses, outputUse{reader, source, field, item})
		}
	}
	g.spellOutFileInputs(job)
	for _, name := range sortedKeys(job.Inputs) {
		id, path, isFile := filepattern.SplitInput(job.Inputs[name])
		if !isFile {
			add("inputs", name, job.Inputs[name])
			continue
		}
		g.at(reader)
		if source, ok := g.checkFileInput(reader, name, id, path); ok {
			uses = append(uses, outputUse{reader, source, "inputs", name})
		}
	}
	if job.Each != nil && job.Each.From != "" {
		if _, _, isFile := filepattern.SplitInput(job.Each.From); isFile {
			g.at(reader)
			g.fail("each", "%.140q names a file, but the list must be an output: write JOB.KEY, such as extract.parts", job.Each.From)
			return uses
		}
		add("each", "", job.Each.From)
	}
	return uses
}

// checkAncestry follows 64 sources at a time as the bits of a word, and only
// over the stretch of the order that lies between them and their readers. A
// search for each reading would cost the square of a long chain.
func (g *graph) checkAncestry(order []int32, uses []outputUse) {
	rank := make([]int32, len(order))
	for i, job := range order {
		rank[job] = int32(i)
	}
	slices.SortStableFunc(uses, func(a, b outputUse) int { return cmp.Compare(rank[a.source], rank[b.source]) })
	bit := make([]uint64, len(order))
	reached := make([]uint64, len(order))
	for len(uses) > 0 {
		first := rank[uses[0].source]
		last, sources, n := first, 0, 0
		for ; n < len(uses) && (sources < 64 || bit[uses[n].source] != 0); n++ {
			use := uses[n]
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
		for _, use := range uses[:n] {
			if reached[use.reader]&bit[use.source] == 0 {
				g.failNoAncestor(use)
			}
		}
		for _, job := range stretch {
			reached[job] = 0
		}
		uses = uses[n:]
	}
}

func (g *graph) failNoAncestor(use outputUse) {
	if g.at(use.reader); !g.isUnread("depends_on") {
		g.failItem(use.field, use.item, "%.128q is not an ancestor of this job, so its output may not exist yet: add it to depends_on", g.jobs[use.source].ID)
	}
}
