package worker

import "github.com/titan/titan/blob/transfer"

// newFilesClient returns the worker's way to the stored files.
func (w *worker) newFilesClient() *transfer.Client {
	return transfer.NewClient(transfer.Config{
		Worker: w.config.Name, Dial: w.config.Dial,
		Servers: func() (addresses []string, leader string) {
			addresses, _ = w.config.Servers()
			w.mu.Lock()
			defer w.mu.Unlock()
			if w.link != nil {
				leader = w.link.address
			}
			return addresses, leader
		},
		Waiting: func(reason error) {
			if reason != nil {
				w.config.Logger.Warn("an upload waits for the store", "error", reason)
			}
		},
	})
}
