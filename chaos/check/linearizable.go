package check

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/anishathalye/porcupine"

	"github.com/titan/titan/chaos/history"
)

// linearizable checks the calls on each key against a sequential model, whose
// step says whether a call could have been answered as it was from a state. It
// takes no time limit: the workload keeps each key's history short.
func linearizable[State comparable](e *evidence, v *Verdict, include func(history.Call) bool, step func(State, history.Call) (bool, State)) {
	model := porcupine.Model{
		Init: func() any { return *new(State) },
		Step: func(state, call, _ any) (bool, any) { return step(state.(State), *call.(*history.Call)) },
	}
	for key, calls := range e.calls {
		calls = slices.DeleteFunc(slices.Clone(calls), func(c history.Call) bool {
			unsent := c.Outcome == history.Failed && c.Code == ""
			unread := c.Outcome == history.Unknown && (c.Kind == history.Read || c.Kind == history.Wait || c.Kind == history.Get)
			return !include(c) || unsent || unread
		})
		var operations []porcupine.Operation
		for i, c := range calls {
			o := porcupine.Operation{Input: &calls[i], Call: int64(c.Began.At), Return: int64(c.Ended.At)}
			if c.Outcome == history.Unknown {
				// It may take effect at any later time, and after everything else is never.
				o.Return = math.MaxInt64
			}
			operations = append(operations, o)
		}
		v.Examined += len(operations)
		if !porcupine.CheckOperations(model, operations) {
			v.violate("no order explains the calls on %s:%s", key, describe(calls))
		}
	}
}

func describe(calls []history.Call) string {
	var text strings.Builder
	for _, c := range calls {
		fmt.Fprintf(&text, "\n  %.4f-%.4f %s %s %s", c.Began.At.Seconds(), c.Ended.At.Seconds(), c.Server, c.Kind, c.Value)
		if c.Expect != nil {
			fmt.Fprintf(&text, " if %q", *c.Expect)
		}
		fmt.Fprintf(&text, ": %s %s", c.Outcome, c.Code)
		if c.Outcome == history.OK {
			fmt.Fprintf(&text, "%+v", c.Answer)
		}
	}
	return text.String()
}
