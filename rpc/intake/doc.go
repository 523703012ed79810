// Package intake starts runs from messages on the NATS subject
// titan.workflow.start, on each connection that is marked to subscribe.
package intake
