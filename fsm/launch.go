package fsm

import (
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/titan/titan/execution"
	"github.com/titan/titan/spec"
)

// maxFailedJobsBytes keeps TITAN_FAILED_JOBS well inside what one variable can hold.
const maxFailedJobsBytes = 32 << 10

// Launch is what the state knows of an attempt. The leader completes the Spec with
// the values of Sealed and the files of Gathered.
type Launch struct {
	execution.Spec
	// Received holds those pairs of Env whose values other jobs wrote.
	Received []Received
	Sealed   []SealedSecret
	Gathered []GatheredInput
}

// Received is a variable whose value another job wrote.
type Received struct {
	Name, Value string
	// Masked says that people see the output masked. For an item, List tells instead.
	Masked bool
	// List is zero but for an item in a run that has secrets.
	List ItemOutputs
	// Untraced says that the output is gone, as that which a service read can be,
	// and may have held a secret.
	Untraced bool
}

// SealedSecret is the secret Name, for the given variable. Sealed is nil if
// there is no such secret.
type SealedSecret struct {
	Variable, Name string
	Sealed         []byte
	// SetAt is in Unix nanoseconds.
	SetAt int64
}

// GatheredInput is an input from a fan-out, which a job finds at the path in the
// variable Name.
type GatheredInput struct {
	Name    string
	Outputs ItemOutputs
}

// ItemOutputs names one output of every item of an each job, or a job's list. Two that are equal
// have the same JSON, provided that the state was cloned after the first was
// taken: an item cannot end or be reset without its each job being replaced.
type ItemOutputs struct {
	source *job
	key    string
}

// Launch describes the attempt with a fence, unless it has ended.
func (s *State) Launch(fence uint64) (Launch, bool) {
	key, ok := s.running.Get(fence)
	if !ok {
		return Launch{}, false
	}
	r := s.run(key.run())
	j := s.job(r, key.position())
	d := j.settings
	l := Launch{Spec: execution.Spec{
		Fence: fence, Tenant: r.Tenant, Run: r.ID, Job: j.ID, Attempt: j.lastAttempt().Number, Workspace: r.Number,
		Argv: j.Argv, Bundles: r.Bundles, Options: d.options(),
	}}
	if r.Service != nil {
		l.Job, l.Files = r.Service.Job, slices.Clip(r.Service.Files)
		l.Env = append(slices.Clip(r.Env), "TITAN_INDEX="+j.ID)
		l.Received = s.serviceInputs(r, d)
	} else {
		l.Env, l.Received, l.Gathered = s.environment(r, j)
	}
	for _, pair := range d.Secrets {
		variable, name, _ := strings.Cut(pair, "=")
		sealed := s.SealedSecret(r.Tenant, name)
		sealed.Variable = variable
		l.Sealed = append(l.Sealed, sealed)
	}
	return l, true
}

func (s *State) environment(r *run, j *job) (env []string, received []Received, gathered []GatheredInput) {
	env = slices.Concat(r.Env, r.Params, j.settings.Env)
	for _, in := range j.settings.Inputs {
		source := s.jobByID(r, in.Job)
		if source.settings.Each != nil {
			gathered = append(gathered, GatheredInput{Name: in.Name, Outputs: ItemOutputs{source, in.Key}})
			continue
		}
		value, _ := lookup(source.detail().Outputs, in.Key)
		_, masked := source.shown(in.Key)
		env = append(env, in.Name+"="+value)
		received = append(received, Received{Name: in.Name, Value: value, Masked: masked})
	}
	if r.Payload != "" {
		env = append(env, "TITAN_PAYLOAD="+r.Payload)
	}
	if r.CorrelationID != "" {
		env = append(env, "TITAN_CORRELATION_ID="+r.CorrelationID)
	}
	if r.ScheduledDate != "" {
		env = append(env,
			"TITAN_SCHEDULED_AT="+time.Unix(r.ScheduledAt, 0).UTC().Format(time.RFC3339),
			"TITAN_SCHEDULED_DATE="+r.ScheduledDate)
	}
	if j.isItem() {
		env = append(env, "TITAN_ITEM="+j.detail().Item, "TITAN_INDEX="+j.ID[strings.LastIndexByte(j.ID, '@')+1:])
		if from := j.settings.Each.From; from != nil && len(r.secrets) > 0 {
			received = append(received, Received{Name: "TITAN_ITEM", Value: j.detail().Item, List: ItemOutputs{s.jobByID(r, from.Job), from.Key}})
		}
	}
	if j.Key == r.Handler {
		env = append(env, "TITAN_FAILED_JOBS="+s.deadLetterIDs(r))
	}
	for _, position := range r.Services {
		provider := s.job(r, position)
		if addresses := s.addresses(r, provider); len(addresses) > 0 && provider.Key != j.Key {
			prefix := "TITAN_SERVICE_" + variableName.Replace(strings.ToUpper(provider.ID))
			env = append(env, prefix+"_ADDR="+addresses[0], prefix+"_ADDRS="+strings.Join(addresses, ","))
		}
	}
	return env, received, gathered
}

