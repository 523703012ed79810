package e2e

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/titan/titan/internal/testcluster"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

const gateSubmission = `{"workflow": {"jobs": [{"id": "ask", "type": "gate"}]}}`

func TestAPIRefusesBadRequestsAndChangesNothing(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3})
	api := p.raw(p.Followers()[0])
	archive, err := bundle.PackFiles(map[string][]byte{"there.sh": []byte("true")})
	if err != nil {
		t.Fatal(err)
	}
	hash := bundle.Hash(archive)
	api.do("PUT /v1/bundles/"+hash, string(archive)).want(204)

	for _, c := range []struct {
		request, body string
		status        int
		word          string
	}{
		{"GET /v1/nothing", "", 404, "openapi.json"},
		{"PATCH /v1/runs", "", 405, "GET, POST"},
		{"GET /v1/runs?limit=10001", "", 400, "limit"},
		{"GET /v1/runs?state=done", "", 400, "completed"},
		{"GET /v1/runs?cursor=%21", "", 400, "cursor"},
		{"GET /v1/runs?stale=maybe", "", 400, "stale"},
		{"GET /v1/runs?tenant=a/b", "", 400, "tenant"},
		{"GET /v1/runs/x?wait=soon", "", 400, "wait"},
		{"GET /v1/runs/x?wait=1m", "", 404, "x"},
		{"POST /v1/runs?tenent=blue", gateSubmission, 400, "tenent"},
		{"POST /v1/runs?tenant=a&tenant=b", gateSubmission, 400, "2 times"},
		{"POST /v1/runs", "", 400, "body"},
		{"POST /v1/runs", "{}", 400, "exactly one"},
		{"POST /v1/runs", `{"workflow": {"jobs": [{"id": "a", "comand": "x"}]}}`, 400, "comand"},
		{"POST /v1/runs", `{"workflow": {"jobs": [{"id": "a", "command": "x", "depends_on": ["a"]}]}}`, 400, "problems"},
		{"POST /v1/runs", `{"id": "a@1", "source": "jobs: [{id: a, command: x}]"}`, 400, "@"},
		{"POST /v1/runs", `{"params": {"X": "1"}, "source": "jobs: [{id: a, command: x}]"}`, 400, "X"},
		{"POST /v1/runs", `{"source": "jobs: [{id: a, file: a.sh}]"}`, 400, "a.sh"},
		{"POST /v1/runs", `{"source": "jobs: [{id: a, file: a.sh}]", "bundle": "` + hash + `"}`, 400, "a.sh"},
		{"POST /v1/runs", `{"workflow": {"jobs": [` + strings.Repeat("{},", 2*spec.MaxRunJobs) + `{}]}}`, 413, "100000 jobs"},
		{"POST /v1/starts", `{"workflow": "absent"}`, 404, "absent"},
		{"POST /v1/starts?if_revision=", `{"workflow": "absent"}`, 400, "if_revision"},
		{"PUT /v1/workflows/a", `{"source": "name: b\njobs: [{id: a, command: x}]"}`, 400, "the path names"},
		{"PUT /v1/bundles/" + hash, "other bytes", 400, "hash"},
		{"PUT /v1/bundles/" + bundle.Hash([]byte("junk")), "junk", 400, ""},
		{"PUT /v1/schedules/s", `{"schedule": {"cron": "0 0 31 2 *", "action": {"start": {"workflow": "w"}}}}`, 400, "problems"},
		{"PUT /v1/kv/k", `{"value": "` + strings.Repeat("x", spec.MaxValueBytes+1) + `"}`, 413, "65536"},
		{"PUT /v1/kv/k?if_revision=", `{"value": "x"}`, 400, "if_revision"},
		{"PUT /v1/kv/k?if_revision=7", `{"value": "x"}`, 409, ""},
		{"PUT /v1/secrets/s", `{"value": "` + strings.Repeat("x", spec.MaxValueBytes+1) + `"}`, 413, "64 KiB"},
		{"PUT /v1/secrets/s", `{"value": "a\u0000b"}`, 400, "NUL"},
		{"POST /v1/tokens", `{"name": "t", "role": "admin"}`, 409, "no credentials"},
	} {
		api.do(c.request, c.body).want(c.status, c.word)
	}
	api.do("POST /v1/runs", strings.Repeat(" ", spec.MaxRequestBytes+1), "Expect", "100-continue").want(413, "32 MiB")
	api.do("POST /v1/runs", gateSubmission, "Origin", "http://pages.example").want(403, "pages.example")
	api.do("POST /v1/runs", gateSubmission, "Host", "pages.example").want(403, "--allow-host")
	for _, list := range []string{"runs", "workflows", "schedules", "kv", "secrets", "tokens"} {
		api.do("GET /v1/"+list, "").want(200, `{"items":[]}`)
	}
}

