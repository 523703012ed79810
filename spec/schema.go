package spec

import _ "embed" // for the schema

//go:embed workflow.schema.json
var workflowSchema string

// WorkflowSchema returns the JSON Schema of a workflow file, for editors and
// assistants. It describes the shape only: Validate has the last word.
func WorkflowSchema() []byte { return []byte(workflowSchema) }
