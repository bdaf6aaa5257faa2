// Command bench times agy-auto and agy-conform as whole processes, in a
// throw-away home, and prints Markdown tables. Run it from the checkout:
//
//	go run ./bench [-only REGEXP] [-traffic CALLS.jsonl]
//
// Every figure of the hook is taken in turns with an empty Go program, so that
// their ratio holds on a machine whose speed wanders.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
)

func main() {
	only := flag.String("only", "", "run only the groups that match: hook, traffic, scale, exec, tracked, throughput, idle, checkpoints, tools, suite")
	traffic := flag.String("traffic", "", "a `file` of recorded calls, as replay reads them")
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	if err != nil {
		log.Fatal(err)
	}
	dir, err := os.MkdirTemp("", "agy-bench")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)

	b := newBench(dir)
	fmt.Printf("%s, %s/%s, %d cores\n", runtime.Version(), runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, group := range []struct {
		name string
		run  func()
	}{
		{"hook", b.hook},
		{"traffic", func() { b.traffic(*traffic) }},
		{"scale", b.scale},
		{"exec", b.exec},
		{"tracked", b.tracked},
		{"throughput", b.throughput},
		{"idle", b.idle},
		{"checkpoints", b.checkpoints},
		{"tools", b.tools},
		{"suite", b.suite},
	} {
		if wanted.MatchString(group.name) {
			group.run()
			b.stopJails()
		}
	}
}

// must stops the benchmark: a figure from a run that went wrong is worth nothing.
func must(err error) {
	if err != nil {
		log.Panic(err)
	}
}
