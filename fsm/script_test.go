package fsm

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/titan/titan/spec"
)

// TestScripts runs the scenarios in testdata. After every command the follower is
// restored from a snapshot, so each scenario also holds across a failover.
func TestScripts(t *testing.T) {
	commands := map[string]func(*testscript.TestScript, bool, []string){}
	for name, run := range map[string]func(*script, []string) error{
		"submit": (*script).submit, "into": (*script).into, "apply": (*script).applyWorkflow, "start": (*script).start,
		"cancel": (*script).cancel, "retry": (*script).retry, "approve": decide(true), "reject": decide(false),
		"worker": (*script).worker, "lose": (*script).lose, "assign": (*script).assign, "finish": (*script).finish,
		"run": (*script).runJobs, "ready": (*script).ready, "service": (*script).service, "advance": (*script).advance,
		"prune": (*script).prune, "want": (*script).want, "show": (*script).show, "launch": (*script).launch, "queue": (*script).queue,
	} {
		commands[name] = func(ts *testscript.TestScript, negated bool, args []string) {
			s := &script{TestScript: ts, rig: ts.Value("rig").(*rig)}
			_, _ = fmt.Fprint(ts.Stdout(), "")
			err := run(s, args)
			if err != nil {
				_, _ = fmt.Fprintln(ts.Stderr(), err)
			}
			if negated != (err != nil) {
				ts.Fatalf("refusal: %v", err)
			}
			ts.Check(s.restoreFollower())
		}
	}
	testscript.Run(t, testscript.Params{
		Dir: "testdata", Cmds: commands,
		Setup: func(env *testscript.Env) error {
			r := newRig()
			env.Values["rig"] = r
			return r.do(testWorker("w1"))
		},
	})
}

type script struct {
	*testscript.TestScript
	*rig
}

func (s *script) printf(format string, args ...any) {
	_, _ = fmt.Fprintf(s.Stdout(), format+"\n", args...)
}

func (s *script) ask(op Op, err error) error {
	if err != nil {
		return err
	}
	reply, refused, broken := s.write("", op)
	s.Check(broken)
	s.printf("created=%t jobs=%d", reply.Created, reply.Jobs)
	return refused
}

func (s *script) parse(file string, parser func(string, []byte) (*spec.Workflow, []spec.Problem, error)) *spec.Workflow {
	w, _, err := parser(file, []byte(s.ReadFile(file)))
	s.Check(err)
	return w
}

func (s *script) submit(args []string) error {
	return s.ask(NewSubmit(args[0], s.parse(args[1], spec.ParseWorkflow), unpair(args[2:]), ""))
}

func (s *script) into(args []string) error {
	return s.ask(NewExtend(args[0], s.parse(args[1], spec.ParseFragment), unpair(args[2:]), ""))
}

func (s *script) applyWorkflow(args []string) error {
	return s.ask(NewPutWorkflow(s.parse(args[0], spec.ParseWorkflow), ""))
}

func (s *script) start(args []string) error {
	return s.ask(NewStart(spec.Start{ID: args[0], Workflow: args[1], Params: unpair(args[2:])}))
}

func (s *script) cancel(args []string) error {
	run, job, _ := strings.Cut(args[0], "/")
	return s.ask(&Cancel{Run: run, Job: job}, nil)
}

func (s *script) retry(args []string) error {
	run, job, _ := strings.Cut(args[0], "/")
	return s.ask(&Retry{Run: run, Job: job, Force: slices.Contains(args, "--force")}, nil)
}

func decide(approve bool) func(*script, []string) error {
	return func(s *script, args []string) error {
		run, job, _ := strings.Cut(args[0], "/")
		return s.ask(&Decide{Run: run, Job: job, Approve: approve, Comment: strings.Join(args[1:], " ")}, nil)
	}
}

func (s *script) service(args []string) error {
	switch args[0] {
	case "stop":
		return s.ask(&StopService{Name: args[1]}, nil)
	case "restart":
		return s.ask(&RestartService{Name: args[1]}, nil)
	}
	page, err := s.leader.Services(spec.DefaultTenant, Paging{})
	for _, service := range page.Items {
		s.printf("%s %s run=%s %+v", service.Name, service.State, service.Run, service.Replicas)
	}
	return err
}

// find takes RUN/JOB, or SERVICE:N for a replica of the oldest service of that name.
func (s *script) find(name string) *job {
	if service, index, ok := strings.Cut(name, ":"); ok {
		for _, r := range s.leader.runs.Values() {
			if r.Service != nil && r.Service.Key == scoped(spec.DefaultTenant, service) {
				return s.leader.jobByID(r, index)
			}
		}
		s.Fatalf("no service %s", service)
	}
	id, job, _ := strings.Cut(name, "/")
	r, err := s.leader.findRun(spec.DefaultTenant, id)
	s.Check(err)
	j, err := s.leader.findJob(r, job)
	s.Check(err)
	return j
}

