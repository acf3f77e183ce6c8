package scaffold

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/mcpfuzz/mcpfuzz/internal/target/process"
	"github.com/mcpfuzz/mcpfuzz/internal/target/process/child"
	"github.com/mcpfuzz/mcpfuzz/internal/target/profile"
	"github.com/mcpfuzz/mcpfuzz/internal/target/scratch"
)

// A starter looks for the way in which a program gets through a handshake. The program always runs in a scratch folder.
type starter struct {
	command, env []string
	// dir is where the paths in the command start.
	dir      string
	usage    usage
	patience time.Duration
	// seed, if set, is the folder to copy for a program that misses a file.
	seed string
	// ownFolder, if set, holds nothing but the executable.
	ownFolder string
}

// An attempt is a launch, and what came of it.
type attempt struct {
	launch
	transport profile.Transport
	tools     []*profile.Tool
	err       error
	// notes explain what was guessed.
	notes []string
}

// startEach returns an attempt for each transport that works, or else the likeliest that does not.
// The legacy SSE transport is tried only for want of Streamable HTTP.
func (s starter) startEach(ctx context.Context) (started []attempt, notes []string) {
	transports := slices.Clone(s.usage.transports)
	if len(transports) == 0 {
		transports = allTransports[:1]
	} else if slices.Contains(transports, profile.HTTP) {
		transports = slices.DeleteFunc(transports, func(t profile.Transport) bool { return t == profile.SSE })
	}
	var failed []attempt
	for _, t := range transports {
		if a := s.start(ctx, t); a.err == nil {
			started = append(started, a)
		} else {
			failed = append(failed, a)
		}
	}
	if len(started) == 0 {
		return failed[:1], failed[0].notes
	}
	for _, a := range failed {
		notes = append(notes, fmt.Sprintf("The program ships %s too, but init found no way to start it so. To fuzz that, "+
			"copy the function, and set its Args and its URL.", title(a.transport)))
	}
	for _, a := range started {
		notes = append(notes, slices.DeleteFunc(a.notes, func(note string) bool { return slices.Contains(notes, note) })...)
	}
	return started, notes
}

// start returns the first attempt at a transport that works, or else the likeliest.
func (s starter) start(ctx context.Context, t profile.Transport) (first attempt) {
	const mostLaunches, mostSilent = 24, 2
	launches, silent := s.usage.launches(t), 0
	for i := 0; i < min(len(launches), mostLaunches) && silent < mostSilent; i++ {
		a := s.mend(ctx, s.try(ctx, attempt{launch: launches[i], transport: t}))
		if a.err == nil {
			return s.keepDataApart(ctx, a)
		}
		if errors.Is(a.err, errSilent) {
			silent++
		}
		if i == 0 {
			first = a
		}
	}
	return first
}

var errSilent = errors.New("it got through no handshake")

func (s starter) try(ctx context.Context, a attempt) attempt {
	ctx, cancel := context.WithTimeout(ctx, s.patience)
	defer cancel()
	if a.tools, a.err = s.handshake(ctx, a); a.err != nil && ctx.Err() != nil {
		a.err = fmt.Errorf("%w over %s in %v", errSilent, title(a.transport), s.patience)
	}
	return a
}

func (s starter) handshake(ctx context.Context, a attempt) ([]*profile.Tool, error) {
	if strings.Contains(a.URL, anyPort) && !strings.Contains(strings.Join(slices.Concat(a.Args, a.Env), " "), anyPort) {
		return nil, errors.New("it serves HTTP, and init cannot tell on which port: pass it " + anyPort + ", or put its own " +
			"port in the URL")
	}
	seed, err := scratch.ReadSeed(a.Seed)
	if err != nil {
		return nil, err
	}
	site, err := process.Open(ctx, process.Options{
		Command: child.Command{Args: slices.Concat(s.command, a.Args), Env: slices.Concat(s.env, a.Env), Dir: s.dir, Scratch: seed},
		URL:     a.URL, NoCoverage: true,
	})
	if err != nil {
		return nil, err
	}
	defer site.Close()
	runner := site.NewRunner()
	defer runner.Close()
	return handshake(ctx, runner, site.Base())
}

