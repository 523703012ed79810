// Package freeport reserves loopback ports for processes that tests start.
//
// Asking the kernel for a free port and closing it again is a race: another
// test, or any outgoing connection, can take the port before the process binds
// it or while it restarts. So blocks come from below the ephemeral range, and
// each is claimed by listening on one further port for as long as it is in
// use. The claim holds between processes and ends with the one that made it.
package freeport

import (
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
)

// Size is the number of usable ports in a block: as many as a server needs.
const Size = 3

const (
	first  = 10_000
	stride = Size + 1
	blocks = 5_000
)

// Block is Size consecutive ports from Port.
type Block struct {
	Port  int
	claim net.Listener
}

// Reserve claims a block whose ports are free for TCP and UDP.
func Reserve() (*Block, error) {
	start := rand.IntN(blocks)
	for i := range blocks {
		port := first + (start+i)%blocks*stride
		claim, err := net.Listen("tcp", address(port+Size))
		if err != nil {
			continue
		}
		if unused(port) {
			return &Block{Port: port, claim: claim}, nil
		}
		_ = claim.Close()
	}
	return nil, errors.New("reserve ports: no block is free on loopback")
}

// Release lets the block be reserved again.
func (b *Block) Release() { _ = b.claim.Close() }

func unused(base int) bool {
	for port := base; port < base+Size; port++ {
		tcp, err := net.Listen("tcp", address(port))
		if err != nil {
			return false
		}
		_ = tcp.Close()
		udp, err := net.ListenPacket("udp", address(port))
		if err != nil {
			return false
		}
		_ = udp.Close()
	}
	return true
}

func address(port int) string { return "127.0.0.1:" + strconv.Itoa(port) }
