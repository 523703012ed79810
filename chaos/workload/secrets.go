package workload

import (
	"context"
	"net/http"
	"strings"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/spec"
)

const (
	secretName = "password"
	// secretPrefix begins every value of a secret, and nothing else.
	secretPrefix = "hunter2"
)

func (t *tenant) rotate(ctx context.Context) { t.retry(ctx, t.setSecret().as(t.operator)) }

// setSecret gives a tenant's secret a value that none has had. The full stop
// keeps one value from being the start of another.
func (w *Workload) setSecret() op {
	value := w.unique(secretPrefix) + "."
	return op{
		call:    history.Call{Kind: history.SetSecret, Key: secretName, Value: value},
		request: w.write(http.MethodPut, "/v1/secrets/"+secretName, spec.SecretWrite{Value: value}, nil),
	}
}

// useSecret starts two jobs with the secret, rotates it, and lets a third through
// a gate. The first fails, so that the end of its log is kept with the run as the
// others' outputs are. Then it reads all that could show the value.
func (t *tenant) useSecret(ctx context.Context, run string) {
	record := history.SecretRun{Label: t.unique("secret"), Tenant: t.operator.tenant, Run: run, Released: map[string]history.Moment{}}
	what := "secret"
	if t.does(secretOutputs) {
		what = "secret-output"
	}
	before, after := t.observe("before", record.Label, what, 1), t.observe("after", record.Label, what, 0)
	during := t.observe("during", record.Label, what, 0)
	before.AllowFailure, after.DependsOn = new(true), []string{gateID}
	workflow := &spec.Workflow{
		Name: t.mark, Defaults: &spec.JobOptions{Secrets: map[string]string{"PASSWORD": secretName}},
		Jobs: []spec.Job{before, during, t.job(step{Job: history.Job{ID: gateID, Type: spec.TypeGate}}), after},
	}
	record.Released[before.ID], record.Released[during.ID] = t.Recorder.Now(), t.Recorder.Now()
	t.retry(ctx, t.submit(run, workflow).as(t.operator))
	t.rotate(ctx)
	record.Released[after.ID] = t.Recorder.Now()
	t.retry(ctx, t.change(history.Approve, run, gateID).as(t.operator))
	record.State = t.endOf(ctx, t.operator, run)
	t.Recorder.Record(func(h *history.History) { h.SecretRuns = append(h.SecretRuns, record) })

	t.retry(ctx, t.view("/v1/runs/"+run, t.mark))
	t.try(ctx, t.view("/v1/runs/"+run+"/jobs/before/log", ""))
	t.try(ctx, t.view("/v1/runs/"+run+"/jobs/after/log", ""))
	t.try(ctx, t.view("/v1/secrets", secretName))
}

func (w *Workload) searchLogs() {
	for _, n := range w.Lab.Nodes() {
		for line := range strings.Lines(n.Log()) {
			if strings.Contains(line, secretPrefix) {
				w.Recorder.Record(func(h *history.History) { h.LoggedSecrets = append(h.LoggedSecrets, n.Name+": "+line) })
			}
		}
	}
}
