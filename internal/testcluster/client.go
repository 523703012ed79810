package testcluster

import "github.com/titan/titan/rpc/client"

// ClientOptions returns the options of an admin's client for every server,
// which rides out an outage for as long as WaitLimit.
func (c *Cluster) ClientOptions() client.Options {
	return client.Options{Servers: c.URLs(), Token: c.Token, CA: c.CA, RetryFor: WaitLimit}
}

// NewClient returns an SDK client that is closed when the test ends.
func (c *Cluster) NewClient(o client.Options) *client.Client {
	c.t.Helper()
	sdk, err := client.New(o)
	c.must(err)
	c.t.Cleanup(sdk.Close)
	return sdk
}

// Client is NewClient with ClientOptions.
func (c *Cluster) Client() *client.Client {
	c.t.Helper()
	return c.NewClient(c.ClientOptions())
}

// Client returns an admin's client that talks to this server alone.
func (n *Node) Client() *client.Client {
	n.cluster.t.Helper()
	o := n.cluster.ClientOptions()
	o.Servers = []string{n.URL()}
	return n.cluster.NewClient(o)
}
