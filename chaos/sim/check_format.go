package main

import (
	"bytes"
	_ "embed"
	"maps"
	"slices"
	"strings"

	"github.com/vmihailenco/msgpack/v5"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/scheduler"
)

// The checks go by a list of their own, since a forgotten format tag is what they are to find.
//
//go:embed format1.txt
var format1Text string

var format1Names = func() map[string]bool {
	names := map[string]bool{}
	for line := range strings.Lines(format1Text) {
		if !strings.HasPrefix(line, "#") {
			for _, name := range strings.Fields(line) {
				names[name] = true
			}
		}
	}
	return names
}()

// checkFormat runs after each commit.
func (w *world) checkFormat() {
	got, want := w.log.state.Format, w.history.format
	w.require(got >= want, "the format fell from %d to %d", want, got)
	w.require(got == want, "the format rose to %d, but nobody asked for an upgrade", got)
	if got == 1 && w.costlyChecksDue() {
		w.seen["snapshots checked for format 1"]++
		w.checkFormat1("the state", w.snapshot(w.log.state))
	}
}

// checkProposal holds a step's entries to format 1, unless the cluster has been upgraded
// or the step does that. They may reach the log even if they never take effect.
func (w *world) checkProposal(l *leader, p *proposal) {
	upgrades := slices.ContainsFunc(p.Answers, func(a scheduler.Answer) bool {
		op, ok := l.calls[a.Ticket].request.Op.(*fsm.UpgradeFormat)
		return ok && op.Format > 1
	})
	if w.history.format > 1 || upgrades {
		return
	}
	// The commands of a large entry are cut into parts, each with an envelope.
	var commands []byte
	for _, data := range p.Entries {
		reader := bytes.NewReader(data)
		envelope, err := msgpack.NewDecoder(reader).DecodeMap()
		w.must(err)
		w.checkFormat1Fields("an entry", envelope)
		w.require(envelope["format"] == int8(1), "an entry says format %v before the upgrade", envelope["format"])
		commands = append(commands, data[len(data)-reader.Len():]...)
		w.seen["entries checked for format 1"]++
	}
	w.checkFormat1("an entry", commands)
}

// checkFormat1 reads a sequence of values, in which a string names what follows it.
func (w *world) checkFormat1(where string, data []byte) {
	reader := bytes.NewReader(data)
	for decoder := msgpack.NewDecoder(reader); reader.Len() > 0; {
		value, err := decoder.DecodeInterface()
		w.must(err)
		if name, ok := value.(string); ok {
			w.checkFormat1Name(where, name)
		}
		w.checkFormat1Fields(where, value)
	}
}

func (w *world) checkFormat1Fields(where string, value any) {
	switch value := value.(type) {
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			w.checkFormat1Name(where, name)
			w.checkFormat1Fields(where, value[name])
		}
	case []any:
		for _, item := range value {
			w.checkFormat1Fields(where, item)
		}
	}
}

func (w *world) checkFormat1Name(where, name string) {
	if !format1Names[name] {
		w.fail("before the upgrade, %s holds %q, which format 1 does not have", where, name)
	}
}

// checkCapabilities runs after each commit of l. The state may lack a worker's
// capabilities only in format 1, or until that leader has heard from the worker.
func (w *world) checkCapabilities(l *leader) {
	for _, name := range w.log.state.WorkerNames() {
		stored := w.log.state.Worker(name)
		p := w.history.processes[stored.Instance]
		if slices.Equal(stored.Capabilities, p.capabilities) {
			continue
		}
		_, heard := l.lastHeard[p]
		if len(stored.Capabilities) > 0 || heard && w.history.format > 1 {
			w.fail("%s has the capabilities %v, but the state says %v", name, p.capabilities, stored.Capabilities)
		}
	}
}
