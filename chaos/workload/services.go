package workload

import (
	"context"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/titan/titan/chaos/history"
	"github.com/titan/titan/chaos/lab"
	"github.com/titan/titan/spec"
)

// ServeArgument, as its first argument, asks the chaos command to call Serve.
const ServeArgument = "serve-fence"

const serviceName = "site.web"

// Serve is the program of the service. It tells each caller its fence.
func Serve() error {
	listener, err := net.Listen("tcp", net.JoinHostPort(os.Getenv("CHAOS_HOST"), os.Getenv("TITAN_PORT")))
	if err != nil {
		return err
	}
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		_, _ = io.WriteString(conn, os.Getenv("TITAN_FENCE")) // a probe hangs up at once
		_ = conn.Close()
	}
}

// replicas is two where workers have ports of their own, and one on loopback.
func (w *Workload) replicas() int {
	if w.Lab.Workers[0].IP == w.Lab.Workers[1].IP {
		return 1
	}
	return 2
}

// services keeps replacing and restarting one service that has a client job.
func (w *Workload) services(ctx, pace context.Context, r *rand.Rand) {
	web := step{Job: history.Job{ID: "web", Type: spec.TypeService}}
	visit := step{Job: history.Job{ID: "visit", Parents: []string{web.ID}}}
	service := w.job(web, w.self, ServeArgument, w.Dir)
	service.Port, service.Replicas = w.servicePort, w.replicas()
	if w.replicas() == 1 {
		service.Env = map[string]string{"CHAOS_HOST": "127.0.0.1"}
		// A replica on a lost worker keeps the port from its replacement.
		service.Retries, service.Backoff = new(20), new(spec.Duration(100*time.Millisecond))
	}
	for number := 0; ; number++ {
		run := fmt.Sprint("site-", number)
		w.plan(run, web, visit)
		w.retry(ctx, w.submit(run, &spec.Workflow{Name: "site", Jobs: []spec.Job{service, w.job(visit)}}))
		w.awaitEnd(ctx, run)
		if !pause(pace, r, 12*time.Second) {
			return
		}
		w.retry(ctx, w.control(history.Restart, "restart"))
		if !pause(pace, r, 12*time.Second) {
			return
		}
	}
}

func (w *Workload) control(kind history.Kind, verb string) op {
	return op{
		call:    history.Call{Kind: kind, Key: serviceName},
		request: w.write(http.MethodPost, "/v1/services/"+serviceName+"/"+verb, nil, nil),
	}
}

// SettleService waits until the service is whole, and then stops it.
func (w *Workload) SettleService(ctx context.Context) error {
	found := history.Service{Name: serviceName, Replicas: w.replicas()}
	defer w.Recorder.Record(func(h *history.History) { h.Services = append(h.Services, found) })
	if err := lab.Await(ctx, func() error { return w.visitService(ctx, &found) }); err != nil {
		return err
	}
	w.retry(ctx, w.control(history.Stop, "stop"))
	return lab.Await(ctx, func() error {
		status, err := w.serviceStatus(ctx)
		if err != nil {
			return err
		}
		if status.State != spec.ServiceStopped {
			return fmt.Errorf("it is %+v", status)
		}
		found.Stopped = w.Recorder.Now()
		return nil
	})
}

func (w *Workload) serviceStatus(ctx context.Context) (spec.ServiceStatus, error) {
	services, err := list[spec.ServiceStatus](ctx, w.Lab, "/v1/services?limit=100")
	if err != nil {
		return spec.ServiceStatus{}, err
	}
	if len(services) != 1 {
		return spec.ServiceStatus{}, fmt.Errorf("there should be one service, and there are %+v", services)
	}
	return services[0], nil
}

func (w *Workload) visitService(ctx context.Context, found *history.Service) error {
	status, err := w.serviceStatus(ctx)
	if err != nil {
		return err
	}
	processes, err := w.Lab.Processes()
	if err != nil {
		return err
	}
	found.Answers, found.Processes = nil, 0
	for _, p := range processes {
		if strings.Contains(p, ServeArgument) {
			found.Processes++
		}
	}
	for _, replica := range status.Replicas {
		if fence, err := askFence(replica.Address); err == nil {
			found.Answers = append(found.Answers, fence)
		}
	}
	if len(found.Answers) != found.Replicas || found.Processes != found.Replicas {
		return fmt.Errorf("%d processes run and %d answer: %+v", found.Processes, len(found.Answers), status)
	}
	return nil
}

func askFence(address string) (uint64, error) {
	conn, err := net.DialTimeout("tcp", address, 2*time.Second)
	if err != nil {
		return 0, err
	}
	defer conn.Close()
	if err := conn.SetDeadline(time.Now().Add(2 * time.Second)); err != nil {
		return 0, err
	}
	text, err := io.ReadAll(conn)
	if err != nil {
		return 0, err
	}
	return strconv.ParseUint(string(text), 10, 64)
}
