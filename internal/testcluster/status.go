package testcluster

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"time"

	"github.com/titan/titan/spec"
)

// HTTPClient returns a client that trusts the cluster's CA and sends no token.
func (c *Cluster) HTTPClient() *http.Client {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(c.CA)
	return &http.Client{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true},
		Timeout:   WaitLimit,
	}
}

// Get asks this server once, as the admin, and decodes its answer into v unless
// that is nil. Any status but 200 is an error.
func (n *Node) Get(path string, v any) error {
	request, err := http.NewRequest(http.MethodGet, n.URL()+path, nil)
	if err != nil {
		return err
	}
	if n.cluster.Token != "" {
		request.Header.Set("Authorization", "Bearer "+n.cluster.Token)
	}
	client := n.cluster.HTTPClient()
	client.Timeout = 10 * time.Second
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	switch {
	case err != nil:
		return err
	case response.StatusCode != http.StatusOK:
		return fmt.Errorf("%s answered %s with %s: %s", n.Name, path, response.Status, body)
	case v == nil:
		return nil
	}
	return json.Unmarshal(body, v)
}

// lead finds a running server that names itself as leader and can serve a
// linearizable read, which a deposed one cannot.
func (c *Cluster) lead() (*Node, spec.ClusterStatus, error) {
	problems := []error{errors.New("no running server leads")}
	for _, n := range c.Servers {
		if !n.awake() {
			continue
		}
		var status spec.ClusterStatus
		err := n.Get("/v1/cluster", &status)
		if err == nil && status.Leader == n.Name {
			if err = n.Get("/v1/summary", nil); err == nil {
				return n, status, nil
			}
		}
		problems = append(problems, err)
	}
	return nil, spec.ClusterStatus{}, errors.Join(problems...)
}

// WaitStatus waits until there is a leader whose view of the cluster passes check.
func (c *Cluster) WaitStatus(what string, check func(spec.ClusterStatus) error) {
	c.t.Helper()
	Eventually(c.t, what, func() error {
		_, status, err := c.lead()
		if err != nil {
			return err
		}
		return check(status)
	})
}

// Leader waits for a leader among the servers that are running and not paused.
func (c *Cluster) Leader() *Node {
	c.t.Helper()
	var leader *Node
	Eventually(c.t, "a leader", func() (err error) {
		leader, _, err = c.lead()
		return err
	})
	return leader
}

// Followers waits for a leader and returns the other running, unpaused servers.
func (c *Cluster) Followers() []*Node {
	c.t.Helper()
	leader := c.Leader()
	return slices.DeleteFunc(slices.Clone(c.Servers), func(n *Node) bool { return n == leader || !n.awake() })
}

// KillLeader kills the leader and returns it, without waiting for the next.
func (c *Cluster) KillLeader() *Node {
	c.t.Helper()
	leader := c.Leader()
	leader.Kill()
	return leader
}

// WaitHealthy is WaitReady for every node that is running and not paused.
func (c *Cluster) WaitHealthy() {
	c.t.Helper()
	c.waitReady(slices.DeleteFunc(c.nodes(), func(n *Node) bool { return !n.awake() }))
}

// WaitReady waits until a server is a healthy voter that has caught up, or a
// worker takes jobs.
func (n *Node) WaitReady() {
	n.cluster.t.Helper()
	n.cluster.waitReady([]*Node{n})
}

func (c *Cluster) waitReady(nodes []*Node) {
	c.t.Helper()
	Eventually(c.t, "nodes to be ready", func() error {
		for _, n := range nodes {
			if !n.Running() {
				c.t.Fatalf("%s is not running", n.Name)
			}
		}
		_, status, err := c.lead()
		for _, n := range nodes {
			if err == nil {
				err = n.ready(status)
			}
		}
		return err
	})
}

func (n *Node) ready(status spec.ClusterStatus) error {
	if n.role == "worker" {
		for _, w := range status.Workers {
			if w.Name == n.Name && w.State == spec.WorkerReady {
				return nil
			}
		}
		return fmt.Errorf("%s is not ready in %+v", n.Name, status.Workers)
	}
	for _, s := range status.Servers {
		if s.Name == n.Name && s.Healthy && s.Role != "non-voter" {
			return n.Get("/readyz", nil)
		}
	}
	return fmt.Errorf("%s is not a healthy voter in %+v", n.Name, status.Servers)
}

// WaitConverged waits until the running, unpaused servers have applied the same
// index, and fails the test at once if two of them differ at one index.
func (c *Cluster) WaitConverged() {
	c.t.Helper()
	Eventually(c.t, "the servers to reach the same index", func() error {
		hashes := map[uint64]string{}
		for _, n := range c.Servers {
			if !n.awake() {
				continue
			}
			var h spec.StateHash
			if err := n.Get("/v1/cluster/hash", &h); err != nil {
				return err
			}
			if other, seen := hashes[h.Index]; seen && other != h.Hash {
				c.t.Fatalf("at index %d, %s has the state %s and another server %s", h.Index, n.Name, h.Hash, other)
			}
			hashes[h.Index] = h.Hash
		}
		if len(hashes) != 1 {
			return fmt.Errorf("the hashes by index are %v", hashes)
		}
		return nil
	})
}
