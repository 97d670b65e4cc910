package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"
)

var peakPattern = regexp.MustCompile(`(?s)^Name:\s+gauntlet\n.*VmHWM:\s+(\d+)`)

// peakMegabytes adds up the peaks of a gauntlet process and of its workers, until the context ends. A worker's has etcd in it.
func peakMegabytes(ctx context.Context, pid int) (total int) {
	peaks := map[string]int{}
	for tick := time.Tick(20 * time.Millisecond); ctx.Err() == nil; <-tick {
		pids := []string{strconv.Itoa(pid)}
		lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // the pattern is well formed
		for _, list := range lists {
			children, _ := os.ReadFile(list) // a thread may have ended
			pids = append(pids, strings.Fields(string(children))...)
		}
		for _, one := range pids {
			status, _ := os.ReadFile("/proc/" + one + "/status") // so may a process
			if match := peakPattern.FindSubmatch(status); match != nil {
				peaks[one], _ = strconv.Atoi(string(match[1]))
			}
		}
	}
	for _, kilobytes := range peaks {
		total += kilobytes / 1024
	}
	return total
}
