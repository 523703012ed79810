package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/titan/titan/rpc/client"
	"github.com/titan/titan/spec"
	"github.com/titan/titan/spec/bundle"
)

func Example() {
	ctx := context.Background()
	c, err := client.New(client.Options{Servers: []string{os.Getenv("TITAN_SERVER")}})
	if err != nil {
		log.Fatal(err)
	}
	admission, err := c.Submit(ctx, spec.Submission{
		Source: `
params: {WHO: world}
jobs:
  - {id: pick, command: echo word=hello >> "$TITAN_OUTPUT"}
  - {id: greet, depends_on: pick, inputs: {WORD: pick.word}, command: echo "$WORD $WHO"}`,
		Params: map[string]string{"WHO": "Titan"},
	})
	if err != nil {
		log.Fatal(err)
	}
	if err := c.CopyLog(ctx, os.Stdout, admission.ID, "greet", client.LogOptions{Follow: true}); err != nil {
		log.Fatal(err)
	}
	run, err := c.WaitRun(ctx, admission.ID)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(run.State)
	// Output:
	// hello Titan
	// completed
}

// An id that comes from the work itself makes a submission safe to repeat,
// even from another process.
func ExampleClient_Submit() {
	c, err := client.New(client.Options{Servers: []string{os.Getenv("TITAN_SERVER")}})
	if err != nil {
		log.Fatal(err)
	}
	for _, command := range []string{"true", "true", "false"} {
		admission, err := c.Submit(context.Background(), spec.Submission{
			ID:       "invoice-1042",
			Workflow: &spec.Workflow{Jobs: []spec.Job{{ID: "send", Command: spec.Command{Argv: []string{command}}}}},
		})
		switch {
		case errors.Is(err, client.ErrUnknownOutcome):
			fmt.Println("submit", admission.ID, "again later")
		case err != nil:
			fmt.Println("refused:", client.Code(err))
		default:
			fmt.Println("created:", admission.Created)
		}
	}
	// Output:
	// created: true
	// created: false
	// refused: conflict
}

func ExampleClient_PutBundle() {
	ctx := context.Background()
	c, err := client.New(client.Options{Servers: []string{os.Getenv("TITAN_SERVER")}})
	if err != nil {
		log.Fatal(err)
	}
	archive, err := bundle.PackFiles(map[string][]byte{"greet": []byte("#!/bin/sh\necho shipped\n")})
	if err != nil {
		log.Fatal(err)
	}
	hash, err := c.PutBundle(ctx, archive)
	if err != nil {
		log.Fatal(err)
	}
	admission, err := c.Submit(ctx, spec.Submission{Source: "jobs: [{id: main, file: greet}]", Bundle: hash})
	if err != nil {
		log.Fatal(err)
	}
	if err := c.CopyLog(ctx, os.Stdout, admission.ID, "main", client.LogOptions{Follow: true}); err != nil {
		log.Fatal(err)
	}
	// Output: shipped
}

// A write that names the revision it read loses to any write in between.
func ExampleClient_PutValue() {
	ctx := context.Background()
	c, err := client.New(client.Options{Servers: []string{os.Getenv("TITAN_SERVER")}})
	if err != nil {
		log.Fatal(err)
	}
	read, err := c.PutValue(ctx, "cursor", spec.ValueWrite{Value: "0", TTL: spec.Duration(time.Hour)})
	if err != nil {
		log.Fatal(err)
	}
	for writer := 1; writer <= 2; writer++ {
		_, err := c.PutValue(ctx, "cursor", spec.ValueWrite{Value: strconv.Itoa(writer), IfRevision: &read.Revision})
		fmt.Println("writer", writer, "lost:", client.Code(err) == spec.CodeConflict)
	}
	// Output:
	// writer 1 lost: false
	// writer 2 lost: true
}

func ExampleCollect() {
	c, err := client.New(client.Options{Servers: []string{os.Getenv("TITAN_SERVER")}})
	if err != nil {
		log.Fatal(err)
	}
	workers, err := client.Collect(context.Background(), 0, c.Workers)
	if err != nil {
		log.Fatal(err)
	}
	for _, worker := range workers {
		fmt.Println(worker.Name, worker.State)
	}
	// Output: dev ready
}

func ExampleClient_Upcoming() {
	ctx := context.Background()
	c, err := client.New(client.Options{Servers: []string{os.Getenv("TITAN_SERVER")}})
	if err != nil {
		log.Fatal(err)
	}
	_, err = c.ApplySchedule(ctx, spec.ScheduleRequest{
		Schedule: spec.Schedule{
			Name: "new-year", Cron: "0 0 1 1 *", Timezone: "Asia/Tokyo",
			Action: spec.Action{Start: &spec.StartAction{Workflow: "greet"}},
		},
		Workflow: &spec.Workflow{Name: "greet", Jobs: []spec.Job{{ID: "main", Command: spec.Command{Shell: "date"}}}},
	})
	if err != nil {
		log.Fatal(err)
	}
	times, err := c.Upcoming(ctx, "new-year", 2)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(times[0].UTC().Format("January 2, 15:04 MST"), "and", times[1].Year()-times[0].Year(), "year later")
	// Output: December 31, 15:00 UTC and 1 year later
}

// Watch says only that something may have changed, so its caller reads again.
func ExampleClient_Watch() {
	ctx, done := context.WithCancel(context.Background())
	defer done()
	c, err := client.New(client.Options{Servers: []string{os.Getenv("TITAN_SERVER")}})
	if err != nil {
		log.Fatal(err)
	}
	err = c.Watch(ctx, func() {
		value, err := c.Value(ctx, "signal")
		switch {
		case client.Code(err) == spec.CodeNotFound:
			// This stands for a write by another process.
			if _, err := c.PutValue(ctx, "signal", spec.ValueWrite{Value: "go"}); err != nil {
				log.Fatal(err)
			}
		case err == nil:
			fmt.Println(value.Value)
			done()
		}
	})
	fmt.Println(err)
	// Output:
	// go
	// context canceled
}