// serviceInputs finds the inputs in the environment that a service started with.
// The jobs that wrote them may have been retried or pruned since.
func (s *State) serviceInputs(hidden *run, d *settings) (received []Received) {
	if len(d.Inputs) == 0 {
		return nil
	}
	env, owner := unpair(hidden.Env), s.run(hidden.Service.Owner.run())
	for _, in := range d.Inputs {
		if slices.ContainsFunc(hidden.Service.Files, func(f execution.InputFile) bool { return f.Name == in.Name }) {
			continue
		}
		input := Received{Name: in.Name, Value: env[in.Name]}
		if owner == nil {
			input.Untraced = s.hasSecrets(hidden.Tenant)
		} else if source := s.jobByID(owner, in.Job); source != nil && slices.Contains(source.detail().Outputs, in.Key+"="+input.Value) {
			_, input.Masked = source.shown(in.Key)
		} else {
			input.Untraced = len(owner.secrets) > 0
		}
		received = append(received, input)
	}
	return received
}

func (s *State) hasSecrets(tenant string) (found bool) {
	mapTree(s.secrets).Ascend(scoped(tenant, ""), func(_ string, first *secret) bool {
		found = first.Tenant == tenant
		return false
	})
	return found
}

var variableName = strings.NewReplacer("-", "_", ".", "_")

func (s *State) deadLetterIDs(r *run) string {
	var list []byte
	for j := range s.jobsOf(r) {
		if j.dead() && len(list) < maxFailedJobsBytes {
			list = append(append(list, j.ID...), ',')
		}
	}
	return strings.TrimSuffix(string(list), ",")
}

// JSON builds the file from the state that o came from, or from a clone of it.
func (o ItemOutputs) JSON(s *State) []byte {
	r, j, key := s.run(o.source.Key.run()), o.source, o.key
	type row struct {
		Index int           `json:"index"`
		Item  string        `json:"item"`
		State spec.JobState `json:"state"`
		Value *string       `json:"value"`
	}
	rows := make([]row, 0, j.detail().Items)
	for item := range s.itemsOf(r, j) {
		next := row{Index: len(rows), Item: item.detail().Item, State: item.Phase.state()}
		if value, ok := lookup(item.detail().Outputs, key); ok {
			next.Value = &value
		}
		rows = append(rows, next)
	}
	data, err := json.Marshal(rows)
	mustEncode(err)
	return data
}

// missingInput says why a job cannot have one of the outputs that it reads.
func (s *State) missingInput(r *run, j *job) string {
	for _, in := range j.settings.sources() {
		source := s.jobByID(r, in.Job)
		if source == nil {
			return fmt.Sprintf("it reads %s.%s, but the run has no job %s", in.Job, in.Key, in.Job)
		}
		for writer := range s.writers(r, source) {
			// An item that did not complete has its state and a null in the list.
			if _, ok := lookup(writer.detail().Outputs, in.Key); !ok && (!writer.isItem() || writer.Phase == completed) {
				return fmt.Sprintf("it reads %s.%s, but job %s (%s) has no output %s",
					in.Job, in.Key, writer.ID, writer.Phase.state(), strconv.Quote(in.Key))
			}
		}
	}
	return ""
}

// inputBytes returns the size of the outputs that a job would be handed, without
// building their files.
func (s *State) inputBytes(r *run, j *job) int {
	size := 0
	for _, in := range j.settings.Inputs {
		for writer := range s.writers(r, s.jobByID(r, in.Job)) {
			value, _ := lookup(writer.detail().Outputs, in.Key)
			size += len(writer.detail().Item) + len(value)
		}
	}
	return size
}

// writers yields the jobs that write a job's outputs: its items, or else itself.
func (s *State) writers(r *run, j *job) iter.Seq[*job] {
	if j.settings.Each != nil {
		return s.itemsOf(r, j)
	}
	return slices.Values([]*job{j})
}
