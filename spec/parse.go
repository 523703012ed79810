package spec

import "reflect"

// ParseWorkflow reads and validates a workflow file in YAML or JSON. File names
// it in messages. It returns the workflow with any warnings, or an *Error that
// lists every fault with its line.
func ParseWorkflow(file string, data []byte) (*Workflow, []Problem, error) {
	return parseWorkflow(file, data, false)
}

// ParseFragment is ParseWorkflow for jobs that are to join a run. Their parents
// and inputs may name jobs that the file does not hold.
func ParseFragment(file string, data []byte) (*Workflow, []Problem, error) {
	return parseWorkflow(file, data, true)
}

func parseWorkflow(file string, data []byte, fragment bool) (*Workflow, []Problem, error) {
	d := decoder{report: &report{kind: "workflow"}}
	if err := readDocument(d.report, file, data); err != nil {
		return nil, nil, err
	}
	w := new(Workflow)
	d.decode(d.source.root, reflect.ValueOf(w).Elem())
	if d.jobs > MaxRunJobs {
		return nil, nil, tooManyJobs(d.jobs)
	}
	warnings, err := w.validate(d.report, fragment)
	if err != nil {
		return nil, warnings, err
	}
	return w, warnings, nil
}

// ParseSchedule reads and validates a schedule file, as ParseWorkflow does a
// workflow file.
func ParseSchedule(file string, data []byte) (*Schedule, []Problem, error) {
	d := decoder{report: &report{kind: "schedule"}}
	if err := readDocument(d.report, file, data); err != nil {
		return nil, nil, err
	}
	s := new(Schedule)
	d.decode(d.source.root, reflect.ValueOf(s).Elem())
	warnings, err := s.validate(d.report)
	if err != nil {
		return nil, warnings, err
	}
	return s, warnings, nil
}
