package api

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/titan/titan/blob"
	"github.com/titan/titan/blob/artifact"
	"github.com/titan/titan/spec"
)

// maxManifestsPerPage ends a page early, where a path matches in few of many jobs.
const maxManifestsPerPage = 1000

// maxManifestReads bounds those of over smallContentBytes, which can take tens of MiB each.
const maxManifestReads = 4

// ArtifactQuery holds the parameters of a list of artifacts. It is exported as PageQuery is.
type ArtifactQuery struct {
	PageQuery
	Run  string `path:"run"`
	Path string `query:"path" doc:"Only this file, or what is in this folder. Links on the way to it are followed."`
	All  bool   `query:"all" doc:"Links and empty folders too."`
}

type listJobArtifactsInput struct {
	ArtifactQuery
	Job string `path:"job"`
}

func (a *API) addArtifactRoutes() {
	answer(a, route{pattern: "GET /v1/runs/{run}/artifacts", id: "listRunArtifacts", summary: "List the files that a run's jobs have stored", role: spec.RoleViewer, jobs: true},
		func(c *call, in *ArtifactQuery) (spec.Page[spec.Artifact], error) { return c.artifacts(in, "") })
	answer(a, route{pattern: "GET /v1/runs/{run}/jobs/{job}/artifacts", id: "listJobArtifacts", summary: "List the files that a job, or its items, have stored", role: spec.RoleViewer, jobs: true},
		func(c *call, in *listJobArtifactsInput) (spec.Page[spec.Artifact], error) {
			return c.artifacts(&in.ArtifactQuery, in.Job)
		})
	stream(a, route{pattern: "GET /v1/runs/{run}/jobs/{job}/artifacts/content", id: "readArtifact",
		summary: "Download a stored file, or a range of it; its ETag is its SHA-256",
		role:    spec.RoleViewer, jobs: true, media: "application/octet-stream"}, readArtifact)
}

func (c *call) artifacts(in *ArtifactQuery, job string) (spec.Page[spec.Artifact], error) {
	return list(c, func(r reader) (page spec.Page[spec.Artifact], err error) {
		from, err := parseArtifactCursor(in.Cursor)
		if err != nil {
			return page, err
		}
		jobs, err := r.runs.Artifacts(c.tenant, in.Run, job, from.position)
		if err != nil {
			return page, err
		}
		asked, manifests := path.Clean(in.Path), 0
		for stored := range jobs {
			if manifests++; manifests > maxManifestsPerPage {
				page.Next = artifactCursor{position: stored.Position}.String()
				break
			}
			m, err := c.api.manifest(c.r.Context(), stored.Manifest)
			if err != nil {
				return page, storeRefusal(stored.Job, err)
			}
			target, found := m.Resolve(asked)
			if !found {
				continue
			}
			entries := m.At(target)
			if stored.Position == from.position {
				entries = entries.From(from.path)
			}
			for i := range entries {
				switch e := &entries[i]; {
				case !e.IsFile() && !in.All:
				case len(page.Items) == in.Limit:
					page.Next = artifactCursor{position: stored.Position, path: e.Path}.String()
					return page, nil
				default:
					page.Items = append(page.Items, showArtifact(stored.Job, e, asked, target))
				}
			}
		}
		return page, nil
	})
}

// showArtifact names an entry at or below target by the path that led there.
func showArtifact(job string, e *artifact.Entry, asked, target string) spec.Artifact {
	shown := spec.Artifact{Job: job, Path: path.Join(asked, e.Path), Size: e.Size, Type: spec.ArtifactFolder, Target: e.Target}
	if target != "." {
		shown.Path = asked + e.Path[len(target):]
	}
	if e.IsFile() {
		shown.Type, shown.SHA256, shown.Executable = spec.ArtifactFile, e.Hash.String(), e.Kind == artifact.Executable
	} else if e.Kind == artifact.Link {
		shown.Type = spec.ArtifactLink
	}
	return shown
}

// artifactCursor is the first entry of a page.
type artifactCursor struct {
	position int32
	path     string
}

func (c artifactCursor) String() string {
	return fmt.Sprintf("%d.%s", c.position, base64.RawURLEncoding.EncodeToString([]byte(c.path)))
}

func parseArtifactCursor(text string) (artifactCursor, error) {
	if text == "" {
		return artifactCursor{}, nil
	}
	number, encoded, _ := strings.Cut(text, ".")
	position, numberErr := strconv.ParseUint(number, 10, 31)
	name, err := base64.RawURLEncoding.DecodeString(encoded)
	if numberErr != nil || err != nil {
		return artifactCursor{}, invalid("the cursor is not one that this list gave out")
	}
	return artifactCursor{position: int32(position), path: string(name)}, nil
}

// loadedManifest is the one that was read last. A long one is asked for once for each
// of its pages.
type loadedManifest struct {
	ref     blob.Ref
	entries artifact.Manifest
}

func (a *API) manifest(ctx context.Context, ref blob.Ref) (artifact.Manifest, error) {
	if last := a.lastManifest.Load(); last != nil && last.ref == ref {
		return last.entries, nil
	}
	if ref.Size > smallContentBytes {
		select {
		case a.manifestReads <- struct{}{}:
			defer func() { <-a.manifestReads }()
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	entries, err := artifact.Load(ctx, a.config.Files, ref)
	if err == nil {
		a.lastManifest.Store(&loadedManifest{ref: ref, entries: entries})
	}
	return entries, err
}

// storeRefusal tells a client whether to ask again.
func storeRefusal(job string, err error) error {
	code := spec.CodeUnavailable
	if errors.Is(err, blob.ErrNotFound) || errors.Is(err, artifact.ErrMalformed) {
		code = spec.CodeNotFound
	}
	return spec.Errorf(code, "read the artifacts of job %s: %v", job, err)
}
