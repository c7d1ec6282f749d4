package sandbox

// A FileOp is what a command is about to do to a file.
type FileOp byte

// The operations.
const (
	// OpRead opens a regular file for reading, or executes it. See [Command.ObserveReads].
	OpRead FileOp = 'r'
	// OpWrite opens a regular file for writing, and keeps some or all of its content.
	OpWrite FileOp = 'w'
	// OpReplace creates a regular file, or empties one.
	OpReplace FileOp = 't'
	// OpMake makes a folder, a symbolic link or a pipe.
	OpMake FileOp = 'm'
	// OpRemove removes a file or an empty folder.
	OpRemove FileOp = 'd'
	// OpMove renames From, which may be a folder, to Path, and replaces what is there.
	OpMove FileOp = 'v'
	// OpExchange swaps From and Path.
	OpExchange FileOp = 'x'
	// OpLink makes Path a hard link to From.
	OpLink FileOp = 'l'
	// OpAttributes changes a mode or a time. It is not told of what has been made or written since the last [OpQuiet].
	OpAttributes FileOp = 'a'
	// OpFailed says that the operation just before it did not take place.
	OpFailed FileOp = 'f'
	// OpLost is the last event if the supervisor was killed, and may not have sent each that is [FileEvent.Past].
	OpLost FileOp = 'k'
	// OpQuiet says that every change so far is complete, except in the files that are Open.
	// It comes a few times a second while a command changes files, and not at its end.
	OpQuiet FileOp = 'q'
)

// A FileEvent tells of a file in a command's workspace, home or granted folders. Its paths are
// absolute and have no links in them, except that the last part may be the link that is meant.
type FileEvent struct {
	Op         FileOp
	Path, From string
	Open       []string
	// Past says that the command has not waited. That holds for reads, for [OpQuiet], for a new
	// entry in a folder that the command has made, for the attributes of such a folder, and for the
	// removal of such an entry that nobody else has changed. None of those has an earlier state to keep. A kill can lose the last of them.
	Past bool
}

// Observed reports whether commands at this level tell [Command.Observe] what they do.
func (l Level) Observed() bool { return l == Namespaces || l == Landlock }