func TestAPIWritesAreSafeToRepeat(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3, Secure: true})
	old := p.Leader()
	api := p.raw(p.Followers()[0])
	writes := [][2]string{
		{"POST /v1/runs", gateSubmission},
		{"PUT /v1/kv/lock?if_revision=0", `{"value": "mine"}`},
		{"PUT /v1/secrets/word", `{"value": "hush"}`},
		{"DELETE /v1/secrets/word", ""},
		{"POST /v1/tokens", `{"name": "ci", "role": "operator"}`},
	}
	var first []rawAnswer
	for _, write := range writes {
		// One key for all of them: it must not make one stand in for another.
		first = append(first, api.do(write[0], write[1], "Idempotency-Key", "key 1"))
	}
	old.Kill()
	for i, write := range writes {
		again := api.do(write[0], write[1], "Idempotency-Key", "key 1")
		if first[i].status > 204 || again.status != first[i].status || again.body != first[i].body {
			t.Errorf("%s got %d %s and then %d %s", write[0], first[i].status, first[i].body, again.status, again.body)
		}
	}
	api.do("PUT /v1/kv/lock?if_revision=0", `{"value": "mine"}`, "Idempotency-Key", "key 2").want(409)
	api.do("POST /v1/tokens", `{"name": "ci", "role": "operator"}`, "Idempotency-Key", "key 2").want(409, "ci")
	api.do("GET /v1/secrets", "").want(200, `{"items":[]}`)

	var token spec.TokenStatus
	first[4].into(&token)
	// Another caller who picks the same key is not told that it holds the lock.
	api.as(token.Token).do(writes[1][0], writes[1][1], "Idempotency-Key", "key 1").want(409)
}

func TestAPIStartMessageOpensOneRun(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Workers: 1})
	api := p.raw(p.Servers[0])
	const workflow = `
params: {DAY: null}
jobs: [{id: a, command: note "ran $TITAN_TENANT $TITAN_RUN $DAY $TITAN_CORRELATION_ID $TITAN_SCHEDULED_AT $TITAN_PAYLOAD"}]
`
	api.do("PUT /v1/workflows/report?tenant=blue", workflow, "Content-Type", "application/yaml").want(200, `"revision":1`, `"changed":true`)
	const message = `{"workflow": "report", "tenant": "blue", "params": {"DAY": "mon"}, "payload": {"n": 1}, "correlation_id": "order-7"}`
	firing := []string{"Titan-Firing-Id", "nightly@1700000000", "Titan-Scheduled-At", "2023-11-14T22:13:20Z", "Titan-User", "ada"}
	api.do("POST /v1/starts", message, firing...).want(200, `"id":"nightly@1700000000"`, `"created":true`)
	api.do("GET /v1/runs/nightly@1700000000?tenant=blue&wait=1m", "").want(200, `"state":"completed"`, `"submitted_by":"ada"`, `"jobs":[`)

	// The message is the same, though what it names has changed.
	api.do("PUT /v1/workflows/report?tenant=blue", workflow+"env: {A: b}", "Content-Type", "application/yaml").want(200, `"revision":2`)
	api.do("POST /v1/starts", message, firing...).want(200, `"created":false`)
	api.do("POST /v1/starts", strings.Replace(message, "mon", "tue", 1), firing...).want(409)
	api.do("POST /v1/starts?tenant=red", message).want(400, "red", "blue")
	api.do("POST /v1/starts", `{"workflow": "report", "tenant": "blue"}`).want(400, "DAY")
	api.do("POST /v1/starts", message, "Titan-Firing-Id", "a@b").want(400, "firing")

	var found spec.Page[spec.RunStatus]
	api.do("GET /v1/runs?tenant=blue&correlation_id=order-7", "").into(&found)
	if len(found.Items) != 1 {
		t.Errorf("the correlation id finds %+v", found.Items)
	}
	p.wantNoted("ran ", `blue nightly@1700000000 mon order-7 2023-11-14T22:13:20Z {"n":1}`)
	api.do("GET /metrics", "").want(200, `titan_jobs{state="completed"} 1`, `titan_workers{state="ready"} 1`,
		`titan_workflow_last_completed_timestamp_seconds{tenant="blue",workflow="report"} 1.`)
}

func TestAPIPagesAndOddKeys(t *testing.T) {
	t.Parallel()
	p := startPipeline(t, testcluster.Options{Servers: 3})
	follower := p.Followers()[0]
	sdk, api := follower.Client(), p.raw(follower)
	keys := []string{".", "..", "a b?c#d", "a%2Fb", "a//b/", "a/b", "ключ"}
	for _, key := range keys {
		if _, err := sdk.PutValue(t.Context(), key, spec.ValueWrite{Value: "of " + key}); err != nil {
			t.Fatal(err)
		}
		if got, err := sdk.Value(t.Context(), key); err != nil || got.Value != "of "+key {
			t.Errorf("key %q holds %+v: %v", key, got, err)
		}
	}
	var listed []string
	for cursor, pages := "", 1; ; pages++ {
		var page spec.Page[spec.Value]
		api.do("GET /v1/kv?limit=3&cursor="+url.QueryEscape(cursor), "").want(200).into(&page)
		for _, value := range page.Items {
			listed = append(listed, value.Key)
		}
		if cursor = page.Next; cursor == "" || pages > len(keys) {
			if pages != 3 || !slices.Equal(listed, keys) {
				t.Errorf("%d pages listed %q", pages, listed)
			}
			return
		}
	}
}
