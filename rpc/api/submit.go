package api

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"mime"
	"reflect"
	"strings"
	"time"

	"github.com/titan/titan/fsm"
	"github.com/titan/titan/rpc/internal/firing"
	"github.com/titan/titan/spec"
)

const yamlType = "application/yaml"

var submissionType = reflect.TypeFor[spec.Submission]()

type runInput struct {
	Run string `path:"run"`
}

// startInput holds what an http action sends, so that a schedule can start a run
// on another cluster.
type startInput struct {
	FiringID    string    `header:"Titan-Firing-Id" doc:"The run's id, unless the body has one."`
	ScheduledAt time.Time `header:"Titan-Scheduled-At" timeFormat:"2006-01-02T15:04:05Z07:00" doc:"The run's instant, unless the body has one."`
	// IfRevision is a parameter so that a server that does not know it refuses the request.
	IfRevision int `query:"if_revision" minimum:"1" doc:"Refuse with 409 unless this is the workflow's current revision."`
}

func (a *API) addSubmitRoutes() {
	answer(a, route{pattern: "POST /v1/runs", id: "submit", summary: "Run a workflow that comes with the request",
		role: spec.RoleOperator, body: submissionType}, submit)
	answer(a, route{pattern: "POST /v1/runs/{run}/jobs", id: "extend", summary: "Add jobs to a run",
		role: spec.RoleOperator, jobs: true, body: submissionType}, extend)
	answer(a, route{pattern: "POST /v1/starts", id: "start", summary: "Run a named workflow",
		role: spec.RoleOperator, body: reflect.TypeFor[spec.Start]()}, start)
	answer(a, route{pattern: "POST /v1/validate", id: "validate", summary: "Check a workflow without running it",
		role: spec.RoleViewer, place: onReceiver, body: submissionType}, validate)
}

func submit(c *call, _ *noInput) (spec.Admission, error) {
	s, warnings, err := c.submission(false)
	if err != nil {
		return spec.Admission{}, err
	}
	if s.ID == "" {
		s.ID = c.newRunID()
	} else if err := spec.CheckName("run", s.ID); err != nil {
		return spec.Admission{}, err
	}
	op, err := fsm.NewSubmit(s.ID, s.Workflow, s.Params, s.Bundle)
	if err != nil {
		return spec.Admission{}, err
	}
	if fsm.WithLabels(op, s.Labels); s.NoCache {
		fsm.WithoutCache(op)
	}
	return c.admit(s.ID, op, warnings)
}

func extend(c *call, in *runInput) (spec.Admission, error) {
	s, warnings, err := c.submission(true)
	if err != nil {
		return spec.Admission{}, err
	}
	if s.ID != "" && s.ID != in.Run {
		return spec.Admission{}, invalid("the path names run %q and the body %q", in.Run, s.ID)
	}
	if len(s.Labels) > 0 {
		return spec.Admission{}, invalid("labels belong to a whole run, so jobs that join one cannot set them")
	}
	op, err := fsm.NewExtend(in.Run, s.Workflow, s.Params, s.Bundle)
	if err != nil {
		return spec.Admission{}, err
	}
	if s.NoCache {
		fsm.WithoutCache(op)
	}
	return c.admit(in.Run, op, warnings)
}

func start(c *call, in *startInput) (spec.Admission, error) {
	// An empty one, as from an unset shell variable, must not pass for no condition.
	if in.IfRevision == 0 && c.query.Has("if_revision") {
		return spec.Admission{}, invalid("if_revision is empty: give the workflow's revision, or leave it out")
	}
	s, err := decode[spec.Start](c)
	if err != nil {
		return spec.Admission{}, err
	}
	if s.Tenant != "" {
		if asked := c.query.Get("tenant"); asked != "" && asked != s.Tenant {
			return spec.Admission{}, invalid("the query names tenant %q and the body %q", asked, s.Tenant)
		}
		if err := c.actIn(s.Tenant); err != nil {
			return spec.Admission{}, err
		}
	}
	s.Tenant = c.tenant
	if s.At.IsZero() {
		s.At = in.ScheduledAt
	}
	if err := s.Validate(); err != nil {
		return spec.Admission{}, err
	}
	switch {
	case s.ID != "":
	case in.FiringID == "":
		s.ID = c.newRunID()
	default:
		if err := firing.CheckID(in.FiringID); err != nil {
			return spec.Admission{}, err
		}
		s.ID = in.FiringID
	}
	op, err := fsm.NewStart(s)
	if err != nil {
		return spec.Admission{}, err
	}
	if in.IfRevision > 0 {
		c.precondition = atRevision(s, in.IfRevision)
	}
	return c.admit(s.ID, op, nil)
}

// atRevision lets a repeat through, since the run that it finds may be of that revision.
func atRevision(s spec.Start, revision int) func(*fsm.State) error {
	return func(state *fsm.State) error {
		_, _, repeated := state.Locate(s.Tenant, s.ID)
		if w, err := state.FindWorkflow(s.Tenant, s.Workflow); err == nil && !repeated && w.Revision != revision {
			return spec.Errorf(spec.CodeConflict, "workflow %s has revision %d, not %d, so nothing was started", s.Workflow, w.Revision, revision)
		}
		return nil
	}
}

func validate(c *call, _ *noInput) (spec.Validation, error) {
	s, warnings, err := c.submission(false)
	return spec.Validation{Workflow: s.Workflow, Warnings: warnings}, err
}

func (c *call) admit(id string, op fsm.Op, warnings []spec.Problem) (spec.Admission, error) {
	reply, err := c.write(op)
	if err == nil && reply.Created && c.clusterIsPaused() {
		warnings = append(warnings, spec.Problem{Message: pausedWarning})
	}
	return spec.Admission{ID: id, Created: reply.Created, Jobs: reply.Jobs, Warnings: warnings}, err
}

// submission reads a body that holds a workflow, and returns it with Workflow
// set and checked. A fragment may depend on jobs that it does not hold.
func (c *call) submission(fragment bool) (s spec.Submission, warnings []spec.Problem, err error) {
	var source []byte
	if media, _, _ := mime.ParseMediaType(c.r.Header.Get("Content-Type")); strings.HasSuffix(media, "yaml") {
		err = c.readBody(spec.MaxRequestBytes, errBodyTooLarge)
		source = c.body
	} else {
		s, err = decode[spec.Submission](c)
		source = []byte(s.Source)
	}
	switch {
	case err != nil:
	case (s.Workflow == nil) == (len(source) == 0):
		err = invalid("give exactly one of workflow and source, or send a workflow file as %s", yamlType)
	case s.Workflow == nil && fragment:
		s.Workflow, warnings, err = spec.ParseFragment("", source)
	case s.Workflow == nil:
		s.Workflow, warnings, err = spec.ParseWorkflow("", source)
	case fragment:
		warnings, err = s.Workflow.ValidateFragment()
	default:
		warnings, err = s.Workflow.Validate()
	}
	if err = cmp.Or(err, spec.CheckLabels(s.Labels)); err != nil {
		return s, warnings, err
	}
	ofScripts, err := c.checkScripts(s)
	return s, append(warnings, ofScripts...), err
}

// newRunID names a run whose caller chose no id. It derives the id from the
// request's key, so that a retry finds the same run, or else makes one up.
func (c *call) newRunID() string {
	key := c.r.Header.Get(headerRequestID)
	if key == "" {
		key = rand.Text()
	} else if spec.CheckName("run", key) == nil {
		return key
	}
	sum := sha256.Sum256([]byte(key))
	return strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10]))
}
