package inproc

import (
	"os"
	"runtime"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/growth"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/testcase"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

const (
	// A case that leaves a file open is repeated for up to fileTime, and a search does that maxFileSeries times in one process.
	fileTime      = 2 * time.Second
	maxFileSeries = 8
)

// openFiles counts the descriptors of this process. It returns 0 where the system does not tell.
func openFiles() int64 {
	const folder = "/dev/fd"
	if info, err := os.Stat(folder); runtime.GOOS == "linux" && err == nil && info.Size() > 0 {
		return info.Size() // which since Linux 6.2 is their number
	}
	entries, _ := os.ReadDir(folder)
	return int64(len(entries))
}

// collectedFiles is openFiles once the collector has closed those that nothing refers to.
func collectedFiles() int64 {
	runtime.GC()
	for open := int64(-1); ; time.Sleep(time.Millisecond) { // finalizers run on a goroutine of their own
		before := open
		if open = openFiles(); open >= before && before >= 0 {
			return open
		}
	}
}

// judgeFiles repeats a case after which more files are open than before, and adds to its run whether they pile up.
func (s *Executor) judgeFiles(p *profile.Profile, job trial.Job, run *peer.Run, before int64) error {
	if before == 0 || job.Explore || len(run.Case.Steps) == 0 || len(run.Crashes) > 0 || run.Busy || s.exhausted {
		return nil
	}
	run.Growth = []transcript.Growth{{Resource: transcript.Files}}
	if openFiles() <= before || !job.Patient && s.fileSeries >= maxFileSeries {
		return nil
	}
	subjects, storesNothing := growth.Subjects(p, run.Case)
	if !storesNothing {
		return nil
	}
	s.fileSeries++
	job.Mutated = false
	series, err := s.repeatForFiles(p, job, run.Case)
	if err != nil || !series.Telling() {
		return err
	}
	// What a plain session leaves open is taken for the fuzz function's own setup, as its goroutines are.
	plain, err := s.repeatForFiles(p, job, run.Case.With([]testcase.Step{testcase.Nothing}))
	if err != nil {
		return err
	}
	g := series.Growth()
	g.Of, g.Incidental, g.Plain = subjects, true, max(plain.Growth().Each, 0)
	g.Linear = g.Each > g.Plain+0.5
	run.Growth[0] = g
	return nil
}

func (s *Executor) repeatForFiles(p *profile.Profile, job trial.Job, c *testcase.Case) (*growth.Series, error) {
	series, repeats := &growth.Series{Resource: transcript.Files}, 0
	job.Case = c
	for began := time.Now(); ; {
		for goal := growth.Next(repeats); repeats < goal && !s.exhausted; repeats++ {
			if _, err := s.once(p, job, false); err != nil {
				return nil, err
			}
		}
		if series.Add(repeats, collectedFiles()); s.exhausted || series.Level() || series.Telling() || time.Since(began) > fileTime {
			return series, nil
		}
	}
}
