package mcp

import (
	"context"

	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
)

type artifactsArguments struct {
	runName
	Job  string `json:"job,omitempty" jsonschema:"Only this job, or its items."`
	Path string `json:"path,omitempty" jsonschema:"Only this file, or those in this folder."`
	paging
}

// addArtifactTool offers no tool that reads a file, since artifacts are not masked.
func (t *tools) addArtifactTool() {
	add(t, tool{
		name: "list_artifacts", lookup: lookUpRun,
		description: "List the files that a run's jobs have stored, with their sizes. A person gets one with titan artifact get RUN/JOB PATH.",
	}, func(ctx context.Context, a artifactsArguments) (spec.Page[spec.Artifact], error) {
		return readPage(ctx, a.paging, func(ctx context.Context, p client.Paging) (spec.Page[spec.Artifact], error) {
			return t.client.Artifacts(ctx, string(a.Run), client.ArtifactFilter{Job: a.Job, Path: a.Path}, p)
		}, unclipped)
	})
}
