package api

import (
	"bytes"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"strconv"

	"github.com/titan/titan/rpc/internal/older"
	"github.com/titan/titan/spec"
)

// amendOlderAnswer adds to a forwarded answer what a leader of an older release
// cannot say: the formats, and why it does not know a request.
func (c *call) amendOlderAnswer(r *http.Response) error {
	isStatus := r.StatusCode == http.StatusOK && c.route.id == getClusterID
	if !isStatus && r.Header.Get("Content-Type") != problemType || !c.api.node.LeaderIsOlder() {
		return nil
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return err
	}
	_ = r.Body.Close() // it has been read
	if isStatus {
		body, err = c.withFormats(body)
	} else if problem := c.explainOlder(body); problem != nil {
		r.StatusCode = problem.Status
		r.Header.Del("Allow")
		maps.Copy(r.Header, problem.GetHeaders())
		body, err = json.Marshal(problem)
	}
	r.Body, r.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
	r.Header.Set("Content-Length", strconv.Itoa(len(body)))
	return err
}

func (c *call) withFormats(body []byte) ([]byte, error) {
	var status spec.ClusterStatus
	if err := json.Unmarshal(body, &status); err != nil || status.Format != 0 {
		return body, err
	}
	own, formats := c.api.node.Status(c.r.Context()), map[string]int{}
	for _, server := range own.Servers {
		formats[server.ID] = server.Format
	}
	status.Format = own.Format
	for i, server := range status.Servers {
		status.Servers[i].Format = formats[server.ID]
	}
	return json.Marshal(status)
}

// explainOlder returns nil for a refusal that has nothing to do with releases.
func (c *call) explainOlder(body []byte) *refusal {
	var answer spec.Error
	if json.Unmarshal(body, &answer) != nil || !older.MayExplain(&answer) {
		return nil
	}
	// The leader checks no token for a route that it lacks.
	if err := c.authorize(); err != nil {
		return problemOf(err)
	}
	return problemOf(older.Explain(&answer, c.api.node.Status(c.r.Context())))
}
