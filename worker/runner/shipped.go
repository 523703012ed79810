package runner

import (
	"context"
	"io"
	"slices"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/execution"
	"github.com/titan/titan/worker/workspace"
)

// prepareWorkspace returns the path of the attempt's, with its shipped files in it.
func (r *Runner) prepareWorkspace(ctx context.Context, a *Attempt) (string, error) {
	shipped := workspace.Shipped{Bundles: a.Bundles, Fetch: a.Fetch}
	if len(a.Archives) > 0 {
		// That includes the wait for another attempt of the run that is unpacking them.
		a.Transfer("fetching the shipped files")
		defer a.Transfer("")
		shipped.Open = func(hash string) io.ReadCloser { return r.openArchive(ctx, a, hash) }
	}
	return r.Workspaces.Prepare(ctx, a.Cluster, a.Workspace, shipped)
}

// openArchive returns nil for one that is not in the store.
func (r *Runner) openArchive(ctx context.Context, a *Attempt, hash string) io.ReadCloser {
	at := slices.IndexFunc(a.Archives, func(archive execution.Archive) bool { return archive.Hash == hash })
	if at < 0 {
		return nil
	}
	file, store := a.Archives[at].File, blob.Getter(a.Store)
	if r.Blobs.Holds(file.Size) {
		store = r.Blobs.Getter(store)
	}
	return blob.NewReader(ctx, store, file)
}
