// Package joblist makes a long list of jobs cheap to go through. Most jobs differ from their neighbours
// only in their id, command, arguments and parents. All the other fields are a job's settings here, and
// the work for them is done once. The package is for Titan's own use, and may change in any release.
package joblist

import (
	"maps"
	"math"
	"reflect"
	"slices"
	"strings"

	"github.com/titan/titan/spec"
)

// recentSettings covers a workflow that repeats a few stages for each of many inputs.
const recentSettings = 8

// Recent holds a value for each of the last few settings that it was given. The zero value is empty.
type Recent[T any] struct {
	jobs   [recentSettings]*spec.Job
	values [recentSettings]T
	added  int
}

// Find returns the value of a job with the same settings.
func (r *Recent[T]) Find(j *spec.Job) (value T, found bool) {
	for age := range min(r.added, recentSettings) {
		if i := (r.added - 1 - age) % recentSettings; sameSettings(r.jobs[i], j) {
			return r.values[i], true
		}
	}
	return value, false
}

// Add takes the place of the oldest settings. The job must not change afterwards.
func (r *Recent[T]) Add(j *spec.Job, value T) {
	r.jobs[r.added%recentSettings], r.values[r.added%recentSettings] = j, value
	r.added++
}

// sameSettings is written out because reflection would cost as much as it saves.
// TestEverySettingCounts fails for a field that is missing here.
func sameSettings(a, b *spec.Job) bool {
	return a.Type == b.Type && a.File == b.File && a.Message == b.Message && a.HITLMessage == b.HITLMessage &&
		a.MaxWaitSeconds == b.MaxWaitSeconds && a.Port == b.Port && a.Health == b.Health && a.Replicas == b.Replicas &&
		a.If == b.If && a.MaxParallel == b.MaxParallel && a.FailFast == b.FailFast && a.Workflow == b.Workflow &&
		samePointee(a.Event, b.Event) && samePointee(a.SelfApprove, b.SelfApprove) &&
		sameList(a.Artifacts, b.Artifacts) && sameList(a.Approvers, b.Approvers) &&
		sameOptions(&a.JobOptions, &b.JobOptions) && sameMap(a.Inputs, b.Inputs) && sameMap(a.Params, b.Params) && sameFanOut(a, b)
}

func sameOptions(a, b *spec.JobOptions) bool {
	return a.When == b.When && a.Dir == b.Dir && a.OnLost == b.OnLost &&
		samePointee(a.Priority, b.Priority) && samePointee(a.Affinity, b.Affinity) && samePointee(a.Delay, b.Delay) &&
		samePointee(a.Timeout, b.Timeout) && samePointee(a.Retries, b.Retries) && samePointee(a.Backoff, b.Backoff) &&
		samePointee(a.AllowFailure, b.AllowFailure) && samePointee(a.MaxLosses, b.MaxLosses) && samePointee(a.Cache, b.Cache) &&
		samePointee(a.Image, b.Image) && samePointee(a.Lease, b.Lease) && sameConcurrency(a.Concurrency, b.Concurrency) &&
		sameList(a.Requirement, b.Requirement) && sameList(a.RetryOn, b.RetryOn) &&
		sameMap(a.Env, b.Env) && sameMap(a.Secrets, b.Secrets) && sameResources(a.Resources, b.Resources) && sameOtherOptions(a, b)
}

// otherOptions holds the indexes of those that sameOptions does not name, so that a new option needs no line here.
var otherOptions = func() (indexes []int) {
	named := strings.Fields(`When Dir OnLost Priority Affinity Delay Timeout Retries Backoff AllowFailure MaxLosses Cache
		Image Lease Concurrency Requirement RetryOn Env Secrets Resources`)
	for field := range reflect.TypeFor[spec.JobOptions]().Fields() {
		if !slices.Contains(named, field.Name) {
			indexes = append(indexes, field.Index[0])
		}
	}
	return indexes
}()

func sameOtherOptions(a, b *spec.JobOptions) bool {
	return !slices.ContainsFunc(otherOptions, func(i int) bool {
		return !reflect.DeepEqual(reflect.ValueOf(a).Elem().Field(i).Interface(), reflect.ValueOf(b).Elem().Field(i).Interface())
	})
}

func sameFanOut(a, b *spec.Job) bool {
	sameVariable := func(a, b spec.MatrixVariable) bool { return a.Name == b.Name && sameList(a.Values, b.Values) }
	return (a.Each == b.Each || a.Each != nil && b.Each != nil && a.Each.From == b.Each.From && a.Each.Range == b.Each.Range && sameList(a.Each.Items, b.Each.Items)) &&
		(a.Matrix == nil) == (b.Matrix == nil) && slices.EqualFunc(a.Matrix, b.Matrix, sameVariable) &&
		(a.Exclude == nil) == (b.Exclude == nil) && slices.EqualFunc(a.Exclude, b.Exclude, sameMap)
}

func sameConcurrency(a, b *spec.Concurrency) bool {
	return a == b || a != nil && b != nil && a.Key == b.Key && a.Limit == b.Limit &&
		(a.By == b.By || a.By != nil && b.By != nil && sameList(*a.By, *b.By))
}

// sameResources tells 0 from -0, as JSON does.
func sameResources(a, b spec.Resources) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return maps.EqualFunc(a, b, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) })
}

func samePointee[T comparable](a, b *T) bool { return a == b || a != nil && b != nil && *a == *b }

// sameList and sameMap tell nil from empty, which for some fields mean different things.
func sameList(a, b []string) bool { return (a == nil) == (b == nil) && slices.Equal(a, b) }

func sameMap(a, b map[string]string) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return maps.Equal(a, b)
}
