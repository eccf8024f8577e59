// Package sim has only tests. They run the real lane and the real budget against a fake
// clock, store and receivers, on one goroutine, so that a seed repeats a run exactly.
//
//	go test ./dispatch/internal/sim                                  what CI runs
//	go test ./dispatch/internal/sim -run Random -faults 1000000      a long run
//	go test ./dispatch/internal/sim -run Random -seed 17 -trace      one run, with all that happens
//	go test ./dispatch/internal/sim -run Breaks -breaks              break the code, and see that noticed
package sim
