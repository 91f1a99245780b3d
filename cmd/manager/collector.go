package main

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// A large heap is collected early, which costs little, since the API server sets a fleet's pace.
	leastGrowthPercent = 60
	// A small one may grow to this size, or every few webhook calls would meet a collection.
	leastHeapGoal = 40 << 20
)

// paceCollector sets the garbage collector's goal, now and after each collection.
func paceCollector() {
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	// The runtime scales its own least goal of 4 MiB by the percentage too.
	size := max(int(live[0].Value.Uint64()), 4<<20) //nolint:gosec // a heap's size fits
	debug.SetGCPercent(max(leastGrowthPercent, 100*(leastHeapGoal-size)/size))
	runtime.AddCleanup(new(*int), func(struct{}) { paceCollector() }, struct{}{})
}