// What a program says when it lacks something.
var (
	wantsSecret = regexp.MustCompile(`(?i)token|api.?key|_key\b|secret|password|credential`)
	wantsFolder = regexp.MustCompile(`(?is)(usage|provide|specify|required|at least one).*(director|folder|<dir)`)
	missesFile  = regexp.MustCompile(`(?i)no such file|does not exist|cannot find the (file|path)|ENOENT|unable to open database`)

	variableLike = regexp.MustCompile(`\b[A-Z][A-Z0-9]*(_[A-Z0-9]+)+\b`)
	secretName   = regexp.MustCompile(`(?i)(token|api_?key|_key|secret|password)$`)
	dataName     = regexp.MustCompile(`(?i)(path|file|dir|folder|\bdb|_db|database)$`)
)

// placeholder is long, since a value that is given as a secret is hidden wherever it appears.
const placeholder = "placeholder-for-fuzzing"

// mend gives a program that has failed what it asks for, where anything will do: a credential, a folder, its own files.
func (s starter) mend(ctx context.Context, a attempt) attempt {
	with := func(more launch, note string) attempt {
		return s.try(ctx, attempt{launch: a.with(more), transport: a.transport, notes: append(slices.Clip(a.notes), note)})
	}
	if names := s.missingSecrets(a.err); len(names) > 0 {
		var env []string
		for _, name := range names {
			env = append(env, name+"="+placeholder)
		}
		note := "It does not start without " + strings.Join(names, ", ") + ", so it gets a placeholder.\n" +
			"Its tools may call a real service with that: point them at a test one, or cut the network with --sandbox."
		if next := with(launch{Env: env}, note); next.err == nil || next.err.Error() != a.err.Error() {
			a = next
		}
	}
	if a.err != nil && wantsFolder.MatchString(a.err.Error()) {
		const note = "It asks for a folder, so it gets its scratch folder, which is empty."
		if next := with(launch{Args: []string{scratch.Mark}}, note); next.err == nil {
			return next
		}
	}
	if a.err != nil && s.seed != "" && missesFile.MatchString(a.err.Error()) {
		if next := with(launch{Seed: s.seed}, seedNote); next.err == nil {
			return next
		}
	}
	return a
}

const seedNote = "It opens files of its package's folder, so each process gets a copy of that. A folder with only those " +
	"files would be faster."

// missingSecrets returns the unset credentials that a complaint names, or else all that the program reads.
func (s starter) missingSecrets(complaint error) []string {
	if complaint == nil || !wantsSecret.MatchString(complaint.Error()) {
		return nil
	}
	for _, names := range [][]string{variableLike.FindAllString(complaint.Error(), -1), slices.Clone(s.usage.env)} {
		names = slices.DeleteFunc(names, func(name string) bool { return !secretName.MatchString(name) || os.Getenv(name) != "" })
		if slices.Sort(names); len(names) > 0 {
			return slices.Compact(names)
		}
	}
	return nil
}

// keepDataApart looks for the flag that moves what a program writes beside its executable, where all its processes would share it.
func (s starter) keepDataApart(ctx context.Context, a attempt) attempt {
	written := s.takeWritten()
	if written == "" {
		return a
	}
	for _, f := range s.usage.flags {
		if f.isSwitch || !dataName.MatchString(f.name) && !strings.HasPrefix(strings.ToLower(f.help), "path") {
			continue
		}
		moved := a.with(launch{Args: []string{"--" + f.name, scratch.Mark + "/" + written}})
		next := s.try(ctx, attempt{launch: moved, transport: a.transport})
		if s.takeWritten() == "" && next.err == nil {
			next.notes = a.notes
			return next
		}
	}
	a.notes = append(a.notes, fmt.Sprintf("It writes %s beside its executable, so all its processes share that: "+
		"give it a path in %s.", written, scratch.Mark))
	return a
}

// takeWritten removes what has appeared beside the executable, and returns the first name.
func (s starter) takeWritten() (first string) {
	entries, _ := os.ReadDir(s.ownFolder) // a script has no such folder
	for _, entry := range slices.Backward(entries) {
		if path := filepath.Join(s.ownFolder, entry.Name()); path != s.command[0] {
			first, _ = entry.Name(), os.RemoveAll(path)
		}
	}
	return first
}
