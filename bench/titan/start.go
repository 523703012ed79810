package titan

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"github.com/titan/titan/spec"
)

var starts = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 256}}

// StartByID starts a run without an Idempotency-Key, which its id makes needless. Servers
// remember the answer to each key for ten minutes, and a benchmark that runs months of
// work in that time would measure those answers.
func (c *Cluster) StartByID(ctx context.Context, start spec.Start) error {
	body, err := json.Marshal(start)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.urls[0]+"/v1/starts", bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := starts.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = fmt.Errorf("start a run: %s: %s", response.Status, answer)
	}
	return err
}