func (s *script) worker(args []string) error { return s.do(testWorker(args[0], args[1:]...)) }
func (s *script) lose(args []string) error   { return s.do(&RemoveWorker{Name: args[0]}) }

func (s *script) assign(args []string) error {
	fence := s.leader.LastFence
	s.Check(s.do(&Assign{Job: s.find(args[0]).Key, Worker: append(args, "w1")[1]}))
	if s.leader.LastFence == fence {
		return fmt.Errorf("%s was not assigned", args[0])
	}
	return nil
}

// finish takes a job or a fence, an outcome, and outputs.
func (s *script) finish(args []string) error {
	fence, err := strconv.ParseUint(args[0], 10, 64)
	if err != nil {
		fence = s.find(args[0]).Fence
	}
	c := &Finish{Fence: fence, Outcome: spec.Outcome(args[1]), Outputs: args[2:], Backoff: time.Second}
	switch args[1] {
	case "failed":
		c.Exit = &Exit{Code: 3, Tail: "last words"}
	case "unstarted":
		c.Outcome, c.Unstarted = spec.OutcomeDrained, true
	case "returned":
		c.Outcome, c.Unstarted, c.Returned = spec.OutcomeDrained, true, true
	}
	s.Check(s.do(c))
	return nil
}

func (s *script) runJobs(args []string) error {
	if err := s.assign(args[:1:1]); err != nil {
		return err
	}
	return s.finish(args)
}

func (s *script) ready(args []string) error { return s.do(&MarkReady{Fence: s.find(args[0]).Fence}) }

func (s *script) advance(args []string) error {
	d, err := time.ParseDuration(args[0])
	s.Check(err)
	if s.now = s.now.Add(d); d < 0 {
		s.Check(s.do(&Rewind{}))
	}
	return s.do(&Expire{})
}

func (s *script) prune(args []string) error {
	r, err := s.leader.findRun(spec.DefaultTenant, args[0])
	if err != nil {
		return err
	}
	return s.do(&Prune{Run: r.Number})
}

// want takes a run, its state, and JOB=STATE for every job of it.
func (s *script) want(args []string) error {
	status, err := s.follower.Run(spec.DefaultTenant, args[0])
	if err != nil {
		return err
	}
	jobs, err := s.follower.Jobs(spec.DefaultTenant, JobFilter{Run: args[0]}, Paging{})
	s.Check(err)
	got := []string{args[0], string(status.State)}
	for _, j := range jobs.Items {
		got = append(got, j.ID+"="+string(j.State))
	}
	if !slices.Equal(got, args) {
		s.Fatalf("got %s", strings.Join(got, " "))
	}
	return nil
}

func (s *script) show(args []string) error {
	run, id, _ := strings.Cut(args[0], "/")
	filter := JobFilter{Run: run}
	if run == "dead" {
		filter = JobFilter{Dead: true}
	}
	jobs, err := s.follower.Jobs(spec.DefaultTenant, filter, Paging{})
	for _, j := range jobs.Items {
		if id != "" && id != j.ID {
			continue
		}
		s.printf("%s/%s %s: %s", j.Run, j.ID, j.State, j.Reason)
		for _, a := range j.Attempts {
			s.printf("attempt %d on %s %s exit=%d tail=%s", a.Number, a.Worker, a.Outcome, pick(a.ExitCode, nil, -1), a.Tail)
		}
	}
	return err
}

func (s *script) launch(args []string) error {
	l, ok := s.follower.Launch(s.find(args[0]).Fence)
	if !ok {
		return fmt.Errorf("%s is not running", args[0])
	}
	s.printf("argv %q\n%s", l.Argv, strings.Join(pairs(unpair(l.Env)), "\n"))
	for _, file := range l.Files {
		s.printf("%s<%s", file.Name, file.Data)
	}
	for _, input := range l.Gathered {
		s.printf("%s<%s", input.Name, input.Outputs.JSON(s.follower))
	}
	return nil
}

// queue takes the jobs that head their classes and may start, in order.
func (s *script) queue(args []string) error {
	var got []string
	for c, ok := s.follower.NextCandidate(Candidate{}); ok; c, ok = s.follower.NextCandidate(c) {
		j, _ := s.follower.jobs.Get(c.Job)
		got = append(got, s.follower.run(c.Job.run()).ID+"/"+j.ID)
	}
	if !slices.Equal(got, args) {
		s.Fatalf("got %s", strings.Join(got, " "))
	}
	return nil
}
