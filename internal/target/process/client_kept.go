package process

import (
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/peer"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/relay"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/traceback"
	"github.com/mcpfuzz/mcpfuzz/internal/target/trial"
	"github.com/mcpfuzz/mcpfuzz/internal/text/tail"
	"github.com/mcpfuzz/mcpfuzz/internal/transcript"
)

// sessionsPerClient bounds the history in which a fault has to be looked for.
const sessionsPerClient = 500

// A keptClient is a client's process between two cases. The zero value is none.
type keptClient struct {
	driver  *driver
	history trial.History
	// children is how many processes were running after its first case.
	children int
}

func (k *keptClient) process() *child.Process {
	if k.driver == nil {
		return nil
	}
	return k.driver.process
}

func (k *keptClient) end() {
	closeAll(k.process())
	*k = keptClient{}
}

// mayKeep reports whether a job may share its process. One that is to confirm a fault sees a process from its start to its end.
func (st *clientExecutor) mayKeep(cfg peer.Config, job Job) bool {
	searching := !job.Fresh && !job.Patient && !job.Explore
	return (job.Reuse || searching) && !st.site.Proxy && !cfg.Profile.Undriven
}

// idleDriver returns the process of the session before, if it can take another.
func (v *visit) idleDriver() *driver {
	d := v.idle
	if n := len(v.drivers); n > 0 {
		d = v.drivers[n-1]
	}
	if d == nil || !d.awaitIdle(v.ctx, v.cfg.Pace.Call) {
		return nil
	}
	return d
}

// reconnect gives an idle process its next server.
func (v *visit) reconnect(client *peer.Client, d *driver) error {
	address, hangUp, err := v.serve(client)
	if err != nil {
		return err
	}
	// The process is running already, so a handshake that the case spoils need not be given the time for a start.
	if v.peer.Pace = v.cfg.Pace; len(v.drivers) == 0 && !v.job.Case.PlainHandshake() {
		v.peer.Pace.Start = min(v.cfg.Pace.Start, v.cfg.Pace.Step)
	}
	v.watch(client, d.process, hangUp)
	v.drivers = append(v.drivers, d)
	d.reconnect(client, address, v.connectLimit())
	return nil
}

// noteUncaught adds to a run the crashes that its clients have reported in place of dying.
func (v *visit) noteUncaught(run *peer.Run) {
	for _, d := range v.drivers {
		text := v.site.Hide(d.takeUncaught())
		if text == "" {
			continue
		}
		crash, ok := traceback.Uncaught(text)
		if !ok {
			crash = transcript.Crash{Kind: "exit", Title: "the client ends with an uncaught error"}
		}
		var end tail.Buffer
		_, _ = end.Write([]byte(text))
		crash.Text, crash.Status = end.Lines(tailLines), transcript.CrashStatus(child.Exit{Code: 1}.String())
		run.Crashes = append(run.Crashes, crash)
	}
}

// keepLast returns the process of the case's last session, if that is fit for another case.
func (v *visit) keepLast(run *peer.Run, earlier keptClient) keptClient {
	if len(v.drivers) == 0 || run.Err != nil {
		return keptClient{}
	}
	d := v.idleDriver()
	if d == nil {
		return keptClient{}
	}
	children := 0
	for _, name := range d.process.Running() {
		if name != relay.Name {
			children++
		}
	}
	kept := earlier
	if d != earlier.driver {
		kept = keptClient{driver: d, children: children}
	}
	if children > kept.children { // only its end shows whether it leaves them behind
		d.dismiss()
		select {
		case <-d.process.Done():
		case <-v.ctx.Done():
		case <-time.After(v.cfg.Pace.Exit):
		}
		return keptClient{}
	}
	kept.history.Add(run.Case)
	return kept
}
