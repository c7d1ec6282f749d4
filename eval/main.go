// Command eval gives everyday jobs to a Chela binary and a real model, and reports how
// many got done. docs/benchmarks.md says how to run it and what it has found.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"time"
)

type options struct {
	binary, model, half, only, keep string
	alone                           bool
	timeout                         time.Duration
}

func main() {
	var o options
	flag.StringVar(&o.binary, "chela", "./chela", "the binary to measure")
	flag.StringVar(&o.model, "model", "", "the model, as provider/model (default: that of your config)")
	flag.StringVar(&o.half, "half", "both", `the jobs to run: "tune", "report" or "both"`)
	flag.StringVar(&o.only, "run", "", "run only the jobs whose names match this regular expression")
	flag.StringVar(&o.keep, "keep", "", "a folder in which to keep each job's conversation")
	flag.BoolVar(&o.alone, "alone", false, "offer the model only the right tool, with no instructions or skills; one-step jobs only")
	flag.DurationVar(&o.timeout, "timeout", 5*time.Minute, "how long one message may take")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "eval:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, o options) error {
	chosen, err := o.choose()
	if err != nil {
		return err
	}
	model, err := findModel(ctx, o.model)
	if err != nil {
		return err
	}
	defer model.close()
	// Every job gets a new home at one path. The path is in the prompt, and so a local
	// server reads that only once.
	dir, err := os.MkdirTemp("", "chela-eval-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // The system clears its temporary files too.
	report := newReport(os.Stdout, model.ref)
	for _, j := range chosen {
		result, err := attempt(ctx, o, model, filepath.Join(dir, "home"), j)
		if err = cmp.Or(context.Cause(ctx), err); err != nil {
			return fmt.Errorf("%s: %w", j.name, err)
		}
		report.add(j, result)
		if err := o.keepTranscript(j, result); err != nil {
			return err
		}
	}
	report.summarize()
	return nil
}

func (o options) choose() (chosen []job, err error) {
	pattern, err := regexp.Compile(o.only)
	if err != nil {
		return nil, fmt.Errorf("-run: %w", err)
	}
	for _, j := range allJobs() {
		if (o.half == "both" || o.half == j.half) && pattern.MatchString(j.name) && (!o.alone || j.tool != "") {
			chosen = append(chosen, j)
		}
	}
	if len(chosen) == 0 {
		return nil, errors.New(`no job fits; -half is "tune", "report" or "both", and -run matches names such as remind-oven`)
	}
	return chosen, nil
}

func (o options) keepTranscript(j job, r result) error {
	if o.keep == "" {
		return nil
	}
	if err := os.MkdirAll(o.keep, 0o700); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(o.keep, j.name+".md"), []byte(r.transcript), 0o600)
}
