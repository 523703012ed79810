package scheduler

import (
	"slices"
	"sync"
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/fsm"
)

// The file of a fan-out's outputs is kept until no job has been given it for
// keepInput, or until maxInputs others have been used since.
const (
	keepInput = time.Minute
	maxInputs = 64
)

// sharedInput is a file that the first session to need it builds for all.
type sharedInput struct {
	outputs fsm.ItemOutputs
	data    func() []byte
	used    time.Duration
}

// unbuiltFile is a file that an assignment lacks until Prepare.
type unbuiltFile struct {
	name string
	data func() []byte
}

// sharedInput returns the builder of a file. It works on a clone, so it can run
// on any goroutine. A file is built twice at most: from the draft in which its
// fan-out ends, and from the applied state. s.inputs is in order of last use.
func (s *step) sharedInput(outputs fsm.ItemOutputs) func() []byte {
	input := sharedInput{outputs: outputs, used: s.now.Steady}
	if i := slices.IndexFunc(s.inputs, func(in sharedInput) bool { return in.outputs == outputs }); i >= 0 {
		input.data = s.inputs[i].data
		s.inputs = slices.Delete(s.inputs, i, i+1)
	} else {
		state := s.state.Clone()
		input.data = sync.OnceValue(func() []byte { return outputs.JSON(state) })
	}
	s.inputs = append(slices.Delete(s.inputs, 0, max(0, len(s.inputs)+1-maxInputs)), input)
	return input.data
}

func (s *step) forgetInputs() {
	s.inputs = slices.DeleteFunc(s.inputs, func(in sharedInput) bool { return s.now.Steady-in.used >= keepInput })
}

// Prepare gives the assignments in Down the files that gather a fan-out's outputs.
// The sender calls it, away from the leader's loop, because one file can take a
// hundred thousand jobs to build.
func (o *Outgoing) Prepare() {
	if o.Down == nil || o.unbuilt == nil {
		return
	}
	for i := range o.Down.Assign {
		a := &o.Down.Assign[i]
		if files := o.unbuilt[a.Fence]; files != nil && a.Fault == "" {
			for _, file := range files {
				a.Files = append(a.Files, execution.InputFile{Name: file.name, Data: file.data()})
			}
			*a = limitPayload(*a)
		}
	}
	o.unbuilt = nil
}
