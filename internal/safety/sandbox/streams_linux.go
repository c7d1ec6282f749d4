package sandbox

import (
	"io"
	"os"
	"sync"
	"time"
)

// streams connect a command to its reader, its writers and its observer.
type streams struct {
	// files go to the supervisor, and made has those that were opened for that.
	files, made []*os.File
	// ours are the other ends of the pipes.
	ours        []*os.File
	copying     sync.WaitGroup
	awaitEvents func()
}

// connectStreams treats Stdin, Stdout and Stderr as [os/exec.Cmd] does. Its result must be waited
// for even after an error.
func connectStreams(c Command) (s *streams, err error) {
	s = &streams{awaitEvents: func() {}}
	if err = s.addInput(c.Stdin); err == nil {
		err = s.addOutput(c.Stdout)
	}
	if err != nil {
		return s, err
	}
	if c.Stderr == c.Stdout {
		s.files = append(s.files, s.files[1])
		return s, nil
	}
	return s, s.addOutput(c.Stderr)
}

func (s *streams) add(file *os.File) { s.files, s.made = append(s.files, file), append(s.made, file) }

// addFile takes a stream that needs no pipe, and reports whether it is one.
func (s *streams) addFile(stream any) (bool, error) {
	if file, ok := stream.(*os.File); ok {
		s.files = append(s.files, file)
		return true, nil
	} else if stream != nil {
		return false, nil
	}
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err == nil {
		s.add(null)
	}
	return true, err
}

func (s *streams) addInput(from io.Reader) error {
	if done, err := s.addFile(from); done {
		return err
	}
	theirs, ours, err := os.Pipe()
	if err != nil {
		return err
	}
	s.add(theirs)
	s.ours = append(s.ours, ours)
	// Nothing waits for this, since a reader may never end and a command need not read it all.
	go func() {
		_, _ = io.Copy(ours, from)
		_ = ours.Close()
	}()
	return nil
}

func (s *streams) addOutput(to io.Writer) error {
	if done, err := s.addFile(to); done {
		return err
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return err
	}
	s.add(theirs)
	s.ours = append(s.ours, ours)
	s.copying.Go(func() {
		_, _ = io.Copy(to, ours) // A writer that fails ends the command's output, as a closed pipe does.
		_ = ours.Close()
	})
	return nil
}

func (s *streams) addEvents(observe func(FileEvent)) error {
	theirs, wait, err := serveEvents(observe)
	if err == nil {
		s.add(theirs)
		s.awaitEvents = wait
	}
	return err
}

func (s *streams) theirs() (fds []int) {
	for _, file := range s.files {
		fds = append(fds, int(file.Fd()))
	}
	return fds
}

// handedOver closes the gateway's copies of the command's ends.
func (s *streams) handedOver() {
	for _, file := range s.made {
		_ = file.Close()
	}
}

// wait lets the output of a command that has ended drain, and its last events arrive.
func (s *streams) wait() {
	closeAll := func() {
		for _, file := range s.ours {
			_ = file.Close()
		}
	}
	defer closeAll()
	defer time.AfterFunc(outputGrace, closeAll).Stop()
	s.copying.Wait()
	s.awaitEvents()
}
